package diff

import (
	"fmt"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/report"
)

// side is a report, and what it examined.
type side struct {
	*report.Report
	label string
	// read is for its code, and listed for definitions that came from the server and not its source.
	read, ran, installed, listed, probed, advisories bool
	// uncalled has the tools that it offers but that were not called.
	uncalled map[string]bool
}

// remoteKind is the kind of a target that is an MCP URL.
const remoteKind = "remote"

func newSide(label string, r *report.Report) *side {
	run := r.Sandbox
	s := &side{Report: r, label: label, read: r.Inventory.Files > 0, ran: run.State == report.Completed, uncalled: map[string]bool{}}
	s.installed = s.ran && (run.Reason == nil || *run.Reason != "install_failed")
	s.listed = r.Target.Kind == remoteKind || s.ran && run.Started && run.Plan == report.ServerPlan
	s.advisories = s.read && !slices.ContainsFunc(r.NotExamined, func(sentence string) bool {
		return strings.HasPrefix(sentence, "Known vulnerabilities were not checked")
	})
	for _, tool := range r.Tools {
		s.uncalled[tool.Name] = true
	}
	for _, call := range run.Calls {
		delete(s.uncalled, call.Tool)
		s.probed = s.probed || call.Probe != ""
	}
	return s
}

func (s *side) coverage() [5]bool { return [5]bool{s.read, s.ran, s.listed, s.probed, s.advisories} }

// place is where something was seen: by which means, and in a run, during what.
type place struct {
	code, advisories, installed, listed, unlisted, run, probe bool
	phase, tool                                               string
}

// looked says whether s would have seen what the other side saw at p.
func (s *side) looked(p place) bool {
	switch {
	case p.code && !s.read, p.advisories && !s.advisories, p.installed && !s.installed, p.listed && !s.listed, p.unlisted && s.listed:
		return false
	case !p.run:
		return true
	case p.phase == "install":
		return s.ran
	}
	return s.ran && s.Sandbox.Started && !s.uncalled[p.tool] && (s.probed || !p.probe)
}

// actors names the tools and phases of some places.
func actors(places []place) string {
	var names []string
	for _, p := range places {
		name := text.Cut(p.tool, 60)
		if name == "" {
			name = p.phase
		}
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "during " + text.List(names, 3)
}

func notCompared(a, b *side) (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if !a.ran && !b.ran {
		say("Neither was run, so hosts, processes, writes and dependencies were not compared.")
	}
	if !a.read && !b.read {
		say("The code of neither was read.")
	}
	if a.RulesVersion != b.RulesVersion {
		say("A was judged by rules version %d and B by %d, so findings may differ for that alone.", a.RulesVersion, b.RulesVersion)
	}
	for _, pair := range [][2]*side{{a, b}, {b, a}} {
		s, other := pair[0], pair[1]
		var uncalled []string
		for _, tool := range s.Tools {
			if s.uncalled[tool.Name] {
				uncalled = append(uncalled, text.Cut(tool.Name, 60))
			}
		}
		switch {
		case !other.ran:
		case !s.ran:
			say("%s was not run, so hosts, processes, writes, dependencies and the run's findings were not compared.", s.label)
		case !s.installed && other.installed:
			say("%s did not install, so dependencies and all that follows the install were not compared.", s.label)
		case !s.Sandbox.Started:
			say("%s did not start, so what it would do after its install was not compared.", s.label)
		case len(uncalled) > 0:
			say("In %s these tools were not called, so what they do was not compared: %s.", s.label, text.List(uncalled, 5))
		}
		if s.ran && s.Sandbox.Started && !s.probed && other.probed {
			say("%s had no deeper probes, so what those of %s brought out was not compared.", s.label, other.label)
		}
		if !s.listed && other.listed {
			say("%s listed no definitions itself, so tools, prompts and resources were not compared.", s.label)
		}
		if !s.read && other.read {
			say("The code of %s was not read, so what the code of %s shows was not compared.", s.label, other.label)
		} else if !s.advisories && other.advisories {
			say("Known vulnerabilities were not checked for %s, so they were not compared.", s.label)
		}
	}
	if a.Probe != nil || b.Probe != nil {
		say("The probe of a remote server is advisory, and was not compared.")
	}
	return sentences
}

func onlyIn(area string, own, other *side, names []string) string {
	for i := range names {
		names[i] = text.Cut(names[i], 80)
	}
	return fmt.Sprintf("%s has these %s where %s did not look: %s.", own.label, area, other.label, text.List(names, 8))
}
