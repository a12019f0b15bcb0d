package server

import (
	"flag"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"belljar/internal/guest"
)

func TestRangesAreReadAsWritten(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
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
