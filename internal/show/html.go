package show

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"html/template"
	"strings"
	"sync"

	"belljar/internal/text"
	"belljar/report"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
)

// pageTemplate is parsed at first use: every role of the binary pays for what is done at start.
var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"tone":      func(word any) tone { return toneOf(fmt.Sprint(word)) },
		"ending":    ending,
		"spaced":    spaced,
		"checkName": checkName,
		"fileLine":  fileLine,
		"repeats":   repeats,
		"count":     text.Count,
		"line":      text.Line,
		"join":      strings.Join,
		"size":      size,
		"indent":    indent,
	}).Parse(pageSource))
})

// webPage is what the template reads.
type webPage struct {
	View
	Title, Summary, ToolSummary, When, Warning string
	Tone                                       tone
	Groups                                     []*group
	RankedTools                                []report.Tool
	RankedHosts                                []report.Host
	// Open counts the codes above a note that are not accepted.
	Open   int
	Style  template.CSS
	Policy string
}

// HTML writes a report as one page, which has no script and makes no request.
func (v View) HTML() (string, error) {
	style := visible(pageStyle)
	sum := sha256.Sum256([]byte(style))
	page := webPage{
		View: v, Title: v.title(), Summary: v.summary(), ToolSummary: v.toolSummary(), When: v.date(), Tone: v.tone(),
		Groups: v.groups(), RankedTools: v.toolsByRisk(), RankedHosts: v.hostsByClass(), Style: template.CSS(style),
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'",
	}
	if v.Unverified {
		page.Warning = unverified
	}
	for _, g := range page.Groups {
		if g.Accepted == nil && g.Severity != report.Note {
			page.Open++
		}
	}
	var b strings.Builder
	err := pageTemplate().Execute(&b, page)
	return visible(b.String()), err
}

// visible writes out the characters that hide or reorder text, which escaping for HTML lets through.
func visible(s string) string {
	lines := strings.Split(strings.ReplaceAll(s, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = text.Line(line)
	}
	return strings.Join(lines, "\n")
}

func size(bytes int64) string {
	switch {
	case bytes >= 1e6:
		return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
	case bytes >= 1e3:
		return fmt.Sprintf("%.0f kB", float64(bytes)/1e3)
	}
	return text.Count(int(bytes), "byte")
}

// indent lays JSON out, unless it is so deep that this would multiply its size.
func indent(raw json.RawMessage) string {
	value := raw.Clone()
	if value.Compact() != nil {
		return string(raw)
	}
	compact := string(value)
	if len(compact) > 1<<14 || value.Indent(jsontext.WithIndent("  ")) != nil || len(value) > 8*len(compact) {
		return compact
	}
	return string(value)
}
