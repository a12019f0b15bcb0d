// Package surface has tests hold what programs rely on to committed baselines, of one fact to a line.
package surface

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const recordVariable = "BELLJAR_RECORD_SURFACE"

// Hold fails unless the facts are those of the named baseline. It is for the tests of any package below internal/.
func Hold(t testing.TB, name string, facts []string) {
	t.Helper()
	lost, added, err := compare(filepath.Join(baselines(), name+".txt"), facts, os.Getenv(recordVariable) != "")
	if err != nil {
		t.Fatal(err)
	}
	if len(lost) > 0 {
		t.Errorf("programs may rely on these, which are gone or changed; put them back:\n%s", strings.Join(lost, "\n"))
	}
	if len(added) > 0 {
		t.Errorf("these are new; if they are to stay for good, run `make record-surface`:\n%s", strings.Join(added, "\n"))
	}
}

// baselines finds their folder from that of a package's tests.
func baselines() string {
	dir, _ := os.Getwd()
	for filepath.Base(dir) != "internal" && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, "surface", "baseline")
}

// compare returns what only the file has, and what only facts has. With record, the file gains the latter unless any is lost.
func compare(path string, facts []string, record bool) (lost, added []string, err error) {
	data, err := os.ReadFile(path)
	if err != nil && (!record || !errors.Is(err, fs.ErrNotExist)) {
		return nil, nil, err
	}
	known := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
	facts = slices.Compact(slices.Sorted(slices.Values(facts)))
	lost, added = without(known, facts), without(facts, known)
	if record && len(lost) == 0 {
		return nil, nil, os.WriteFile(path, []byte(strings.Join(facts, "\n")+"\n"), 0o644)
	}
	return lost, added, nil
}

func without(all, some []string) []string {
	some = slices.Sorted(slices.Values(some))
	return slices.DeleteFunc(slices.Clone(all), func(fact string) bool {
		_, found := slices.BinarySearch(some, fact)
		return found
	})
}
