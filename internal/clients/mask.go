package clients

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/canary"
	"belljar/internal/vet/launch"
)

// A server in daily use needs its settings, so here only what gives itself away counts as a secret.
// Vetting can afford to doubt everything: see scrubber.

var (
	urlPassword = text.Pattern(`://[^/@\s:]*:([^\s?#]+)@`)
	// namedValue is a part of a query, of a connection string, or of JSON.
	namedValue = text.Pattern(`([\w-]+)(?:="([^"]+)"|='([^']+)'|=([^;&\s]+)|"\s*:\s*"(?:Bearer |Basic )?([^"]+)")`)
	longWord   = text.Pattern(`[\w+.-]{16,}`)
	// wideSecretWord is in the names of secrets, and as often in those of settings.
	wideSecretWord = text.Pattern(`(^|_)(KEYS?|AUTH|SID|PIN|SEED)(_|$)|SESSION|PRIVATE|HEADER|LICEN[SC]E|WEBHOOK|TOKENIZ`)
	filePath       = text.Pattern(`^(/|~/|\.\.?/|[A-Za-z]:[\\/])[^+=]*$`)
)

// HoldsSecret says whether a variable is a credential, by its name or by its value (a key's shape, a URL with a password).
func HoldsSecret(name, value string) bool {
	m := masker{secrets: map[string]string{}}
	m.value(name, value)
	return len(m.secrets) > 0 || canary.IsCredential(variableName(name))
}

// MaskArguments replaces each secret in a server's arguments with ${NAME}, and returns the real values by NAME.
// All else is kept, so that putting the values back gives the arguments again.
func MaskArguments(args []string) (masked []string, secrets map[string]string) {
	m := masker{secrets: map[string]string{}, line: strings.Join(args, " ")}
	flag := ""
	for _, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		isName := identifier().MatchString(strings.TrimLeft(name, "-")) && !isKnownKey(name)
		// After --password, what starts with one dash is the password, unless it is one letter.
		isValue := canary.IsCredential(variableName(flag)) && !strings.HasPrefix(arg, "--") && (len(arg) != 2 || arg[0] != '-')
		switch {
		case !isValue && isName && joined && strings.Trim(value, "=") != "" && (arg[0] == '-' || !strings.Contains(value, ";")):
			arg, flag = name+"="+m.value(name, value), ""
		case !isValue && isName && !joined && arg[0] == '-':
			flag = arg
		default:
			arg, flag = m.value(flag, arg), ""
		}
		masked = append(masked, arg)
	}
	return masked, m.secrets
}

type masker struct {
	secrets map[string]string
	// line is all the arguments, whose own placeholders must keep their meaning.
	line string
}

// hide gives a secret a name that no other has.
func (m *masker) hide(name, value string) string {
	if strings.Contains(value, "${") {
		return value
	}
	if name = variableName(name); !canary.IsCredential(name) || !identifier().MatchString(name) {
		name = "API_KEY"
	}
	for n, free := 2, name; ; n++ {
		if held, taken := m.secrets[free]; held == value || !taken && !strings.Contains(m.line, launch.SecretRef(free)) {
			m.secrets[free] = value
			return launch.SecretRef(free)
		}
		free = name + "_" + strconv.Itoa(n)
	}
}

func namesSecret(name, value string) bool {
	switch name = variableName(name); {
	case value == "", among("true false", strings.ToLower(value)):
		return false
	case canary.IsCredential(name):
		return true
	}
	isSetting := filePath().MatchString(value) || plainWhole().MatchString(value) || urlScheme().MatchString(value)
	return isSecretName(name) && !isSetting && (!wideSecretWord().MatchString(name) || !isPlain(value))
}

func (m *masker) value(flag, value string) string {
	if h := header().FindStringSubmatch(value); h != nil && !urlScheme().MatchString(value) {
		if rest := value[len(h[0]):]; namesSecret(h[1], rest) {
			return h[0] + m.hide("ACCESS_TOKEN", rest)
		} else if among("-H --header --headers", flag) {
			flag = ""
		}
	}
	if namesSecret(flag, value) {
		return m.hide(flag, value)
	}
	value = replaceLast(urlPassword(), value, func(_, password string) string { return m.hide("SERVICE_PASSWORD", password) })
	value = replaceLast(namedValue(), value, func(name, inner string) string {
		if !namesSecret(name, inner) {
			return inner
		}
		return m.hide(name, inner)
	})
	return longWord().ReplaceAllStringFunc(value, func(word string) string {
		if isKnownKey(word) {
			return m.hide(cmp.Or(flag, "API_KEY"), word)
		}
		return word
	})
}

// replaceLast replaces the last group that took part in each match. The function also gets the first group.
func replaceLast(pattern *regexp.Regexp, s string, replace func(first, last string) string) string {
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(s, -1) {
		at = slices.DeleteFunc(at, func(offset int) bool { return offset < 0 })
		from, to := at[len(at)-2], at[len(at)-1]
		out.WriteString(s[done:from] + replace(s[at[2]:at[3]], s[from:to]))
		done = to
	}
	return out.String() + s[done:]
}
