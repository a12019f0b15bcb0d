package show

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/report"
)

// Terminal lays a report out on one screen.
func Terminal(r *report.Report, screen Screen) string {
	screen.Width = min(max(cmp.Or(screen.Width, 100), 40), 120)
	p := &page{Screen: screen}
	colour := map[report.Verdict]style{report.Pass: green, report.Review: yellow, report.Block: red}[r.Verdict]
	if r.Verdict == report.Pass && r.Examined != report.Full {
		colour = yellow
	}
	p.row(colour, strings.ToUpper(string(r.Verdict)), bold, strings.TrimSpace(r.Target.Name+" "+r.Target.Version))
	p.row(plain, "", plain, fmt.Sprintf("grade %s · score %d · examined: %s", r.Grade, r.Score, r.Examined))
	p.row(plain, "", plain, summary(r))
	p.gap()
	p.findings(r.Findings)
	p.run(r)
	p.section("Not examined", 5, r.NotExamined...)
	p.gap()
	p.row(plain, "", dim, r.Notice)
	p.row(plain, "", dim, fmt.Sprintf("Signed %s for %.19s; --json prints it whole.", r.Date.Format("2006-01-02 15:04 UTC"), r.Target.Digest))
	return p.String()
}

// summary says in one sentence why the verdict is what it is.
func summary(r *report.Report) string {
	var counts []string
	for _, severity := range []report.Severity{report.Critical, report.High, report.Medium, report.Low} {
		codes := map[string]bool{}
		for _, f := range r.Findings {
			if f.Severity == severity {
				codes[f.Code] = true
			}
		}
		if len(codes) > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", len(codes), severity))
		}
	}
	switch {
	case len(counts) > 0:
		return "Findings: " + strings.Join(counts, ", ") + "."
	case r.Examined == report.Full:
		return "It did nothing that it should not."
	case r.Examined == report.Partial:
		return "Nothing was found, but the run fell short: this is not a clean result."
	}
	return "Nothing was found, but it was not run: this is not a clean result."
}

// findings shows each code once, by its first finding.
func (p *page) findings(findings []report.Finding) {
	var shown []string
	for _, f := range findings {
		if slices.Contains(shown, f.Code) || f.Severity == report.Note {
			continue
		}
		shown = append(shown, f.Code)
		colour := map[report.Severity]style{report.Critical: red, report.High: red, report.Medium: yellow}[f.Severity]
		p.row(colour, string(f.Severity), plain, f.Message+" ["+f.Code+"]")
		if len(f.Evidence) > 0 {
			p.row(plain, "", dim, text.Cut(strings.Join(f.Evidence[:min(2, len(f.Evidence))], "; "), p.Width-gutter))
		}
		if others := otherPlaces(f, findings); len(others) > 0 {
			p.row(plain, "", dim, "Also: "+text.List(others, 4))
		}
		p.row(plain, "", plain, "→ "+f.Advice)
		p.gap()
	}
}

func otherPlaces(first report.Finding, findings []report.Finding) (places []string) {
	for _, f := range findings {
		place := f.Host
		if place == first.Host {
			place = cmp.Or(f.Tool, f.Phase)
		}
		if f.Code == first.Code && place != cmp.Or(first.Tool, first.Phase) && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	return places
}

// actor is a call or a phase, by the name that the screen gives it.
type actor struct {
	name string
	report.Activity
}

func (p *page) run(r *report.Report) {
	s := r.Sandbox
	if s.State != report.Completed {
		if s.Detail != "" {
			p.row(yellow, "Not run", plain, s.Detail)
		}
		return
	}
	var actors []actor
	for _, phase := range s.Phases {
		actors = append(actors, actor{phase.Phase, phase.Activity})
	}
	for _, call := range s.Calls {
		actors = append(actors, actor{call.Tool, call.Activity})
	}
	installed := fmt.Sprintf("with %s, on %s", text.Count(len(r.Dependencies), "other package"), s.Runtime)
	switch {
	case s.Reason != nil:
		p.row(yellow, "Not started", plain, strings.ReplaceAll(*s.Reason, "_", " ")+": "+s.Detail)
	case s.Plan == report.ServerPlan:
		p.section("Started", 1, fmt.Sprintf("%s; MCP %s over %s", installed, s.Protocol, s.Transport))
		p.calls(r)
	default:
		p.section("Imported", 1, installed)
	}
	p.section("Network", 5, orNone(traffic(s.Hosts, actors))...)
	p.section("Files", 3, orNone(byActor(actors, func(a actor) (items []string) {
		for _, w := range a.Writes {
			if w.From != "" {
				w.Path = w.From + " to " + path.Base(w.Path)
			}
			items = append(items, w.Op+" "+strings.Replace(w.Path, "/home/user/", "~/", 1))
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
	if len(r.Credentials) > 0 {
		p.section("Credentials", 1, text.List(r.Credentials, 4))
	}
}

func (p *page) calls(r *report.Report) {
	var worked, failed []string
	for _, call := range r.Sandbox.Calls {
		if call.OK && !slices.Contains(worked, call.Tool) {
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
		rows[0] += fmt.Sprintf("; %d worked: %s", len(worked), text.List(worked, 6))
	}
	if len(failed) > 0 {
		rows = append(rows, fmt.Sprintf("%d failed: %s", len(failed), text.List(failed, 6)))
	}
	p.section("Called", 2, rows...)
}

// traffic has a row for each host, strangers first.
func traffic(hosts []report.Host, actors []actor) (rows []string) {
	for _, strangers := range []bool{true, false} {
		for _, host := range hosts {
			if strangers != (host.Class == "undeclared" || host.Class == "internal") {
				continue
			}
			var names []string
			for _, a := range actors {
				if slices.Contains(a.Hosts, host.Name) && !slices.Contains(names, a.name) {
					names = append(names, a.name)
				}
			}
			rows = append(rows, fmt.Sprintf("%s (%s) ← %s", text.Cut(host.Name, 60), host.Class, text.List(names, 2)))
		}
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
		return []string{"none"}
	}
	return rows
}
