package definitions

import (
	"slices"
	"strings"

	"belljar/internal/vet/audit/tree"
)

// unknown stands for a part of a text that is only known at run time.
const unknown = "…"

// text returns the text that v stands for, or "" if none of it is known.
func (r *resolver) text(v value) string {
	if v.Node == nil {
		return ""
	}
	r.spend(1)
	switch v.Kind {
	case tree.String:
		r.spend(len(v.Text) / bytesPerStep)
		return v.Text
	case tree.Concat:
		return r.join(v, 0, "", unknown)
	case tree.Group:
		return r.join(v, 0, "\n", "")
	case tree.If:
		return r.join(v, 1, "\n", "")
	case tree.Call:
		if text := r.callText(v); text != "" {
			return text
		}
	}
	if !r.hop() {
		return ""
	}
	defer r.back()
	text := r.text(r.follow(v))
	if v.Kind != tree.Name || text == "" {
		return text
	}
	parts := []string{text}
	for _, more := range v.scope.lookup(v.Text).appended {
		if !r.hop() {
			break
		}
		parts = append(parts, r.text(more))
		r.back()
	}
	return strings.Join(parts, "")
}

// join puts together the texts of v's kids, from first on, with missing for those that have none.
func (r *resolver) join(v value, first int, separator, missing string) string {
	var parts []string
	known := false
	for i := first; i < len(v.Kids); i++ {
		switch text := r.text(v.kid(i)); {
		case text != "":
			parts, known = append(parts, text), true
		case missing == "" || v.Kids[i].Kind == tree.String:
		default:
			if number := r.resolve(v.kid(i)); number.is(tree.Number) {
				parts = append(parts, number.Text)
			} else {
				parts = append(parts, missing)
			}
		}
	}
	if !known {
		return ""
	}
	// A separator is repeated, so it is paid for each time.
	if r.spend(len(parts) * len(separator) / bytesPerStep); r.steps < 0 && len(separator) > bytesPerStep {
		separator = unknown
	}
	return strings.Join(parts, separator)
}

// callText knows the functions and methods that pass text on.
func (r *resolver) callText(call value) string {
	var receiver value
	if callee := call.kid(0); callee.is(tree.Member) {
		receiver = callee.kid(0)
	}
	switch name := fold(calleeName(call.Kids[0])); name {
	case "trim", "strip", "trimspace", "trimstart", "trimend", "lstrip", "rstrip":
		return strings.TrimSpace(r.subject(receiver, call))
	case "dedent", "cleandoc", "stripindent", "stripindents", "outdent", "indoc", "trimindent":
		return dedent(r.subject(receiver, call))
	case "tostring", "toowned", "into", "from", "some", "borrowed", "str", "string", "ptr", "raw", "gettext", "replace", "replaceall":
		return r.subject(receiver, call)
	case "format", "sprintf", "concat":
		// The arguments are read too, though not in their places.
		separator := " "
		if name == "concat" {
			separator = ""
		}
		parts := []string{r.text(receiver)}
		for i := 1; i < len(call.Kids); i++ {
			argument := call.kid(i)
			if argument.Kind == tree.Keyword {
				argument = argument.kid(0)
			}
			parts = append(parts, r.text(argument))
		}
		return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
	case "join":
		return r.joined(receiver, call)
	case "t", "":
		// A translation: _("text"), or t("KEY", "default text").
		if calleeName(call.Kids[0]) == "_" && len(call.Kids) == 2 || len(call.Kids) == 3 && name == "t" && call.Kids[1].Kind == tree.String {
			return r.text(call.kid(len(call.Kids) - 1))
		}
	}
	return ""
}

// subject is the text in x.trim() or in strings.TrimSpace(x).
func (r *resolver) subject(receiver, call value) string {
	if text := r.text(receiver); text != "" {
		return text
	}
	return r.text(call.kid(1))
}

// joined reads list.join(s), s.join(list) and strings.Join(list, s).
func (r *resolver) joined(receiver, call value) string {
	list, separator := r.resolve(receiver), call.kid(1)
	if list.is(tree.Call) && calleeName(list.Kids[0]) == "filter" {
		list = r.resolve(list.kid(0).kid(0))
	}
	if !list.is(tree.List) {
		if list, separator = r.resolve(call.kid(1)), receiver; len(call.Kids) == 3 {
			separator = call.kid(2)
		}
	}
	if !list.is(tree.List) || !r.hop() {
		return ""
	}
	defer r.back()
	if separator.Node == nil {
		return r.join(list, 0, ",", unknown)
	}
	return r.join(list, 0, r.text(separator), unknown)
}

// dedent removes the margin that the lines after the first share, as Python does for docstrings.
func dedent(text string) string {
	lines := strings.Split(text, "\n")
	margin := len(text)
	for _, line := range lines[1:] {
		if rest := strings.TrimLeft(line, " \t"); rest != "" {
			margin = min(margin, len(line)-len(rest))
		}
	}
	for i := 1; i < len(lines); i++ {
		lines[i] = lines[i][min(margin, len(lines[i])):]
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
