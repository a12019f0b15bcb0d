package osv

import (
	"cmp"
	"slices"
	"strings"

	cvss20 "github.com/pandatix/go-cvss/20"
	cvss30 "github.com/pandatix/go-cvss/30"
	cvss31 "github.com/pandatix/go-cvss/31"
	cvss40 "github.com/pandatix/go-cvss/40"

	"belljar/report"
)

type score struct {
	Type   string `json:"type"`
	Vector string `json:"score"`
}

// severity is "" where r gives none. A database's label comes before a vector, as a person chose it.
func (r *record) severity(p Package) report.Severity {
	if r.isMalware() {
		return report.Critical
	}
	labels, scores := []string{r.Database.text("severity")}, slices.Clone(r.Scores)
	informational := false
	for _, a := range r.about(p) {
		labels = append(labels, a.Database.text("severity"), a.Ecosystem.text("severity"))
		scores = append(scores, a.Scores...)
		informational = informational || a.Database.text("informational") != ""
	}
	for _, label := range labels {
		if s := report.Severity(strings.Replace(strings.ToLower(label), "moderate", "medium", 1)); s.Rank() > 0 {
			return s
		}
	}
	slices.SortStableFunc(scores, func(a, b score) int { return cmp.Compare(b.Type, a.Type) }) // the newest CVSS first
	for _, s := range scores {
		if points, ok := cvssScore(s.Vector); ok {
			return rate(points)
		}
	}
	if informational { // RustSec's word for a crate that is merely unmaintained or unsound
		return report.Low
	}
	return ""
}

func (r *record) isMalware() bool { return strings.HasPrefix(r.ID, "MAL-") }

func cvssScore(vector string) (points float64, ok bool) {
	if v, err := cvss40.ParseVector(vector); err == nil {
		return v.Score(), true
	}
	if v, err := cvss31.ParseVector(vector); err == nil {
		return v.BaseScore(), true
	}
	if v, err := cvss30.ParseVector(vector); err == nil {
		return v.BaseScore(), true
	}
	if v, err := cvss20.ParseVector(vector); err == nil {
		return min(v.BaseScore(), 8.9), true // Version 2 has no "critical".
	}
	return 0, false
}

func rate(points float64) report.Severity {
	switch {
	case points >= 9:
		return report.Critical
	case points >= 7:
		return report.High
	case points >= 4:
		return report.Medium
	}
	return report.Low
}
