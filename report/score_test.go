package report

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed of the property tests. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// findingsOf reads words like "high" or "high:code". Without a code, each has its own.
func findingsOf(layer, words string) (findings []Finding) {
	for i, word := range strings.Fields(words) {
		severity, code, named := strings.Cut(word, ":")
		if !named {
			code = fmt.Sprint(layer, i)
		}
		findings = append(findings, Finding{Code: code, Severity: Severity(severity), Layer: layer})
	}
	return findings
}

func TestRate(t *testing.T) {
	type run struct {
		state, plan string
		examined    Examined
	}
	var (
		none    = run{NotRun, "", Static}
		server  = run{Completed, ServerPlan, Full}
		partial = run{Completed, ServerPlan, Partial}
	)
	for _, c := range []struct {
		name, read, seen string
		run              run
		want             Rating
	}{
		{"nothing", "", "", none, Rating{97, 97, "A", Pass}},
		{"a note", "note", "", none, Rating{97, 97, "A", Pass}},
		{"a low", "low", "", none, Rating{96, 96, "B", Pass}},
		{"a medium", "medium", "", none, Rating{91, 91, "C", Pass}},
		{"two mediums", "medium medium", "", none, Rating{85, 85, "D", Review}},
		{"a high caps", "high", "", none, Rating{70, 70, "D", Review}},
		{"two highs pass the cap", "high high", "", none, Rating{67, 67, "D", Review}},
		{"a critical caps", "critical", "", none, Rating{45, 45, "F", Block}},
		{"one of each", "critical high medium low", "", none, Rating{35, 35, "F", Block}},
		{"never below 0", "critical critical critical", "", none, Rating{0, 0, "F", Block}},
		{"a code counts once", "medium:a medium:a", "", none, Rating{91, 91, "C", Pass}},
		{"a code counts at its worst", "low:a medium:a note:a", "", none, Rating{91, 91, "C", Pass}},

		{"a clean server", "", "", server, Rating{97, 100, "A", Pass}},
		{"a clean skill", "", "", run{Completed, SkillPlan, Full}, Rating{97, 100, "A", Pass}},
		{"a clean library", "", "", run{Completed, LibraryPlan, Full}, Rating{97, 97, "A", Pass}},
		{"a clean run after a low", "low", "", server, Rating{96, 99, "B", Pass}},
		{"a partial run", "", "", partial, Rating{97, 97, "A", Pass}},
		{"no sandbox", "", "", run{Unavailable, "", Static}, Rating{97, 97, "A", Pass}},
		{"a pending run", "", "", run{"running", ServerPlan, Full}, Rating{97, 97, "A", Pass}},
		{"a note in the run", "", "note", server, Rating{97, 100, "A", Pass}},
		{"a low in the run", "", "low", server, Rating{97, 97, "B", Pass}},
		{"a medium in the run", "", "medium", server, Rating{97, 92, "C", Pass}},
		{"two mediums take one row", "", "medium medium", server, Rating{97, 92, "D", Review}},
		{"a medium on each side", "medium", "medium", server, Rating{91, 86, "D", Review}},
		{"a high in the run caps", "", "high", server, Rating{97, 70, "D", Review}},
		{"a high in the run takes 10", "high", "high medium", server, Rating{70, 60, "D", Review}},
		{"a critical in the run caps", "", "critical high", server, Rating{97, 45, "F", Block}},
		{"a critical in the run only caps", "critical critical", "critical", server, Rating{17, 17, "F", Block}},
		{"a high cannot go below 0", "critical critical high", "high", server, Rating{2, 0, "F", Block}},
		{"a medium cannot go below 0", "critical critical high", "medium", server, Rating{2, 0, "F", Block}},
		{"a partial run's catch counts", "", "critical", partial, Rating{97, 45, "F", Block}},
	} {
		got, err := Rate(&Report{
			RulesVersion: 1, Examined: c.run.examined, Sandbox: Sandbox{State: c.run.state, Plan: c.run.plan},
			Findings: slices.Concat(findingsOf("L1", c.read), findingsOf(BehaviourLayer, c.seen)),
		})
		if err != nil || got != c.want {
			t.Errorf("%s: got %v, %v; want %v", c.name, got, err, c.want)
		}
	}
}

func TestRateRefusesWhatItDoesNotKnow(t *testing.T) {
	for _, r := range []Report{{}, {RulesVersion: RulesVersion + 1}, {RulesVersion: 1, Findings: findingsOf("L1", "grave")}} {
		if got, err := Rate(&r); err == nil {
			t.Errorf("%+v was rated %v", r, got)
		}
	}
}

func TestAFindingNeverHelps(t *testing.T) {
	finding := rapid.Custom(func(t *rapid.T) Finding {
		layer := rapid.SampledFrom([]string{"L1", BehaviourLayer}).Draw(t, "layer")
		return Finding{
			Layer: layer, Code: layer + rapid.StringMatching(`[a-e]`).Draw(t, "code"),
			Severity: rapid.SampledFrom([]Severity{Note, Low, Medium, High, Critical}).Draw(t, "severity"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		rate := func(findings []Finding) Rating {
			rating, _ := Rate(&Report{RulesVersion: 1, Examined: Full, Sandbox: Sandbox{State: Completed, Plan: ServerPlan}, Findings: findings})
			return rating
		}
		findings := rapid.SliceOfN(finding, 1, 8).Draw(t, "findings")
		fewer, all := rate(findings[1:]), rate(findings)
		if all.Static > fewer.Static || all.Grade < fewer.Grade || all.Score < 0 || all.Score > 100 {
			t.Fatalf("%v became %v", fewer, all)
		}
		if shuffled := rate(rapid.Permutation(findings).Draw(t, "order")); shuffled != all {
			t.Fatalf("in another order, %v is %v", all, shuffled)
		}
	})
}
