package show

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/report"
)

// actor is a call or a phase, by the name that the screen gives it.
type actor struct {
	name string
	report.Activity
}

func (p *page) run(v View) {
	r, s := v.Report, v.Sandbox
	if s.State != report.Completed {
		if s.Detail != "" {
			p.row(yellow, "Not run", plain, s.Detail)
		}
		return
	}
	var actors []actor
	for _, phase := range s.Phases {
		if phase.Entrypoint != nil {
			phase.Phase = path.Base(phase.Entrypoint.File)
		}
		actors = append(actors, actor{phase.Phase, phase.Activity})
	}
	for _, call := range s.Calls {
		if call.Probe != "" { // What our markers made it write or run is in the findings, if it matters.
			call.Activity = report.Activity{Hosts: call.Hosts}
		}
		actors = append(actors, actor{call.Tool, call.Activity})
	}
	installed := fmt.Sprintf("with %s, on %s", text.Count(len(r.Dependencies), "other package"), s.Runtime)
	if r.Target.Kind == "oci" {
		installed = "in its own image, on " + s.Runtime
	}
	switch {
	case s.Reason != nil:
		p.row(yellow, "Not started", plain, strings.ReplaceAll(*s.Reason, "_", " ")+": "+s.Detail)
	case s.Plan == report.SkillPlan:
		p.entrypoints(v)
	case s.Plan == report.EntrypointPlan:
		p.section("Ran", 1, "its entrypoint, which did not answer as an MCP server; "+s.Detail)
	case s.Plan == report.ServerPlan:
		p.section("Started", 1, fmt.Sprintf("%s; MCP %s over %s", installed, s.Protocol, s.Transport))
		p.calls(r)
	default:
		p.section("Imported", 1, installed)
	}
	p.section("Network", 3, orNone(traffic(v.hostsByClass(), actors))...)
	p.section("Files", 2, orNone(byActor(actors, func(a actor) (items []string) {
		for _, w := range a.Writes {
			if w.From != "" {
				items = append(items, w.Op+" "+shortPath(w.From)+" to "+shortPath(path.Base(w.Path)))
			} else {
				items = append(items, w.Op+" "+shortPath(w.Path))
			}
		}
		return items
	}))...)
	p.section("Programs", 2, orNone(byActor(actors, func(a actor) (items []string) {
		for _, line := range a.Processes {
			program, _, _ := strings.Cut(line, " ")
			items = append(items, path.Base(program))
		}
		return items
	}))...)
}

func (p *page) calls(r *report.Report) {
	var worked, failed []string
	probes := 0
	for _, call := range r.Sandbox.Calls {
		if call.Probe != "" {
			probes++
		} else if call.OK && !slices.Contains(worked, call.Tool) {
			worked = append(worked, call.Tool)
		}
	}
	for _, call := range r.Sandbox.Calls {
		if !slices.Contains(worked, call.Tool) && !slices.Contains(failed, call.Tool) {
			failed = append(failed, call.Tool)
		}
	}
	rows := []string{fmt.Sprintf("%d of %s", len(worked)+len(failed), text.Count(len(r.Tools), "tool"))}
	if len(worked) > 0 {
		rows[0] += fmt.Sprintf("; %d worked: %s", len(worked), text.List(worked, 3))
	}
	if len(failed) > 0 {
		rows = append(rows, fmt.Sprintf("%d failed: %s", len(failed), text.List(failed, 3)))
	}
	if probes > 0 {
		rows = append(rows, "and "+text.Count(probes, "call")+" of the deeper probes")
	}
	p.section("Called", 3, rows...)
}

func shortPath(name string) string {
	if rest, ok := strings.CutPrefix(name, "/home/user/"); ok {
		name = "~/" + rest
	}
	return middle(name, 36)
}

// traffic has a row for each host.
func traffic(hosts []report.Host, actors []actor) (rows []string) {
	for _, host := range hosts {
		var names []string
		for _, a := range actors {
			if slices.Contains(a.Hosts, host.Name) && !slices.Contains(names, a.name) {
				names = append(names, a.name)
			}
		}
		row := fmt.Sprintf("%s (%s)", middle(host.Name, 60), host.Class)
		if len(names) > 0 {
			row += " ← " + text.List(names, 2)
		}
		rows = append(rows, row)
	}
	return rows
}

// byActor has a row for each name whose actors have any items.
func byActor(actors []actor, items func(actor) []string) (rows []string) {
	var names []string
	all := map[string][]string{}
	for _, a := range actors {
		for _, item := range items(a) {
			if all[a.name] == nil {
				names = append(names, a.name)
			}
			if !slices.Contains(all[a.name], item) {
				all[a.name] = append(all[a.name], item)
			}
		}
	}
	for _, name := range names {
		rows = append(rows, name+": "+text.List(all[name], 2))
	}
	return rows
}

func orNone(rows []string) []string {
	if len(rows) == 0 {
		return []string{"none seen"}
	}
	return rows
}
