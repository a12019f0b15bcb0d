package registry

import (
	"encoding/json/v2"
	"strings"
)

const npmEnvPrefix = "npm_config_"

// npmrc holds npm's settings. The items of a list are joined by line breaks.
type npmrc map[string]string

// parseNpmrc reads npm's dialect of INI, which general parsers get wrong: a
// colon is part of a key, and quoted values are JSON.
func parseNpmrc(text string, env environment) npmrc {
	rc := npmrc{}
	for line := range strings.FieldsFuncSeq(text, isLineEnd) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") {
			break // npm takes no settings from sections
		}
		key, value, ok := strings.Cut(line, "=")
		if key = expandVars(npmrcValue(key), env); !ok || key == "" {
			continue
		}
		value = expandVars(npmrcValue(value), env)
		if list, ok := strings.CutSuffix(key, "[]"); ok {
			key, value = list, strings.TrimPrefix(rc[list]+"\n"+value, "\n")
		}
		rc[key] = value
	}
	return rc
}

// npmrcValue takes off quotes, or else a trailing comment.
func npmrcValue(s string) string {
	s = strings.TrimSpace(s)
	if n := len(s); n >= 2 && s[0] == s[n-1] && (s[0] == '"' || s[0] == '\'') {
		var unquoted string
		if json.Unmarshal([]byte(s), &unquoted) == nil {
			return unquoted
		}
		return s[1 : n-1]
	}
	var b strings.Builder
	for i := 0; i < len(s) && s[i] != ';' && s[i] != '#'; i++ {
		if s[i] == '\\' && i+1 < len(s) && strings.IndexByte(`\;#`, s[i+1]) >= 0 {
			i++
		}
		b.WriteByte(s[i])
	}
	return strings.TrimSpace(b.String())
}

// expandVars replaces ${NAME}, which stays if NAME is unset, and ${NAME?}, which does not.
func expandVars(s string, env environment) string {
	var b strings.Builder
	for {
		before, rest, opened := strings.Cut(s, "${")
		expr, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return b.String() + s
		}
		before, escaped := strings.CutSuffix(before, `\`)
		name, optional := strings.CutSuffix(expr, "?")
		value, set := env.lookup(name)
		if escaped || !set && !optional {
			value = "${" + expr + "}"
		}
		b.WriteString(before + value)
		s = after
	}
}

// npmEnv returns the settings given as npm_config_* variables.
func npmEnv(env environment) npmrc {
	rc := npmrc{}
	for _, pair := range env.vars {
		name, value, _ := strings.Cut(pair, "=")
		n := len(npmEnvPrefix)
		if value == "" || len(name) <= n || !strings.EqualFold(name[:n], npmEnvPrefix) {
			continue
		}
		key := name[n:]
		if !strings.HasPrefix(key, "//") {
			key = strings.ToLower(key[:1] + strings.ReplaceAll(key[1:], "_", "-"))
		}
		rc[key] = expandVars(strings.TrimSpace(value), env)
	}
	return rc
}

// get treats npm's words for "unset" as unset.
func (rc npmrc) get(key string) string {
	if value := rc[key]; value != "null" && value != "false" && value != "undefined" {
		return value
	}
	return ""
}

// fillFrom adds the settings of a file that rc does not have yet.
func (rc npmrc) fillFrom(path string, env environment) error {
	text, err := readSettings(env.expandHome(path))
	for key, value := range parseNpmrc(text, env) {
		if _, set := rc[key]; !set {
			rc[key] = value
		}
	}
	return err
}
