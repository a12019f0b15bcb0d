package clients

import (
	"slices"
	"strconv"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/audit/secrets"
)

// stars stands for what may be a secret, in what is shown.
const stars = "***"

var placeholderDefault = text.Pattern(`\$\{[^{}]*:-[^{}]*\}`)

// shown writes a command of the tool's on one line, with whatever may be a secret masked.
func (t Tool) shown(words []string) string {
	e := t.entry
	// A word that is not the server's own may be a shell's script, with all the others in it.
	var split []string
	for _, word := range words {
		if slices.Contains(e.args, word) || localPath().MatchString(word) && exists(word) {
			split = append(split, word)
		} else {
			split = append(split, splitLoosely(word)...)
		}
	}
	out, found := MaskArguments(split)
	for i, word := range split {
		name, _, assigns := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "--env="), "-e="), "=")
		_, isVariable := e.env[name]
		switch at := slices.Index(e.args, word); {
		case placeholder().FindString(argumentValue(word)) == argumentValue(word) && !strings.Contains(word, ":-"):
			out[i] = word
		case at >= 0 && t.Args[at] != word && placeholder().MatchString(t.Args[at]) && !strings.Contains(e.expand(word), "${"):
			out[i] = placeholder().ReplaceAllString(t.Args[at], stars) // What vetting doubts.
		case at >= 0 && urlScheme().MatchString(argumentValue(word)):
			out[i] = placeholder().ReplaceAllString(t.Args[at], stars)
		case at < 0 && assigns && isVariable:
			out[i] = name + "=" + stars
		}
		for name := range found {
			if !strings.Contains(word, "${"+name+"}") {
				out[i] = strings.ReplaceAll(out[i], "${"+name+"}", stars)
			}
		}
		if out[i] = t.Mask(out[i]); out[i] == "" || strings.ContainsAny(out[i], " \"'") {
			out[i] = strconv.Quote(out[i])
		}
	}
	return strings.Join(out, " ")
}

// Mask takes the tool's secrets out of some text, such as what it printed. env holds more of its
// variables, as NAME=value.
func (t Tool) Mask(s string, env ...string) string {
	if t.entry == nil {
		return secrets.Mask(s)
	}
	var values []string
	_, inArguments := MaskArguments(t.entry.args)
	for _, value := range inArguments {
		values = append(values, value)
	}
	for name, value := range t.entry.env {
		env = append(slices.Clip(env), name+"="+value)
	}
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); HoldsSecret(name, value) && placeholder().FindString(value) != value {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	for _, value := range values {
		if len(value) >= 6 { // A shorter one is as likely a part of some word.
			s = strings.ReplaceAll(s, value, stars)
		}
	}
	return secrets.Mask(placeholderDefault().ReplaceAllStringFunc(s, func(whole string) string {
		if name, _, _ := strings.Cut(whole, ":-"); isSecretName(name) {
			return name + ":-" + stars + "}"
		}
		return whole
	}))
}
