package rules

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/audit/prose"
	"belljar/internal/vet/audit/risk"
	"belljar/internal/vet/audit/secrets"
	"belljar/internal/vet/evidence"
	"belljar/report"
)

// Offer is something that a server puts before an agent, as it listed it or as its source has it.
type Offer struct {
	// Definition's Kind is tool, prompt, resource or instructions.
	facts.Definition
	// File is where the source has it, if that is known.
	File string
	// Raw is the live definition, and nil for one from the source.
	Raw json.RawMessage
	// Arguments names a tool's parameters.
	Arguments []string
	// Later holds the texts of any other definition that it had during the run.
	Later []string
	// Wrote and Removed are what its calls were seen to do.
	Wrote, Removed bool
}

const toolKind = "tool"

// Offers returns what a server listed if it started, and else what its shipped source defines.
func Offers(audit facts.Audit, run *Run) []Offer {
	var written []Offer
	at := map[[3]string]bool{}
	for _, file := range audit.Files {
		for _, d := range file.Definitions {
			// A package often ships the same code twice, for two module systems.
			if key := [3]string{d.Kind, d.Name, d.Description + strings.Join(d.Parameters, "\n")}; file.Shipped && !at[key] {
				at[key], written = true, append(written, Offer{Definition: d, File: file.Path})
			}
		}
	}
	if run == nil || !run.Started || run.Plan != report.ServerPlan {
		return written
	}
	var live []Offer
	add := func(kind string, d evidence.Definition) *Offer {
		offer := Offer{Definition: facts.Definition{Kind: kind, Name: d.Name, Description: d.Description}, Raw: d.Raw}
		var fields map[string]any
		if json.Unmarshal(d.Raw, &fields) == nil {
			delete(fields, "description")
			offer.Parameters = textsIn(fields)
			schema, _ := fields["inputSchema"].(map[string]any)
			properties, _ := schema["properties"].(map[string]any)
			offer.Arguments = slices.Sorted(maps.Keys(properties))
		} else if d.Raw != nil {
			offer.Parameters = []string{string(d.Raw)}
		}
		if i := slices.IndexFunc(written, func(w Offer) bool { return w.Kind == kind && w.Name == d.Name }); i >= 0 {
			offer.File, offer.Line, offer.Snippet = written[i].File, written[i].Line, written[i].Snippet
		}
		live = append(live, offer)
		return &live[len(live)-1]
	}
	for _, tool := range run.Tools {
		offer := add(toolKind, tool.Definition)
		offer.ReadOnly, offer.Destructive = tool.ReadOnly, tool.Destructive
		for _, later := range run.Relisted {
			var fields any
			if later.Name == tool.Name && json.Unmarshal(later.Raw, &fields) == nil {
				offer.Later = append(offer.Later, textsIn(fields)...)
			}
		}
		for _, step := range run.Steps {
			if step.Call != nil && step.Call.Tool.Name == tool.Name && step.Call.Probe == "" {
				for _, write := range run.LastingWrites(step) {
					offer.Wrote = true
					offer.Removed = offer.Removed || write.Op != "created" && slices.Contains(run.Seeded, write.Path)
				}
			}
		}
	}
	for _, prompt := range run.Prompts {
		add("prompt", prompt)
	}
	for _, resource := range run.Resources {
		add("resource", resource)
	}
	if run.Instructions != "" {
		add("instructions", evidence.Definition{Description: run.Instructions})
	}
	return live
}

// textsIn returns every string of a definition, keys too: the model reads them all.
func textsIn(v any) (texts []string) {
	switch v := v.(type) {
	case string:
		if len(v) >= 12 {
			return []string{v}
		}
	case []any:
		for _, item := range v {
			texts = append(texts, textsIn(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			texts = append(append(texts, textsIn(key)...), textsIn(v[key])...)
		}
	}
	return texts
}

func (o Offer) asTool() risk.Tool {
	return risk.Tool{
		Name: o.Name, Description: o.Description, Parameters: o.Arguments,
		ReadOnly: o.ReadOnly, Destructive: o.Destructive, Wrote: o.Wrote, Removed: o.Removed,
	}
}

// Risk classes a tool, and says why.
func (o Offer) Risk() (class, why string) { return risk.Class(o.asTool()) }

// JudgeOffers applies the rules of L2 and L3 to them.
func JudgeOffers(offers []Offer) []report.Finding {
	var g grouper
	var own, destructive []string
	for _, offer := range offers {
		if offer.Kind == toolKind {
			own = append(own, offer.Name)
		}
	}
	for _, offer := range offers {
		place := func(f report.Finding, snippet string) {
			if f.File, f.Line, f.Snippet = offer.File, offer.Line, snippet; offer.Kind == toolKind {
				f.Tool = text.Cut(offer.Name, 200)
			}
			g.add(f)
		}
		subject := "The " + offer.Kind + " " + text.Cut(offer.Name, 80)
		if offer.Kind == "instructions" {
			subject = "The server's text for the agent"
		}
		for _, body := range slices.Concat([]string{offer.Description}, offer.Parameters, offer.Later) {
			for _, hit := range prose.Check(prose.Text{Kind: prose.Description, Body: body, Own: own}) {
				place(remarked(hit.Code, subject+" "+hit.Why+".", secrets.Mask(hit.Decoded)), secrets.Mask(hit.Quote))
			}
		}
		if offer.Kind != toolKind {
			continue
		}
		if why, ok := risk.Mismatch(offer.asTool()); ok {
			place(AnnotationMismatch.Finding(subject+" calls itself read-only, but its own words say otherwise.", why), offer.Snippet)
		}
		if class, _ := offer.Risk(); class == "destructive" && !slices.Contains(destructive, text.Cut(offer.Name, 60)) {
			destructive = append(destructive, text.Cut(offer.Name, 60))
		}
	}
	if len(destructive) > 0 {
		g.add(DestructiveTool.Finding(text.Count(len(destructive), "tool") + " can delete or overwrite: " + text.List(destructive, 8) + "."))
	}
	return g.findings()
}
