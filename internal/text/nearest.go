package text

import "strings"

// Nearest returns the choice that word is most likely a slip for, or "" if none is close.
func Nearest(word string, choices []string) (nearest string) {
	word = strings.ToLower(Cut(word, 100))
	least := len(word)/3 + 2
	for _, choice := range choices {
		distance := edits(word, choice)
		if len(word) > 3 && strings.Contains(choice, word) {
			distance = min(distance, 2)
		}
		if distance < least {
			nearest, least = choice, distance
		}
	}
	return nearest
}

// edits is the Levenshtein distance, in bytes.
func edits(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
