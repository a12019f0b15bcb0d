package server

import (
	"flag"
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/internal/guest"
)

func TestRangesAreReadAsWritten(t *testing.T) {
	seed()
	rapid.Check(t, func(t *rapid.T) {
		first, length := rapid.Int64Range(0, 1<<61).Draw(t, "first"), rapid.Int64Range(1, 1<<61).Draw(t, "length")
		for header, want := range map[string]guest.Get{
			fmt.Sprintf("bytes=%d-%d", first, first+length-1): {Offset: first, Length: length},
			fmt.Sprintf("bytes=%d-", first):                   {Offset: first},
			fmt.Sprintf("bytes=-%d", length):                  {Offset: -length},
			fmt.Sprintf("bytes=%d-%d", first+length, first):   {},
			fmt.Sprintf("bytes=1-2,%d-", first):               {},
		} {
			if got, _ := parseRange(header); got != want {
				t.Fatalf("%s: got %v", header, got)
			}
		}
	})
}

func FuzzParseRange(f *testing.F) {
	f.Add("bytes=0-9223372036854775807")
	f.Fuzz(func(t *testing.T, header string) {
		if get, ok := parseRange(header); get.Length < 0 || !ok && get != (guest.Get{}) {
			t.Errorf("got %v, %v", get, ok)
		}
	})
}

func TestAttributesAreReadAsWrittenUpToTheLimit(t *testing.T) {
	seed()
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOfN(rapid.StringMatching(`[^=\x00]{1,9}`), rapid.StringN(0, 20, -1), 0, 9).Draw(t, "attributes")
		var pairs []string
		for name, value := range want {
			pairs = append(pairs, name+"="+value)
		}
		if got, err := parseAttributes(pairs); err != nil || !maps.Equal(got, want) {
			t.Fatalf("got %q, %v", got, err)
		}
		if _, err := parseAttributes(append(pairs, "a="+strings.Repeat("x", guest.MaxAttributes))); err == nil {
			t.Fatal("too much was taken")
		}
	})
}

// seed fixes that of the property tests, unless -rapid.seed has.
func seed() {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
}
