package text

import (
	"regexp"
	"sync"
)

// Pattern compiles a regular expression at first use: every part of a sandbox pays for work done at start-up.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
