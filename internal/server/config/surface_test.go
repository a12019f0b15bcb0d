package config

import (
	"fmt"
	"strings"
	"testing"

	"belljar/internal/surface"
)

// The keys are drawn from the parser's own refusals, which list them.
func TestSurfaceOfTheSettings(t *testing.T) {
	// name is too far from every key to be taken for a slip.
	const name = "ANY_NAME_OF_YOUR_OWN"
	dir := t.TempDir()
	refusal := func(path []string, value string) string {
		file := "{" + strings.Join(path, ": {") + ": " + value + strings.Repeat("}", len(path))
		_, err := Parse([]byte(file), dir, getenv)
		return fmt.Sprint(err)
	}
	var facts []string
	var walk func(path []string)
	walk = func(path []string) {
		below := append(path[:len(path):len(path)], name)
		at := strings.ReplaceAll(strings.Join(path, "."), name, "NAME")
		if _, keys, ok := strings.Cut(refusal(below, "[[]]"), name+`" is unknown; the keys here are `); ok {
			for key := range strings.SplitSeq(keys, ", ") {
				facts = append(facts, strings.TrimPrefix(at+"."+key, "."))
				walk(append(path[:len(path):len(path)], key))
			}
		} else if strings.Contains(refusal(path, "[[]]"), "a line for each name") {
			walk(below)
		} else if strings.Contains(refusal(path, "[[]]"), "one plain value") && !strings.Contains(refusal(path, "[]"), "one plain value") {
			facts = append(facts, at+" takes a list")
		}
	}
	walk(nil)
	surface.Hold(t, "settings", facts)
}
