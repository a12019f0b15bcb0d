package unpack

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// programExtensions are never taken for keys: a key inside a program is for the audit to find,
// and a program that was left out would not be examined at all.
var programExtensions = []string{
	".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".map", ".py", ".pyi", ".pth", ".sh",
	".go", ".rs", ".rb", ".c", ".h", ".java", ".md", ".mdx", ".rst", ".html",
}

// keyShapes pair a hint that is cheap to look for with the shape that confirms it.
// Each shape asks for key material, so that a mention of the format is not enough.
var keyShapes = sync.OnceValue(func() map[string]*regexp.Regexp {
	return map[string]*regexp.Regexp{
		"PRIVATE KEY":         regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----(\s|\\[rn]|[A-Z][\w-]+: .*\n)+[A-Za-z0-9+/]{20}`),
		"PuTTY-User-Key-File": regexp.MustCompile(`(?m)^Private-Lines: \d`),
		"AGE-SECRET-KEY-1":    regexp.MustCompile(`AGE-SECRET-KEY-1[A-Z0-9]{40}`),
		`"kty"`:               regexp.MustCompile(`"d"\s*:\s*"[\w-]{40}`),
	}
})

// isPrivateKey judges a file by its first bytes.
func isPrivateKey(name string, head []byte) bool {
	name = strings.ToLower(path.Base(name))
	isProgram := slices.Contains(programExtensions, path.Ext(name)) || bytes.HasPrefix(head, []byte("#!")) || bytes.IndexByte(head, 0) >= 0
	if isProgram || name == "package.json" || name == "pyproject.toml" {
		return false
	}
	for hint, shape := range keyShapes() {
		if bytes.Contains(head, []byte(hint)) && shape.Match(head) {
			return true
		}
	}
	return false
}
