package secrets

import (
	"iter"
	"regexp"
	"strings"
	"sync"
)

// A class is a set of kinds of byte.
type class uint8

const (
	digit class = 1 << iota
	lower
	upper
	dash  // - and _
	plus  // +, / and =
	dot   // .
	punct // the rest of printable ASCII, but for quotes, the backslash and the space

	letter    = lower | upper
	alnum     = digit | letter
	base64URL = alnum | dash
	base64Std = alnum | plus
	printable = alnum | dash | plus | dot | punct
)

func classOf(c byte) class {
	switch {
	case 'a' <= c && c <= 'z':
		return lower
	case 'A' <= c && c <= 'Z':
		return upper
	case '0' <= c && c <= '9':
		return digit
	case c == '-' || c == '_':
		return dash
	case c == '+' || c == '/' || c == '=':
		return plus
	case c == '.':
		return dot
	case c <= ' ' || c > '~' || c == '\\' || isQuote(c):
		return 0
	}
	return punct
}

func (k class) has(c byte) bool { return classOf(c)&k != 0 }

// run returns the end of the bytes of this class that start at i, of which it reads at most limit.
func (k class) run(data []byte, i, limit int) int {
	for end := min(len(data), i+limit); i < end && k.has(data[i]); {
		i++
	}
	return i
}

func classesIn(s string) (k class) {
	for i := range len(s) {
		k |= classOf(s[i])
	}
	return k
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

// at returns data[i], or 0 outside data.
func at(data []byte, i int) byte {
	if i < 0 || i >= len(data) {
		return 0
	}
	return data[i]
}

func hasAt(data []byte, i int, s string) bool {
	return i >= 0 && i+len(s) <= len(data) && string(data[i:i+len(s)]) == s
}

// A filter tells, from the last three bytes read, whether anything can start there.
type filter struct {
	hit    [1 << 16]bool
	shapes map[uint32][]*shape
}

// trigram packs three bytes as the scan does.
func trigram(s string) uint32 { return uint32(s[0])<<16 | uint32(s[1])<<8 | uint32(s[2]) }

func slot(trigram uint32) uint16 { return uint16(trigram * 0x9e3779b1 >> 16) }

var prefilter = sync.OnceValue(func() *filter {
	f := &filter{shapes: map[uint32][]*shape{}}
	for _, s := range shapes() {
		s.compiled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + s.form + `)$`) })
		for prefix := range strings.FieldsSeq(s.prefix) {
			one := s
			one.prefix = strings.ReplaceAll(prefix, "␣", " ")
			key := trigram(one.prefix)
			f.hit[slot(key)], f.shapes[key] = true, append(f.shapes[key], &one)
		}
	}
	f.hit[slot(trigram("://"))], f.hit[slot(trigram("BEG"))] = true, true
	for _, ending := range nameEndings {
		last := ending[len(ending)-3:]
		for _, spelling := range []string{last, strings.ToUpper(last), strings.ToUpper(last[:1]) + last[1:]} {
			f.hit[slot(trigram(spelling))] = true
		}
	}
	return f
})

// longRun is a length past which a run is read only once for each trigram.
const longRun = 200

// candidates yields what may be credentials. With partial, a key counts though it has been cut short.
func candidates(data []byte, partial bool) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		f := prefilter()
		var window uint32
		// Without this, text like key=key=key=… would be read over again from every start.
		readUntil := map[uint32]int{}
		for i, c := range data {
			window = window<<8&0xffffff | uint32(c)
			if !f.hit[slot(window)] || i < 2 || i < readUntil[window] {
				continue
			}
			found, reach := f.candidateAt(data, i-2, partial)
			if reach-i > longRun {
				readUntil[window] = reach
			}
			if found != nil && !yield(found) {
				return
			}
		}
	}
}

// candidateAt looks into the three bytes at i, which the filter let through. reach is the end of the run that it read.
func (f *filter) candidateAt(data []byte, i int, partial bool) (found candidate, reach int) {
	if hasAt(data, i, "BEG") {
		return privateKeyAt(data, i, partial), 0
	}
	t, isToken := f.tokenAt(data, i, partial)
	if reach = t.end; isToken {
		found = t
	} else if hasAt(data, i, "://") {
		found = passwordInURL(data, i+3)
	} else if a, ok := assignmentAfter(data, i+3); ok {
		if found = a; !a.quoted {
			reach = a.end
		}
	}
	// An issuer's shape knows better than whatever announces it, and the scan will come to it.
	if found != nil && !partial && found.bounds().start > i {
		if _, known := f.tokenAt(data, found.bounds().start, false); known {
			return nil, reach
		}
	}
	return found, reach
}

// tokenAt returns the token at i. Where there is none, the end of its result is how far it read.
func (f *filter) tokenAt(data []byte, i int, partial bool) (t token, ok bool) {
	if i+3 > len(data) || !startsWord(data, i) {
		return t, false
	}
	for _, s := range f.shapes[trigram(string(data[i:i+3]))] {
		found, ok := s.match(data, i, partial)
		if ok {
			return found, true
		}
		t.end = max(t.end, found.end)
	}
	return t, false
}

// startsWord is false inside a name or an encoded blob, and true after an escape such as \n or %3D.
func startsWord(data []byte, i int) bool {
	switch before := at(data, i-1); {
	case alnum.has(before):
		return at(data, i-2) == '\\' || at(data, i-3) == '%'
	case dash.has(before):
		return !base64URL.has(at(data, i-2))
	}
	return true
}
