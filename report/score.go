package report

import "fmt"

// RulesVersion is the version of the scoring rules that new reports are made under.
const RulesVersion = 1

// Rating is all that follows from a report's findings.
type Rating struct {
	// Static is the score from reading alone, and Score adds what the run showed.
	Static, Score int
	Grade         string
	Verdict       Verdict
}

// Rate recomputes a report's rating under its own rules version. It takes the run at its word;
// Verify is what checks that the run was signed.
func Rate(r *Report) (Rating, error) {
	if r.RulesVersion != 1 {
		return Rating{}, fmt.Errorf("rules version %d is not known to this belljar; use a newer one", r.RulesVersion)
	}
	for _, f := range r.Findings {
		if f.Severity.Rank() < 0 {
			return Rating{}, fmt.Errorf("the finding %q has the unknown severity %q", f.Code, f.Severity)
		}
	}
	static := tally(r.Findings, func(f Finding) bool { return f.Layer != BehaviourLayer })
	score := max(0, 97-40*static[Critical]-15*static[High]-6*static[Medium]-static[Low])
	if static[Critical] > 0 {
		score = min(score, 45)
	} else if static[High] > 0 {
		score = min(score, 70)
	}
	rating := Rating{Static: score, Score: score}

	run := tally(r.Findings, func(f Finding) bool { return f.Layer == BehaviourLayer })
	switch {
	case r.Sandbox.State != Completed:
	case run[Critical] > 0:
		rating.Score = min(score, 45)
	case run[High] > 0:
		rating.Score = max(0, min(score-10, 70))
	case run[Medium] > 0:
		rating.Score = max(0, score-5)
	case run[Low] > 0:
	case r.Examined == Full && (r.Sandbox.Plan == ServerPlan || r.Sandbox.Plan == SkillPlan):
		rating.Score += 3
	}

	switch all := tally(r.Findings, func(Finding) bool { return true }); {
	case all[Critical] > 0:
		rating.Grade, rating.Verdict = "F", Block
	case all[High] > 0 || all[Medium] > 1:
		rating.Grade, rating.Verdict = "D", Review
	case all[Medium] > 0:
		rating.Grade, rating.Verdict = "C", Pass
	case all[Low] > 0:
		rating.Grade, rating.Verdict = "B", Pass
	default:
		rating.Grade, rating.Verdict = "A", Pass
	}
	return rating, nil
}

// tally counts each distinct code once, at its worst severity.
func tally(findings []Finding, keep func(Finding) bool) map[Severity]int {
	worst := map[string]Severity{}
	for _, f := range findings {
		if keep(f) && f.Severity.Rank() > worst[f.Code].Rank() {
			worst[f.Code] = f.Severity
		}
	}
	counts := map[Severity]int{}
	for _, severity := range worst {
		counts[severity]++
	}
	return counts
}
