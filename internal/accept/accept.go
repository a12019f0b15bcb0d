// Package accept reads the file in which a user accepts findings, each with a reason. That changes
// the exit code, and never the signed report.
package accept

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"belljar/internal/vet/source"
	"belljar/report"
)

// FileName is the list's name in the state folder.
const FileName = "accepted.yaml"

// List is one file of accepted findings. The zero List accepts nothing.
type List struct {
	Path    string
	Entries []Entry
}

// Entry accepts the findings of one code in one target.
type Entry struct {
	Line int
	// Target has a Kind for a registry's package, and else a Path.
	Target source.Target
	Code   string
	// File, Tool and Host each narrow the entry, unless empty.
	File, Tool, Host string
	Reason           string
	// Expires is the last day, in UTC, on which it holds. Default: it always does.
	Expires time.Time
}

// Outcome is what a list makes of a report.
type Outcome struct {
	// Accepted has the entry for each accepted finding, by the finding's index.
	Accepted map[int]Entry
	// Verdict follows from the other findings.
	Verdict report.Verdict
	// Remarks tell of entries for this target that did nothing.
	Remarks []string
}

// Apply matches the list against the report on a target. asked is the target as the user named it:
// a folder or an archive can put any name in its report.
func (l List) Apply(r *report.Report, asked source.Target, now time.Time) (Outcome, error) {
	out := Outcome{Accepted: map[int]Entry{}, Verdict: r.Verdict}
	for _, e := range l.Entries {
		switch {
		case !e.isAbout(asked, r.Target.Version):
		case !slices.ContainsFunc(r.Findings, e.covers):
			out.Remarks = append(out.Remarks, fmt.Sprintf("%s:%d: this entry for %s matches no finding.", l.Path, e.Line, e.Code))
		case !e.Expires.IsZero() && !now.Before(e.Expires.AddDate(0, 0, 1)):
			out.Remarks = append(out.Remarks, fmt.Sprintf("%s:%d: this entry for %s expired on %s.", l.Path, e.Line, e.Code, e.Expires.Format(time.DateOnly)))
		default:
			for i, f := range r.Findings {
				if _, done := out.Accepted[i]; !done && e.covers(f) {
					out.Accepted[i] = e
				}
			}
		}
	}
	if len(out.Accepted) == 0 {
		return out, nil
	}
	rest := *r
	rest.Findings = nil
	for i, f := range r.Findings {
		if _, accepted := out.Accepted[i]; !accepted {
			rest.Findings = append(rest.Findings, f)
		}
	}
	rating, err := report.Rate(&rest)
	out.Verdict = rating.Verdict
	return out, err
}

func (e Entry) isAbout(asked source.Target, version string) bool {
	if e.Target.Path == "" {
		return asked.Kind == e.Target.Kind && asked.Name == e.Target.Name && (e.Target.Version == "" || e.Target.Version == version)
	}
	if asked.Path == "" {
		return false
	}
	// A path may hold an @ of its own, so the version is cut off only where the whole names nothing.
	named, err := os.Stat(e.Target.Path)
	if bare, versioned := strings.CutSuffix(e.Target.Path, "@"+version); err != nil && versioned {
		named, err = os.Stat(bare)
	}
	vetted, vettedErr := os.Stat(asked.Path)
	return err == nil && vettedErr == nil && os.SameFile(named, vetted)
}

func (e Entry) covers(f report.Finding) bool {
	return e.Code == f.Code &&
		(e.File == "" || e.File == path.Clean(f.File)) &&
		(e.Tool == "" || e.Tool == f.Tool) &&
		(e.Host == "" || e.Host == normalHost(f.Host))
}

func normalHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }
