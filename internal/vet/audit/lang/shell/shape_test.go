package shell

import (
	"flag"
	"testing"

	"pgregory.net/rapid"

	"belljar/internal/vet/audit/tree/treetest"
)

var checkShape, body, lineOf = treetest.CheckShape, treetest.Body, treetest.LineOf

func TestLowering(t *testing.T) {
	for _, c := range lowerings {
		src := []byte(c.src)
		file := Parse("a.sh", src)
		checkShape(t, src, file)
		if got := body(file.Root); got != c.want || len(file.Gaps) > 0 {
			t.Errorf("%s\n got %s %v\nwant %s", c.src, got, file.Gaps, c.want)
		}
	}
}

func TestSplicedSourceKeepsTheShape(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		src := []byte("")
		for _, c := range rapid.SliceOfN(rapid.SampledFrom(lowerings), 1, 8).Draw(t, "cases") {
			from := rapid.IntRange(0, len(c.src)).Draw(t, "from")
			src = append(src, c.src[from:rapid.IntRange(from, len(c.src)).Draw(t, "to")]...)
		}
		checkShape(t, src, Parse("a.sh", src))
	})
}

func FuzzParse(f *testing.F) {
	for _, c := range lowerings {
		f.Add([]byte(c.src))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		checkShape(t, src, Parse("a.sh", src))
	})
}
