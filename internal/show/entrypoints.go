package show

import (
	"fmt"
	"strings"

	"belljar/internal/text"
	"belljar/report"
)

// entrypoints are the phases in which a skill's hooks, servers and scripts ran.
func (v View) entrypoints() (phases []report.Phase) {
	for _, phase := range v.Sandbox.Phases {
		if phase.Entrypoint != nil {
			phases = append(phases, phase)
		}
	}
	return phases
}

// ending is like "usage, exit 2, 40 ms".
func ending(e *report.Entrypoint) string {
	words := spaced(e.Outcome)
	if e.Exit != nil {
		words += fmt.Sprintf(", exit %d", *e.Exit)
	}
	return fmt.Sprintf("%s, %d ms", words, e.DurationMS)
}

func (p *page) entrypoints(v View) {
	var rows []string
	for _, phase := range v.entrypoints() {
		e := phase.Entrypoint
		rows = append(rows, fmt.Sprintf("%s (%s): %s", middle(e.File, 40), strings.TrimSpace(e.Name+" "+e.Kind), ending(e)))
	}
	p.section("Ran", 6, rows...)
	if len(v.Sandbox.Calls) > 0 {
		p.calls(v.Report)
	}
}

func (c *comment) entrypoints(v View) {
	phases := v.entrypoints()
	if len(phases) == 0 {
		return
	}
	c.block("### What was run")
	c.WriteString("| File | Kind | Result | Hosts | Writes | Programs |\n|---|---|---|---|---|---|\n")
	list(c, phases, c.most, func(phase report.Phase) string {
		e := phase.Entrypoint
		return tableRow(c.code(e.File), c.prose(strings.TrimSpace(e.Name+" "+e.Kind)), c.prose(ending(e)),
			c.prose(text.List(phase.Hosts, 3)), fmt.Sprint(len(phase.Writes)), fmt.Sprint(len(phase.Processes)))
	})
}
