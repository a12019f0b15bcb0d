package pins

import (
	"bytes"
	"encoding/json/jsontext"
	"slices"
	"strings"

	"belljar/internal/text"
)

const (
	around    = 3    // unchanged lines shown on each side of a change
	lookAhead = 100  // lines searched for the end of a change
	maxIndent = 32   // or deep nesting would multiply the size
	shown     = "  " // starts a line that has not changed
)

// Diff shows how now differs from the definition with oldDigest, in lines that
// start with "+ ", "- " or two spaces. All of now counts as added if the old one is unknown.
func (s Store) Diff(oldDigest string, now Definition) string {
	var before []string
	if old, err := read(s.knownFile(oldDigest)); err == nil && old.Digest() == oldDigest {
		before = old.lines()
	}
	after := now.lines()
	if slices.Equal(before, after) && now.Digest() != oldDigest {
		before = nil // The change is one that does not show, such as between two broken characters.
	}
	all := align(before, after)
	var out strings.Builder
	skipping := false
	for i, line := range all {
		near := all[max(0, i-around):min(len(all), i+around+1)]
		changed := slices.ContainsFunc(near, func(l string) bool { return !strings.HasPrefix(l, shown) })
		if changed {
			out.WriteString(line + "\n")
		} else if !skipping {
			out.WriteString(shown + "…\n")
		}
		skipping = !changed
	}
	return out.String()
}

// lines lays a definition out with a value to a line, and its texts broken where they break.
func (d Definition) lines() (lines []string) {
	dec := jsontext.NewDecoder(bytes.NewReader(d.Canonical()), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if !d.Raw.IsValid(dec.Options()) {
		return []string{text.Line(string(d.Raw))}
	}
	for label := ""; ; {
		depth := dec.StackDepth()
		in, n := dec.StackIndex(depth)
		token, err := dec.ReadToken()
		if err != nil {
			return lines
		}
		indent := strings.Repeat("  ", min(depth, dec.StackDepth(), maxIndent))
		switch {
		case token.Kind() != '"':
			lines = append(lines, indent+label+token.String())
		case in == '{' && n%2 == 0:
			label = text.Line(token.String()) + ": "
			continue
		default:
			// The bar keeps a text's own lines from passing for members.
			start := indent + label
			for line := range strings.SplitSeq(`"`+token.String()+`"`, "\n") {
				lines, start = append(lines, start+text.Line(line)), indent+"  | "
			}
		}
		label = ""
	}
}

// align marks each line as kept, removed or added. A change ends at the nearest line that both sides have.
func align(a, b []string) (marked []string) {
	for len(a)+len(b) > 0 {
		removed, added := nearest(a, b)
		for _, line := range a[:removed] {
			marked = append(marked, "- "+line)
		}
		for _, line := range b[:added] {
			marked = append(marked, "+ "+line)
		}
		for a, b = a[removed:], b[added:]; len(a) > 0 && len(b) > 0 && a[0] == b[0]; a, b = a[1:], b[1:] {
			marked = append(marked, shown+a[0])
		}
	}
	return marked
}

func nearest(a, b []string) (i, j int) {
	for distance := range lookAhead {
		for i := max(0, distance-len(b)+1); i <= distance && i < len(a); i++ {
			if a[i] == b[distance-i] {
				return i, distance - i
			}
		}
	}
	return len(a), len(b)
}
