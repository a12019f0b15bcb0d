package osv

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/report"
)

func TestMain(m *testing.M) {
	// Set before parsing, so that the command line can still choose another seed.
	flag.Set("rapid.seed", "1")
	flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// entryFor writes a record. Events are like "introduced 0 fixed 2", and each of fields is a member of the record.
func entryFor(id, ecosystem, name, events string, fields ...string) string {
	var list []string
	for pair := range slices.Chunk(strings.Fields(events), 2) {
		list = append(list, fmt.Sprintf(`{%q: %q}`, pair[0], pair[1]))
	}
	return fmt.Sprintf(`{"id": %q, %s"affected": [{"package": {"ecosystem": %q, "name": %q}, "ranges": [{"type": "ECOSYSTEM", "events": [%s]}]}]}`,
		id, strings.Join(append(fields, ""), ", "), ecosystem, name, strings.Join(list, ", "))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorSays(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got error %v, want one that says %q and shows no secret", err, words)
	}
}

func TestRanges(t *testing.T) {
	for _, c := range []struct{ ecosystem, events, version, want string }{
		{NPM, "introduced 0 fixed 1.10.0", "1.9.0", "true 1.10.0"},
		{NPM, "introduced 0 fixed 1.10.0", "1.10.0", "false "},
		{NPM, "introduced 0 fixed 1.10.0", "1.10.0-rc.1", "true 1.10.0"},
		{NPM, "fixed 3.1.0 introduced 3.0.0 introduced 1.0.0 fixed 2.0.0", "3.0.5", "true 3.1.0"},
		{NPM, "fixed 3.1.0 introduced 3.0.0 introduced 1.0.0 fixed 2.0.0", "2.5.0", "false "},
		{NPM, "introduced 1.0.0 last_affected 1.0.0", "1.0.0", "true "},
		{NPM, "introduced 1.0.0 last_affected 1.0.0", "1.0.1", "false "},
		{NPM, "introduced 0 limit 2.0.0", "2.0.0", "false "},
		{NPM, "introduced 0", "odd", "true "},
		{NPM, "introduced 0 fixed 2.0.0", "odd", "false "},
		{PyPI, "introduced 0 fixed 2.0", "2.0rc1", "true 2.0"},
		{PyPI, "introduced 0 fixed 2.0", "2.0.0.post1", "false "},
		{PyPI, "introduced 0 last_affected 2.0", "2.0+cpu", "true "},
		{Go, "introduced 0 fixed 0.0.0-20220101000000-abcdefabcdef", "0.0.0-20210101000000-abcdefabcdef", "true 0.0.0-20220101000000-abcdefabcdef"},
	} {
		applies, fixed := must(parseRecord([]byte(entryFor("A", c.ecosystem, "a", c.events)))).check(Package{c.ecosystem, "a", c.version})
		if got := fmt.Sprint(applies, " ", fixed); got != c.want {
			t.Errorf("%s in %s: got %q, want %q", c.version, c.events, got, c.want)
		}
	}
}

func TestListsAndLastKnownVersions(t *testing.T) {
	r := must(parseRecord([]byte(`{"id": "A", "affected": [{"package": {"ecosystem": "PyPI", "name": "A_b"}, "versions": ["9.0"],
		"database_specific": {"last_known_affected_version_range": "<= 2.0"},
		"ranges": [{"type": "GIT", "events": [{"introduced": "0"}]}, {"type": "ECOSYSTEM", "events": [{"introduced": "1"}]}]}]}`)))
	for version, want := range map[string]bool{"0.5": false, "2": true, "2.1": false, "9.0.0": true} {
		if got, _ := r.check(Package{PyPI, "a-b", version}); got != want {
			t.Errorf("%s: got %v", version, got)
		}
	}
}

func TestARangeHoldsWhatLiesBetweenItsEvents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bounds := rapid.SliceOfNDistinct(rapid.IntRange(1, 30), 1, 8, rapid.ID).Draw(t, "bounds")
		slices.Sort(bounds)
		minor := rapid.IntRange(0, 31).Draw(t, "minor")
		var events []string
		passed := 0
		for i, bound := range bounds {
			events = append(events, fmt.Sprintf("%s 1.%d.0", []string{"introduced", "fixed"}[i%2], bound))
			if bound <= minor {
				passed++
			}
		}
		shuffled := strings.Join(rapid.Permutation(events).Draw(t, "order"), " ")
		applies, fixed := must(parseRecord([]byte(entryFor("A", NPM, "a", shuffled)))).check(Package{NPM, "a", fmt.Sprintf("1.%d.0", minor)})
		if applies != (passed%2 == 1) || applies && passed < len(bounds) && "fixed "+fixed != events[passed] {
			t.Errorf("applies is %v, and the fix %q", applies, fixed)
		}
	})
}

func TestSeverity(t *testing.T) {
	vector := func(v string) string { return `"severity": [{"type": "CVSS", "score": "` + v + `"}]` }
	worst := vector("CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H")
	for fields, want := range map[string]report.Severity{
		worst: report.Critical,
		worst + `, "database_specific": {"severity": "MODERATE"}`:                 report.Medium,
		vector("CVSS:3.0/AV:L/AC:H/PR:H/UI:R/S:U/C:L/I:N/A:N"):                    report.Low,
		vector("CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:N/VI:N/VA:H/SC:N/SI:N/SA:N"): report.High,
		vector("AV:N/AC:L/Au:N/C:C/I:C/A:C"):                                      report.High,
		vector("odd") + `, "database_specific": {"severity": 7}`:                  report.Medium,
	} {
		r := must(parseRecord([]byte(entryFor("A", NPM, "a", "introduced 0", fields))))
		if got := merge(Package{NPM, "a", "1.0.0"}, []*record{r})[0].Severity; got != want {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
}

func TestOff(t *testing.T) {
	_, err := New("off").Query(t.Context(), nil)
	errorSays(t, err, "is off")
}

func FuzzRecord(f *testing.F) {
	for _, text := range database {
		f.Add(text, "1.0.0")
	}
	f.Fuzz(func(t *testing.T, text, version string) {
		s := newSearch([]Package{{NPM, "@s/a", version}, {PyPI, "b-c", version}})
		_ = s.use(0, []byte(text))
		for p, records := range s.found {
			for _, a := range merge(p, records) {
				if a.ID == "" || a.Severity.Rank() < 1 {
					t.Errorf("got %+v", a)
				}
			}
		}
	})
}
