package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"belljar/report"
)

func TestSupply(t *testing.T) {
	for _, c := range []struct {
		change func(*SupplyFacts)
		want   string
	}{
		{func(*SupplyFacts) {}, ""},
		{func(s *SupplyFacts) { s.Licence = "" }, "no_licence low: It gives no licence, so you have no stated right to use it."},
		{func(s *SupplyFacts) { s.Deprecated = "yanked" }, "deprecated low: Its publisher has yanked this release."},
		{func(s *SupplyFacts) { s.IdleDays = 364 }, ""},
		{func(s *SupplyFacts) { s.IdleDays = 365 }, "unmaintained low: Its last release was 365 days ago."},
		{func(s *SupplyFacts) { s.ProvenanceKnown = true }, "no_provenance note: It was published with no statement of the source that it was built from."},
		{func(s *SupplyFacts) { s.ProvenanceKnown, s.Provenance = true, true }, ""},
		{func(s *SupplyFacts) { s.ProvenanceKnown, s.Registry = true, false }, ""},
		{
			func(s *SupplyFacts) { s.Unpinned = []Requirement{{Name: "a"}, {Name: "b", Spec: "^1"}} },
			"unpinned_dependency note: 2 dependencies are not pinned to one version: a, b.",
		},
		{
			func(s *SupplyFacts) {
				s.Vulnerabilities = []Vulnerability{{Name: "my-app", Version: "1", ID: "GHSA-1", Fixed: "2", Severity: report.High}}
			},
			"known_vulnerability high: my-app 1 has a known vulnerability, GHSA-1, which is fixed in 2.",
		},
		{
			func(s *SupplyFacts) { s.Vulnerabilities = []Vulnerability{{Name: "a", Version: "1", ID: "GO-1"}} },
			"known_vulnerability medium: Its dependency a 1 has a known vulnerability, GO-1, with no known fix.",
		},
		{
			func(s *SupplyFacts) {
				s.Vulnerabilities = []Vulnerability{{Name: "a", Version: "1", ID: "MAL-1", Severity: report.Critical}}
			},
			"known_vulnerability critical: Its dependency a 1 is listed as malware, in MAL-1.",
		},
	} {
		facts := SupplyFacts{Name: "My_App", Version: "1", Registry: true, Licence: "MIT"}
		c.change(&facts)
		got := ""
		for _, f := range Supply(facts) {
			got += fmt.Sprintf("%s %s: %s", f.Code, f.Severity, f.Message)
		}
		if got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestSupplyKeepsTheWorstAdvisoriesAndCountsTheRest(t *testing.T) {
	mild := slices.Repeat([]Vulnerability{{ID: "A", Severity: report.Low}}, maxFindingsPerCode+2)
	got := Supply(SupplyFacts{Licence: "MIT", Vulnerabilities: append(mild, Vulnerability{ID: "B", Severity: report.High})})
	if len(got) != maxFindingsPerCode || got[0].Severity != report.High || !strings.Contains(fmt.Sprint(got[len(got)-1].Evidence), "3 more") {
		t.Errorf("got %d findings, from %+v to %+v", len(got), got[0], got[len(got)-1])
	}
}

func TestUnpinnedDependenciesAreGroupedAtTheFirst(t *testing.T) {
	f := Supply(SupplyFacts{Licence: "MIT", Unpinned: []Requirement{{"a", "", "r.txt", 2}, {"b", ">1", "r.txt", 5}, {"c", ">2", "s.txt", 1}}})[0]
	if got, want := fmt.Sprintf("%s:%d %d %v %v", f.File, f.Line, f.Repeats, f.OtherLines, f.Evidence), "r.txt:2 1 [5] [a (any version) b >1 c >2]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
