package source

import (
	"bytes"
	"strings"
)

// These are the ways to read a variable without naming it beside the environment.
var (
	constantValue = pattern(`^\s*(?::\s*[\w.\[\]]+\s*)?[=:]\s*` + quotedName)
	schemaKey     = pattern(`\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)["']?:\s*(?:\w+\.\w+|str|num|bool|url|port)[.(]`)
	settingsClass = pattern(`(?m)^class \w+\([^)]*BaseSettings\):.*\n((?:[ \t].*\n|\r?\n)*)`)
	settingsField = pattern(`(?m)^(?:\t| {2}| {4})([A-Za-z]\w*)\s*:\s*\w(?:.*alias\s*=\s*` + quotedName + `)?`)
	settingsStem  = pattern(`env_prefix["']?\s*[=:]\s*` + quotedName)
)

// findConstants follows process.env[KEY] to KEY = "NAME" in the same file.
func findConstants(code []byte, constants map[string]bool, found func(string)) {
	if len(constants) == 0 {
		return
	}
	start := 0
	for i, b := range code {
		if isWordByte(b) {
			continue
		}
		if i-start > 2 && constants[string(code[start:i])] {
			if m := constantValue().FindSubmatch(code[i:min(len(code), i+reachAhead)]); m != nil && capitalName().Match(m[1]) {
				found(string(m[1]))
			}
		}
		start = i + 1
	}
}

// findSchemaKeys reads the validator of a file that hands over the whole environment: API_KEY: z.string().
// A bundle is left alone, since most of its keys have nothing to do with that call.
func findSchemaKeys(code []byte, found func(string)) {
	if len(code) > maxReadmeBytes {
		return
	}
	for _, m := range schemaKey().FindAllSubmatch(code, -1) {
		found(string(m[1]))
	}
}

// findSettingsFields reads pydantic's settings classes, which take each field from a variable.
func findSettingsFields(code []byte, found func(string)) {
	if len(code) > maxReadmeBytes || !bytes.Contains(code, []byte("BaseSettings)")) {
		return
	}
	for _, class := range settingsClass().FindAllSubmatch(code, -1) {
		prefix := ""
		if m := settingsStem().FindSubmatch(class[1]); m != nil {
			prefix = string(m[1])
		}
		for _, field := range settingsField().FindAllSubmatch(class[1], -1) {
			if alias := string(field[2]); alias != "" {
				found(strings.ToUpper(alias))
			} else if name := string(field[1]); name != "model_config" {
				found(strings.ToUpper(prefix + name))
			}
		}
	}
}
