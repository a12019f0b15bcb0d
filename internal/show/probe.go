package show

import (
	"fmt"
	"strings"

	"belljar/internal/text"
	"belljar/report"
)

// ProbeSummary says in one sentence what the probe of a remote server did. There must have been one.
func (v View) ProbeSummary() string {
	return fmt.Sprintf("Advisory, and not scored: %s called, %d left alone, %s.",
		text.Count(len(v.Probe.Calls), "read-only tool"), len(v.Probe.Skipped), text.Count(len(v.probeRemarks()), "remark"))
}

// probeRemarks has a line for each remark, with errors last.
func (v View) probeRemarks() []string {
	var lines, errors []string
	for _, call := range v.Probe.Calls {
		for _, r := range call.Remarks {
			if line := strings.TrimSpace(text.Cut(call.Tool, 60) + ": " + r.Message + " " + r.Quote); r.Kind == report.ProbeError {
				errors = append(errors, line)
			} else {
				lines = append(lines, line)
			}
		}
	}
	return append(lines, errors...)
}

// probeLines is the summary and the remarks, or nil without a probe.
func (v View) probeLines() []string {
	if v.Probe == nil {
		return nil
	}
	return append([]string{v.ProbeSummary()}, v.probeRemarks()...)
}
