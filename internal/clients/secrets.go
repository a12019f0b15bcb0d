package clients

import (
	"maps"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/audit/secrets"
	"belljar/internal/vet/canary"
	"belljar/internal/vet/launch"
)

var (
	nonWord    = text.Pattern(`[^A-Z0-9]+`)
	identifier = text.Pattern(`^[A-Za-z_][\w.-]{0,63}$`)
	secretWord = text.Pattern(`(^|_)(KEYS?|PASS|PWD?|PAT|AUTH|SID|PIN|OTP|SALT|SEED|SIG|JWT)(_|$)|TOKEN|SECRET|PASSW|PASSPHRASE|APIKEY|CREDENTIAL|COOKIE|SESSION|BEARER|` +
		`AUTHORIZATION|SIGNATURE|MNEMONIC|PRIVATE|HEADER|LICEN[SC]E|WEBHOOK`)
	// aboutSecret marks a setting about a secret, such as AUTH_MODE. Its value's shape still counts.
	aboutSecret = text.Pattern(`_(FILE|PATH|DIR|MODE|TYPE|METHOD|URL|URI|ENDPOINT|HOST|TIMEOUT|TTL|LIMIT|ENABLED|TOKENS)$|^(NO|USE|MAX|ENABLE|DISABLE)_`)
	plainPiece  = text.Pattern(`^(?:[A-Z]?[a-z]{1,15}|[a-z]{2,12}[A-Z][a-z]{2,12}|(?:[A-Z][a-z]{2,12}){2}|[A-Z]{1,12}|v?\d{1,3}|[a-z]{1,3}\d[a-z]{0,2}|(?:oauth|sqlite|context|python|base)\d{1,2})$`)
	plainWhole  = text.Pattern(`^(?:\d{1,6}|20\d\d-\d\d-\d\d|(?:localhost|[a-z\d.-]+\.[a-z]+|\d+(?:\.\d+){3}):\d{1,5})$`)
)

// variableName turns "--api-key" into API_KEY.
func variableName(s string) string {
	return strings.Trim(nonWord().ReplaceAllString(strings.ToUpper(s), "_"), "_")
}

func isSecretName(name string) bool {
	name = variableName(name)
	return canary.IsCredential(name) || secretWord().MatchString(name) && !aboutSecret().MatchString(name)
}

// isKnownKey is for what should be a name, and so is not held to isPlain.
func isKnownKey(word string) bool { return len(secrets.Find("config", []byte(word))) > 0 }

// isPlain says whether a value is made of words and small numbers. All else may be a secret.
func isPlain(value string) bool {
	if plainWhole().MatchString(value) {
		return true
	}
	pieces := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(`-_.,/\@*~`, r) })
	return len(value) <= 200 && secrets.Mask(value) == value && !slices.ContainsFunc(pieces, func(p string) bool { return !plainPiece().MatchString(p) })
}

// scrubber keeps what is plainly a setting, and puts a canary in place of all else.
type scrubber struct {
	// known holds the values that their names gave away, in case they come again without a name.
	known []string
	names []string
}

// withoutSecrets returns what may enter a sandbox.
func withoutSecrets(args []string, env map[string]string, expand func(string) string) (outArgs []string, settings map[string]string, names []string) {
	var s scrubber
	for name, value := range env {
		if isSecretName(name) && len(value) >= 6 {
			s.known = append(s.known, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !identifier().MatchString(name) || isKnownKey(name) || among("PATH HOME PWD PYTHONPATH NODE_OPTIONS NODE_PATH", strings.ToUpper(name)) {
			continue
		}
		value := expand(env[name])
		if placeholder().FindString(value) == value && !isSecretName(name) && !isSecretName(value) {
			value = "" // The sandbox picks a stand-in by the name.
		}
		if kept, ok := s.setting(name, value, ""); !ok {
			s.names = append(s.names, name)
		} else if settings == nil {
			settings = map[string]string{name: kept}
		} else {
			settings[name] = kept
		}
	}
	flag := ""
	for _, arg := range args {
		arg = expand(arg)
		name, value, joined := strings.Cut(arg, "=")
		isName := identifier().MatchString(strings.TrimLeft(name, "-")) && isPlain(name) && !s.isKnown(name)
		// After --password, what starts with one dash is the password.
		isValue := isSecretName(flag) && !strings.HasPrefix(arg, "--")
		switch {
		case !isValue && isName && joined && value != "" && value != "=":
			outArgs, flag = append(outArgs, name+"="+s.argument(name, value)), ""
		case !isValue && isName && !joined && strings.HasPrefix(arg, "-"):
			outArgs, flag = append(outArgs, arg), arg
		default:
			outArgs, flag = append(outArgs, s.argument(flag, arg)), ""
		}
	}
	slices.Sort(s.names)
	return outArgs, settings, slices.Compact(s.names)
}

func (s *scrubber) isKnown(value string) bool {
	return slices.ContainsFunc(s.known, func(secret string) bool { return strings.Contains(value, secret) })
}

func (s *scrubber) canary(name string) string {
	s.names = append(s.names, name)
	return launch.SecretRef(name)
}

var header = text.Pattern(`^([A-Za-z-]{2,40}):\s*(Bearer |Basic |Token )?`)

func (s *scrubber) argument(flag, value string) string {
	const password = "SERVICE_PASSWORD"
	if m := header().FindStringSubmatch(value); m != nil && among("-H --header --headers", flag) && isPlain(m[1]) {
		return m[1] + ": " + m[2] + s.canary("ACCESS_TOKEN")
	}
	// These letters often stand for a password, a key or a token.
	if among("-p -P -k -t -s -a -w", flag) && !plainWhole().MatchString(value) && !among("stdio sse http", value) && !localPath().MatchString(value) {
		return s.canary("API_KEY")
	}
	if kept, ok := s.setting(flag, value, "user:"+launch.SecretRef(password)+"@"); ok {
		if strings.Contains(kept, launch.SecretRef(password)) {
			s.canary(password)
		}
		return kept
	}
	if name := variableName(flag); canary.IsCredential(name) {
		return s.canary(name)
	}
	return s.canary("API_KEY")
}

// setting returns as much of a value as is no secret. login stands for the login of a URL.
func (s *scrubber) setting(name, value, login string) (kept string, ok bool) {
	if isSecretName(name) {
		if !among("true false", strings.ToLower(value)) || canary.IsCredential(variableName(name)) {
			return "", false
		}
	}
	a, isAddress := parseAddress(value)
	switch {
	case isAddress && !s.isKnown(a.String()):
		if a.login {
			a.host = login + a.host
		}
		return a.String(), true
	case s.isKnown(value):
		return "", false
	case isPlain(value):
		return value, true
	case localPath().MatchString(value) && !strings.ContainsAny(value, "+="):
		// No path of this machine is in the sandbox, so only its kind matters.
		if dot := strings.LastIndexByte(value, '.'); dot > 0 && len(value)-dot <= 7 && isPlain(value[dot:]) {
			return "./data" + value[dot:], true
		}
		return ".", true
	}
	return "", false
}
