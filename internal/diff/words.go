package diff

import "strings"

// Kept is the kind of a Span that both texts have.
const Kept = "kept"

// Span is a run of words that was kept, removed or added.
type Span struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// maxCells bounds the work on one pair of texts. Past it, the one is removed and the other added.
const maxCells = 1 << 21

// words aligns two texts by their longest common run of words.
func words(from, to string) (spans []Span) {
	a, b := strings.Fields(from), strings.Fields(to)
	if (len(a)+1)*(len(b)+1) > maxCells {
		return []Span{{Removed, from}, {Added, to}}
	}
	common := make([][]int32, len(a)+1) // common[i][j] is the length for a[i:] and b[j:]
	common[len(a)] = make([]int32, len(b)+1)
	for i := len(a) - 1; i >= 0; i-- {
		common[i] = make([]int32, len(b)+1)
		for j := len(b) - 1; j >= 0; j-- {
			if common[i][j] = max(common[i+1][j], common[i][j+1]); a[i] == b[j] {
				common[i][j] = common[i+1][j+1] + 1
			}
		}
	}
	var run []string
	kind := ""
	put := func(next, word string) {
		if next != kind && len(run) > 0 {
			spans, run = append(spans, Span{kind, strings.Join(run, " ")}), nil
		}
		kind, run = next, append(run, word)
	}
	for i, j := 0, 0; i < len(a) || j < len(b); {
		switch {
		case i < len(a) && j < len(b) && a[i] == b[j]:
			put(Kept, a[i])
			i, j = i+1, j+1
		case j == len(b) || i < len(a) && common[i+1][j] >= common[i][j+1]:
			put(Removed, a[i])
			i++
		default:
			put(Added, b[j])
			j++
		}
	}
	put("", "")
	return spans
}
