package manifest

import (
	"strings"

	"belljar/internal/osv"
)

type yarnEntry struct {
	descriptor string // one of the "name@range" that lead here
	version    string
	foreign    bool // not from a registry
	needs      []string
}

// parseYarnLock reads both Yarn 1's format and the later YAML, which are laid out alike.
// Neither marks what is for development, so it follows the manifests' runtime dependencies.
func parseYarnLock(text string, manifests []object) (locked []osv.Package) {
	entries := yarnEntries(text)
	var roots []*yarnEntry
	find := func(descriptor string) *yarnEntry { return entries[plainDescriptor(descriptor)] }
	for _, manifest := range manifests {
		for _, section := range npmSections {
			for name := range manifest.at(section) {
				roots = append(roots, find(name+"@"+manifest.at(section).text(name)))
			}
		}
	}
	reach(roots, func(e *yarnEntry) (next []*yarnEntry) {
		if e == nil || strings.Contains(e.descriptor, "@workspace:") { // A member lists its tools too.
			return nil
		}
		if target := npmTarget(splitAt(e.descriptor)); !e.foreign {
			locked = append(locked, npmTarget(target.Name, e.version))
		}
		for _, descriptor := range e.needs {
			next = append(next, find(descriptor))
		}
		return next
	})
	return locked
}

func yarnEntries(text string) map[string]*yarnEntry {
	entries := map[string]*yarnEntry{}
	entry, inNeeds := &yarnEntry{}, false
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		key, value, _ := strings.Cut(content, " ")
		key, value = strings.Trim(key, `":`), strings.Trim(value, `"'`)
		switch {
		case content == "" || content[0] == '#':
		case line[0] != ' ':
			entry, inNeeds = &yarnEntry{}, false
			for descriptor := range strings.SplitSeq(strings.TrimSuffix(content, ":"), ", ") {
				entry.descriptor = plainDescriptor(strings.Trim(descriptor, `"`))
				entries[entry.descriptor] = entry
			}
		case strings.HasPrefix(line, "    "):
			if inNeeds {
				entry.needs = append(entry.needs, key+"@"+value)
			}
		default:
			inNeeds = key == "dependencies" || key == "optionalDependencies"
			if key == "version" {
				entry.version = value
			}
			entry.foreign = entry.foreign || key == "resolved" && strings.HasPrefix(value, "git")
		}
	}
	return entries
}

// plainDescriptor drops the protocol of "name@npm:^1", but not of the alias "name@npm:other@^1".
func plainDescriptor(descriptor string) string {
	name, spec := splitAt(descriptor)
	if plain, ok := strings.CutPrefix(spec, "npm:"); ok && !strings.Contains(plain, "@") {
		return name + "@" + plain
	}
	return descriptor
}
