package diff

import (
	"slices"
	"strings"

	"belljar/report"
)

// offers compares what the two put before an agent.
func (c *comparison) offers() {
	before := len(c.Changes)
	c.definitions("tools", c.a.Tools, c.b.Tools)
	c.definitions("prompts", riskless(c.a.Prompts), riskless(c.b.Prompts))
	c.definitions("resources", riskless(c.a.Resources), riskless(c.b.Resources))
	// A remote server's digest covers one thing that its report does not list.
	if a, b := c.a.Target, c.b.Target; len(c.Changes) == before && a.Kind == remoteKind && b.Kind == remoteKind && c.sameDigests() {
		c.changed("prompts", "the server's instructions", "digest", a.Digest, b.Digest)
	}
}

func (c *comparison) sameDigests() bool {
	digests := func(s *side) (list []string) {
		for _, d := range slices.Concat(s.Tools, riskless(s.Prompts), riskless(s.Resources)) {
			list = append(list, d.Digest)
		}
		slices.Sort(list)
		return list
	}
	return slices.Equal(digests(c.a), digests(c.b))
}

func riskless(definitions []report.Definition) (list []report.Tool) {
	for _, d := range definitions {
		list = append(list, report.Tool{Definition: d})
	}
	return list
}

// definitions pairs by name. Names can repeat, and then those that are alike pair first.
func (c *comparison) definitions(area string, a, b []report.Tool) {
	gone := slices.Clone(a)
	take := func(match func(report.Tool) bool) (old report.Tool, ok bool) {
		i := slices.IndexFunc(gone, match)
		if i >= 0 {
			old = gone[i]
			gone = slices.Delete(gone, i, i+1)
		}
		return old, i >= 0
	}
	var unpaired []report.Tool
	for _, d := range b {
		if old, ok := take(func(old report.Tool) bool { return old.Definition == d.Definition }); ok {
			c.risk(area, old, d)
		} else {
			unpaired = append(unpaired, d)
		}
	}
	alone := func(kind string, d report.Tool) {
		c.Changes = append(c.Changes, Change{Area: area, Kind: kind, Name: d.Name, Detail: strings.Trim(d.Risk+"; "+d.Description, "; ")})
	}
	for _, d := range unpaired {
		if old, ok := take(func(old report.Tool) bool { return old.Name == d.Name }); ok {
			c.risk(area, old, d)
			c.definition(area, old.Definition, d.Definition)
		} else {
			alone(Added, d)
		}
	}
	for _, d := range gone {
		alone(Removed, d)
	}
}

// risk is no change if it rests on what a tool was seen to do, and the other side did not watch as closely.
func (c *comparison) risk(area string, a, b report.Tool) {
	watched := func(tool report.Tool, own, other *side) bool {
		return !strings.HasPrefix(tool.Why, "it was seen") || other.looked(place{run: true, tool: tool.Name, probe: own.probed})
	}
	if watched(a, c.a, c.b) && watched(b, c.b, c.a) {
		c.changed(area, b.Name, "risk", a.Risk, b.Risk)
	}
}

func (c *comparison) definition(area string, a, b report.Definition) {
	// Between two versions a token that changed may be an address that was swapped, so only dates are excused.
	steady := undated
	if c.a.Target.Digest == c.b.Target.Digest {
		steady = c.steady.text
	}
	described := steady(a.Description) != steady(b.Description)
	if described {
		c.Changes = append(c.Changes, Change{
			Area: area, Kind: Changed, Name: b.Name, Field: "description", From: a.Description, To: b.Description,
			Words: words(a.Description, b.Description),
		})
	}
	bothKnown := a.SchemaDigest != "" && b.SchemaDigest != ""
	if bothKnown && a.SchemaDigest != b.SchemaDigest {
		c.changed(area, b.Name, "schema", a.SchemaDigest, b.SchemaDigest)
	} else if a.Description == b.Description || !described && (!bothKnown || strings.HasSuffix(b.Description, "…")) {
		// What changed is something that the report does not show, such as the end of a long description.
		c.changed(area, b.Name, "definition", a.Digest, b.Digest)
	}
}
