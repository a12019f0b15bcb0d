package registry

import (
	"fmt"
	"strings"
)

// These checks are the trust boundary of the proxy: what passes them becomes
// part of an upstream URL, so none lets through a character with meaning there.

const maxName = 214 // npm's limit, and ample for PyPI

func validNPMName(name string) bool {
	part := func(s string) bool { return madeOf(s, "-._~") && s[0] != '.' }
	if scope, rest, ok := strings.Cut(name, "/"); ok {
		scope, ok = strings.CutPrefix(scope, "@")
		return ok && len(name) <= maxName && part(scope) && part(rest)
	}
	return part(name) && name[0] != '_'
}

func validPyPIName(name string) bool {
	return madeOf(name, "-._") && isAlphanumeric(name[0]) && isAlphanumeric(name[len(name)-1])
}

// validFilePart accepts a version or a file name.
func validFilePart(s string) bool {
	return madeOf(s, "-._+!") && isAlphanumeric(s[0])
}

// madeOf reports whether s is of a sane length, and has only letters, digits and extra.
func madeOf(s, extra string) bool {
	for i := range len(s) {
		if !isAlphanumeric(s[i]) && strings.IndexByte(extra, s[i]) < 0 {
			return false
		}
	}
	return s != "" && len(s) <= maxName
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// normalizePyPI gives the form of a name that PEP 503 defines.
func normalizePyPI(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	return strings.ToLower(strings.Join(words, "-"))
}

func invalidName(eco Ecosystem, name string) error {
	return fmt.Errorf("%.80q is not a valid %s package name. Check the spelling", name, eco)
}
