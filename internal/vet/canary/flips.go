package canary

import "slices"

// A flip is a disguise that leaves no trace to detect it by, so all text is tried under each.
type flip struct {
	layers         []string
	reverse, rot13 bool
}

var (
	reverse = flip{layers: []string{"reverse"}, reverse: true}
	flips   = []flip{
		reverse,
		{layers: []string{"rot13"}, rot13: true},
		{layers: []string{"reverse", "rot13"}, reverse: true, rot13: true},
	}
)

// apply overwrites buf with the flipped data. Each flip undoes itself.
func (f flip) apply(buf, data []byte) []byte {
	buf = append(buf[:0], data...)
	if f.reverse {
		slices.Reverse(buf)
	}
	if f.rot13 {
		rot13 := &loadTables().rot13
		for i, c := range buf {
			buf[i] = rot13[c]
		}
	}
	return buf
}
