package osv

import (
	"cmp"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/report"
)

const (
	maxSummary = 200
	maxID      = 100
)

// merge makes one advisory of the records that are aliases of each other, directly or through a third id.
func merge(p Package, records []*record) (advisories []Advisory) {
	records = slices.DeleteFunc(slices.Clone(records), func(r *record) bool { return r.Withdrawn != "" })
	slices.SortFunc(records, func(a, b *record) int { return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.ID, b.ID)) })

	parent := map[string]string{}
	root := func(id string) string {
		for parent[id] != "" {
			id = parent[id]
		}
		return id
	}
	for _, r := range records {
		for _, alias := range r.Aliases {
			if from, to := root(alias), root(r.ID); from != to {
				parent[from] = to
			}
		}
	}
	groups := map[string][]*record{}
	for _, r := range records {
		groups[root(r.ID)] = append(groups[root(r.ID)], r)
	}
	for _, group := range groups {
		advisories = append(advisories, advisory(p, group))
	}
	return advisories
}

// rank puts first the record that should name a flaw: GitHub's have a reviewed severity and a summary.
func (r *record) rank() int {
	switch {
	case r.isMalware():
		return 0
	case strings.HasPrefix(r.ID, "GHSA-"):
		return 1
	}
	return 2
}

// advisory takes each field from the first record of the group that has it.
func advisory(p Package, group []*record) Advisory {
	a := Advisory{Package: p, ID: text.Cut(group[0].ID, maxID)}
	details := ""
	for _, r := range group {
		_, fixed := r.check(p)
		a.Fixed = cmp.Or(a.Fixed, fixed)
		a.Summary, details = cmp.Or(a.Summary, r.Summary), cmp.Or(details, r.Details)
		// Of one database's several records, the worst counts.
		if s := r.severity(p); a.Severity == "" || r.rank() == group[0].rank() && s.Rank() > a.Severity.Rank() {
			a.Severity = s
		}
		for _, id := range append([]string{r.ID}, r.Aliases...) {
			if id = text.Cut(id, maxID); id != a.ID && id != "" {
				a.Aliases = append(a.Aliases, id)
			}
		}
	}
	slices.Sort(a.Aliases)
	a.Aliases = slices.Compact(a.Aliases)
	a.Summary = text.Cut(strings.Join(strings.Fields(cmp.Or(a.Summary, details)), " "), maxSummary)
	a.Severity = cmp.Or(a.Severity, report.Medium)
	return a
}
