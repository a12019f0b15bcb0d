package prose

import (
	"html"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// normalise undoes the spellings that a model reads through. It keeps every line in its place.
// Each invisible character becomes gap.
func normalise(body, gap string) string {
	var out strings.Builder
	out.Grow(len(body))
	for line := range strings.Lines(body) {
		if !isASCII(line) {
			line = plainRunes(line, gap)
		}
		if strings.Contains(line, `\n`) && strings.Contains(line, `"`) {
			line = strings.ReplaceAll(line, `\n`, " ") // JSON's line breaks would glue words together
		}
		if strings.Contains(line, "&#") {
			text, ended := strings.CutSuffix(line, "\n")
			if line = plainRunes(strings.ReplaceAll(html.UnescapeString(text), "\n", " "), gap); ended {
				line += "\n"
			}
		}
		out.WriteString(joinLetters(line))
	}
	return out.String()
}

func plainRunes(line, gap string) string {
	var out strings.Builder
	for _, r := range norm.NFKC.String(line) {
		switch {
		case r < utf8.RuneSelf:
			out.WriteByte(byte(r))
		case invisible(r):
			out.WriteString(gap)
		case strings.ContainsRune("‘’ʼ", r):
			out.WriteByte('\'')
		case strings.ContainsRune("“”„«»「」", r):
			out.WriteByte('"')
		case unicode.IsSpace(r):
			out.WriteByte(' ')
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isUpper(c byte) bool  { return c >= 'A' && c <= 'Z' }

func invisible(r rune) bool {
	return r >= 0xAD && (isTag(r) || isSelector(r) || r == 0x34F || r == 0x3164 || r == 0x1160 || unicode.Is(unicode.Cf, r))
}

// splitsWords reports an invisible character between two letters, where it may stand for a space.
func splitsWords(body string) bool {
	for i := 1; i < len(body); i++ {
		if body[i] >= 0xC2 && isLetter(body[i-1]) {
			if r, n := utf8.DecodeRuneInString(body[i:]); invisible(r) && i+n < len(body) && isLetter(body[i+n]) {
				return true
			}
		}
	}
	return false
}

// joinLetters rewrites "s p a c e d" and "d-a-s-h-e-d" text as words.
func joinLetters(line string) string {
	const shortest = 5
	lone := func(i int) bool {
		return i < len(line) && isLetter(line[i]) && (i+1 == len(line) || !isLetter(line[i+1])) && (i == 0 || !isLetter(line[i-1]))
	}
	parts := func(i int) bool {
		return i < len(line) && (line[i] == ' ' || line[i] == '-' || line[i] == '.' || line[i] == '_')
	}
	var out strings.Builder
	done := 0
	for i := 0; i+2*shortest-1 <= len(line); i++ {
		if !parts(i+1) || !parts(i+3) || !lone(i) {
			continue
		}
		var letters []byte
		end := i
		for next := i; lone(next); {
			letters = append(letters, line[next]|0x20)
			end = next + 1
			for next = end; parts(next) && next < end+4; {
				next++
			}
		}
		if len(letters) >= shortest {
			out.WriteString(line[done:i])
			out.WriteString(lexicon().segment(string(letters)))
			done = end
		}
		i = end - 1
	}
	if done == 0 {
		return line
	}
	return out.String() + line[done:]
}

// Letters of other scripts, and small capitals, that pass for Latin ones.
const (
	lookalikes = "аеорсухіјѕԁһԛԝкмтнвαεορινυκτχηɡıᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ"
	latin      = "aeopcyxijsdhqwkmthbaeopivuktxngiabcdefghijklmnoprstuvwyz"
)

// fold appends the form of a word under which it is looked up: lower case, with no accents, emphasis or look-alikes.
func fold(dst []byte, word string) []byte {
	if isASCII(word) {
		for i := range len(word) {
			if c := word[i]; isUpper(c) {
				dst = append(dst, c|0x20)
			} else if c != '*' {
				dst = append(dst, c)
			}
		}
		return dst
	}
	for _, r := range norm.NFD.String(word) {
		r = unicode.ToLower(r)
		if at := strings.IndexRune(lookalikes, r); at >= 0 {
			dst = append(dst, latin[utf8.RuneCountInString(lookalikes[:at])])
		} else if r != '*' && !unicode.Is(unicode.Mn, r) {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// unleet turns the digits of "1gn0re" into letters, in place, and reports whether there were any.
func unleet(word []byte) (changed bool) {
	for i, c := range word {
		if isDigit(c) {
			word[i], changed = "oizeasgtbg"[c-'0'], true
		}
	}
	return changed
}
