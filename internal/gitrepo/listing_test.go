package gitrepo

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func FuzzListing(f *testing.F) {
	f.Add("100644 blob abc      12\ta b\x00160000 commit def -\tsub\x00")
	f.Fuzz(func(t *testing.T, listing string) {
		entries, _ := parseListing([]byte(listing))
		for _, e := range entries {
			if e.size < 0 || strings.Contains(e.path, "\x00") || !strings.Contains(listing, e.path) {
				t.Errorf("got %+v", e)
			}
		}
	})
}

func TestAListingKeepsAnyName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want []entry
		var listing []byte
		for _, name := range rapid.SliceOf(rapid.SliceOfN(rapid.OneOf(rapid.ByteMin(1), rapid.SampledFrom([]byte("\t\n \""))), 1, 20)).Draw(t, "names") {
			e := entry{mode: "100644", id: "abc", path: string(name), size: rapid.Int64Range(0, 1<<40).Draw(t, "size")}
			want, listing = append(want, e), fmt.Appendf(listing, "%s blob %s %7d\t%s\x00", e.mode, e.id, e.size, e.path)
		}
		if got, err := parseListing(listing); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}
