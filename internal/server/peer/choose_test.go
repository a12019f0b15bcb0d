package peer

import (
	"maps"
	"slices"
	"testing"
	"time"

	"belljar/internal/cluster"
)

func member(run string, warm int, change ...func(*cluster.Member)) cluster.Member {
	m := cluster.Member{Name: run, Run: run, Alive: true, Heard: true, Hints: cluster.Hints{Warm: map[string]int{"p": warm, "other": 9}}}
	for _, f := range change {
		f(&m)
	}
	return m
}

// choose names the node for a claim at "self".
func choose(c *Chooser, want cluster.Prospect, now time.Time, others ...cluster.Member) string {
	want.Pool = "p"
	if m, away := c.Choose(want, member("self", 5), append(others, member("self", 5)), now); away {
		return m.Run
	}
	return "here"
}

func TestWhereAClaimGoes(t *testing.T) {
	unfit := []cluster.Member{
		member("dead", 9, func(m *cluster.Member) { m.Alive = false }),
		member("unheard", 9, func(m *cluster.Member) { m.Heard = false }),
		member("draining", 9, func(m *cluster.Member) { m.Hints.Draining = true }),
		member("full", 9, func(m *cluster.Member) { m.Hints.Load = 1 }),
	}
	cold := append(slices.Clone(unfit), member("cold", 0))
	all := append(slices.Clone(cold), member("warm", 1))
	only := func(runs ...string) func(cluster.Member) bool {
		return func(m cluster.Member) bool { return slices.Contains(runs, m.Run) }
	}
	for name, c := range map[string]struct {
		want    cluster.Prospect
		members []cluster.Member
		to      []string
	}{
		"a hit":                           {cluster.Prospect{Warmable: true, Warm: true}, all, []string{"here"}},
		"a miss":                          {cluster.Prospect{Warmable: true}, all, []string{"warm"}},
		"a miss everywhere":               {cluster.Prospect{Warmable: true}, cold, []string{"here"}},
		"an odd size":                     {cluster.Prospect{}, all, []string{"here"}},
		"refused, and warm elsewhere":     {cluster.Prospect{Warmable: true, Warm: true, Refused: true}, all, []string{"warm"}},
		"refused, and warm nowhere":       {cluster.Prospect{Warmable: true, Refused: true}, cold, []string{"cold"}},
		"refused, of an odd size":         {cluster.Prospect{Refused: true}, all, []string{"cold", "warm"}},
		"refused everywhere":              {cluster.Prospect{Refused: true}, unfit, []string{"here"}},
		"a snapshot that suits this node": {cluster.Prospect{Suits: only("self", "warm")}, all, []string{"here"}},
		"a snapshot that suits another":   {cluster.Prospect{Suits: only("cold", "dead")}, all, []string{"cold"}},
		"a snapshot that suits none":      {cluster.Prospect{Suits: only()}, all, []string{"here"}},
	} {
		seen := map[string]bool{}
		for range 100 {
			seen[choose(new(Chooser), c.want, time.Now(), c.members...)] = true
		}
		if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, c.to) {
			t.Errorf("%s goes to %q, want %q", name, got, c.to)
		}
	}
}

func TestABurstIsSpreadByTheHints(t *testing.T) {
	c, now := new(Chooser), time.Now()
	burst := func(why string, want map[string]int, members ...cluster.Member) {
		t.Helper()
		got := map[string]int{}
		for range 10 {
			got[choose(c, cluster.Prospect{Warmable: true}, now, members...)]++
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", why, got, want)
		}
	}
	burst("at first", map[string]int{"a": 2, "b": 3, "here": 5}, member("a", 2), member("b", 3))
	burst("with no news", map[string]int{"here": 10}, member("a", 2), member("b", 3))
	burst("with news of some", map[string]int{"here": 10}, member("a", 0), member("b", 2))
	burst("after a refill", map[string]int{"a": 2, "b": 1, "here": 7}, member("a", 2), member("b", 3))
	now = now.Add(debitTime)
	burst("after a refill that never showed", map[string]int{"a": 2, "b": 3, "here": 5}, member("a", 2), member("b", 3))
	now = now.Add(debitTime)
	c.Shun("a", now)
	burst("with one out of reach", map[string]int{"b": 3, "here": 7}, member("a", 2), member("b", 3))
	now = now.Add(shunTime)
	burst("later", map[string]int{"a": 2, "b": 3, "here": 5}, member("a", 2), member("b", 3))
}
