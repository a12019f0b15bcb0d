package crates

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const index = `{"name": "a", "vers": "1.9.0"}
{"name": "a", "vers": "1.10.0+x"}
{"name": "a", "vers": "2.0.0-rc.1"}
{"name": "a", "vers": "3.0.0", "yanked": true}
{"name": "b", "vers": "4.0.0"}
broken`

func TestTheNewestSoundReleaseIsPickedInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.Permutation(strings.Split(index, "\n")).Draw(t, "lines")
		if got, err := pick([]byte(strings.Join(lines, "\n")), "a", ""); err != nil || got.Version != "1.10.0+x" {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func FuzzPick(f *testing.F) {
	f.Add(index)
	f.Fuzz(func(t *testing.T, lines string) {
		if got, err := pick([]byte(lines), "a", ""); err == nil && strings.ContainsAny(got.Name+got.Version, "/?#%") {
			t.Fatalf("%+v is not safe in a URL", got)
		}
	})
}
