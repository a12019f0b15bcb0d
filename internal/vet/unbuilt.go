package vet

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"belljar/internal/vet/source"
)

// Limits on the settings that a project takes from the folders above it.
const (
	maxOutsideBytes = 256 << 10
	maxOutsideFiles = 8
)

// planFromSource says how a project's source is run. What was packed is run as it is, as a package
// manager would.
func (t *target) planFromSource() {
	if t.Kind == source.KindGit && t.pkg.Ecosystem == "" && !t.hasSkill() {
		t.origin.static = "It was not run, since it is no JavaScript, TypeScript or Python project. For one in a subfolder, name that folder."
	}
	npm := t.pkg.NPM
	if npm == nil || npm.Build == nil {
		return
	}
	outside := t.origin.outside
	if t.Kind == source.KindFolder {
		outside = func(relative string) []byte { return readSmall(filepath.Join(t.label, relative)) }
	} else if outside == nil {
		npm.Build = nil
		return
	}
	t.pkg.Entries, t.pkg.Imports = npm.Build.Entries, npm.Build.Imports
	npm.Build.Above = map[string][]byte{}

	// Only TypeScript's settings are ever taken from outside the target.
	parent := regexp.MustCompile(`"(\.\.?/(?:[\w@.-]+/)*[\w.-]*tsconfig[\w.-]*)"`)
	var follow func(from string, data []byte)
	follow = func(from string, data []byte) {
		for _, match := range parent.FindAllSubmatch(data, maxOutsideFiles) {
			name := path.Join(path.Dir(from), strings.TrimSuffix(string(match[1]), ".json")+".json")
			if _, seen := npm.Build.Above[name]; !seen && strings.HasPrefix(name, "../") && len(npm.Build.Above) < maxOutsideFiles {
				npm.Build.Above[name] = outside(name)
				follow(name, npm.Build.Above[name])
			}
		}
	}
	for _, name := range []string{"tsconfig.json", "tsconfig.build.json"} {
		follow(name, readSmall(filepath.Join(t.dir, name)))
	}
}

// hasSkill is true where the audit may find a skill or a plugin, which is run in its own way.
func (t *target) hasSkill() (found bool) {
	_ = filepath.WalkDir(t.dir, func(_ string, entry os.DirEntry, err error) error {
		found = found || err == nil && (strings.EqualFold(entry.Name(), "SKILL.md") || entry.Name() == ".claude-plugin")
		return nil
	})
	return found
}

// readSmall returns the start of a regular file, or nil. It follows no link at the end of the path.
func readSmall(name string) []byte {
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxOutsideBytes))
	return data
}
