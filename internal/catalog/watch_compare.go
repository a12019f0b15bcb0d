package catalog

import (
	"context"
	"slices"
	"strings"
	"sync"

	"belljar/internal/diff"
	"belljar/internal/store"
	"belljar/internal/text"
	"belljar/internal/vetapi"
	"belljar/report"
)

// pastAudit is an earlier audit of what was then published.
type pastAudit struct {
	gist  vetapi.Head
	depth int
	told  []string
	// report reads it, once.
	report func() (*report.Report, error)
}

// recentAudits is how far back a comparison goes. It also takes the last audit of each depth.
const recentAudits = 10

// pastAudits come newest first.
func (c *Catalog) pastAudits(ctx context.Context, q store.Querier, tool string) ([]pastAudit, error) {
	return store.Rows(ctx, q, func(row store.Row) (p pastAudit, err error) {
		err = row.Scan(store.JSON(&p.gist), &p.depth, store.JSON(&p.told))
		p.report = sync.OnceValues(func() (*report.Report, error) { return c.reportOf(ctx, q, p.gist.Audit) })
		return p, err
	}, `SELECT gist, depth, told FROM audits WHERE seq IN (
		SELECT seq FROM (SELECT seq FROM audits WHERE tool = $1 AND depth IS NOT NULL ORDER BY seq DESC LIMIT $2) AS recent
		UNION SELECT MAX(seq) FROM audits WHERE tool = $1 AND depth IS NOT NULL GROUP BY depth
	) ORDER BY seq DESC`, tool, recentAudits)
}

// gainReason says why a finding or a host would be worth a notification, if it is new.
func gainReason(g diff.Gain) (reason vetapi.Reason, worth bool) {
	reason = vetapi.Reason{Kind: vetapi.NewFinding, Name: g.Name, Detail: g.Detail}
	if g.Area == "hosts" {
		reason.Kind = vetapi.UndeclaredHost
		return reason, g.Value == "undeclared"
	}
	if strings.HasPrefix(g.Name, "canary_") {
		reason.Kind = vetapi.LeakedCanary
	}
	return reason, g.Value != string(report.Note)
}

// candidate is a finding or a host that no earlier audit has yet been seen to have.
type candidate struct {
	vetapi.Reason
	// looked says that an audit would have shown it, and settled that one of an earlier release would have.
	looked, settled bool
	// closed says that older audits no longer count: it was gone in between, or for long.
	closed bool
}

// gained lists the findings and hosts that r adds. It goes back release by release: something is old if
// an audit had it, and new if an earlier release was searched for it in vain, or no audit is left to ask.
func gained(past []pastAudit, r *report.Report, gist vetapi.Head) (reasons []vetapi.Reason, err error) {
	var candidates []candidate
	met := map[vetapi.Reason]bool{}
	for _, g := range diff.Gains(r, r) {
		if reason, worth := gainReason(g); worth && !met[reason] {
			met[reason] = true
			candidates = append(candidates, candidate{Reason: reason})
		}
	}
	for i, p := range past {
		if !slices.ContainsFunc(candidates, func(c candidate) bool { return !c.closed }) {
			break
		}
		old, err := p.report()
		if err != nil {
			return nil, err
		}
		stands := map[vetapi.Reason]diff.Gain{}
		for _, g := range diff.Gains(old, r) {
			reason, _ := gainReason(g)
			if alike, ok := stands[reason]; !ok || alike.Had {
				stands[reason] = g
			}
		}
		// One that is not in the map differs from another only by the version in its words.
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { g, ok := stands[c.Reason]; return !c.closed && (g.Had || !ok) })
		lastOfRelease := i+1 == len(past) || !sameRelease(p.gist, past[i+1].gist)
		for j := range candidates {
			c := &candidates[j]
			c.looked = c.looked || stands[c.Reason].Looked
			c.settled = c.settled || stands[c.Reason].Looked && !sameRelease(p.gist, gist)
			c.closed = c.settled && lastOfRelease || c.looked && i+1 >= recentAudits
		}
	}
	baseline, err := completesFirstScan(past, gist)
	for _, c := range candidates {
		if c.looked || !baseline {
			reasons = append(reasons, c.Reason)
		}
	}
	return reasons, err
}

// completesFirstScan says whether an audit is the run that a tool's first result was waiting for.
func completesFirstScan(past []pastAudit, gist vetapi.Head) (bool, error) {
	if slices.ContainsFunc(past, func(p pastAudit) bool { return p.depth > depthRead || !sameRelease(p.gist, gist) }) {
		return false, nil
	}
	last, err := past[0].report()
	return err == nil && vetapi.RunState(last.Sandbox.State).Pending(), err
}

// redefined lists how r's definitions differ from the last that were got in the same way: from the
// source, or from the server. It leaves out what the other way has already shown of this release.
func redefined(past []pastAudit, r *report.Report, gist vetapi.Head) (reasons []vetapi.Reason, told []string, err error) {
	var known []string
	for _, p := range past {
		old, err := p.report()
		if err != nil {
			return nil, nil, err
		}
		if diff.Listed(old) != diff.Listed(r) {
			if sameRelease(p.gist, gist) {
				known = append(known, p.told...)
			}
			continue
		}
		for _, change := range diff.Compare(old, r).Changes {
			key := hashTerm(change.Area, change.Name, change.Kind, change.Field)
			if slices.Contains([]string{"tools", "prompts", "resources"}, change.Area) && change.Field != "risk" && !slices.Contains(known, key) {
				told = append(told, key)
				reasons = append(reasons, vetapi.Reason{Kind: vetapi.ChangedDefinition, Name: change.Name, Detail: describeChange(change)})
			}
		}
		break
	}
	return reasons, told, nil
}

func describeChange(change diff.Change) string {
	noun := strings.TrimSuffix(change.Area, "s")
	switch {
	case change.Kind != diff.Changed:
		return "the " + noun + " was " + change.Kind
	case change.Field == "description":
		return "the " + noun + "'s description is now: " + change.To
	}
	return "the " + noun + "'s " + change.Field + " changed"
}

// mostReasons is for each kind.
const mostReasons = 20

// briefReasons bounds a notification. Of each kind it keeps the first, so that many of one hide no other.
func briefReasons(reasons []vetapi.Reason) (brief []vetapi.Reason, omitted int) {
	brief, count := []vetapi.Reason{}, map[string]int{}
	for _, r := range reasons {
		if count[r.Kind]++; count[r.Kind] <= mostReasons {
			brief = append(brief, vetapi.Reason{Kind: r.Kind, Name: text.Cut(r.Name, 200), Detail: text.Cut(r.Detail, 400)})
		}
	}
	return brief, len(reasons) - len(brief)
}
