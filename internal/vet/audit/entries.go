package audit

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/audit/flow"
	"belljar/internal/vet/audit/prose"
)

// maxManifest is that of a file which is read for what it says about the target.
const maxManifest = 4 << 20

func (t *target) manifest(name string) []byte {
	if f := t.byPath[name]; f == nil || f.size > maxManifest {
		return nil
	}
	data, _ := fs.ReadFile(t.fs, name)
	return withLineFeeds(text.Unmark(data))
}

// maxInstructions is as much as is kept of a README.
const maxInstructions = 256 << 10

// findSkill tells a skill or a plugin from a package, which may merely carry one.
func (t *target) findSkill() {
	plugin := t.manifest(".claude-plugin/plugin.json")
	packaged := slices.ContainsFunc(t.files, func(f *file) bool {
		return slices.Contains([]string{"package.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml"}, f.Path) ||
			strings.HasSuffix(f.Path, ".dist-info/METADATA")
	})
	var instructions strings.Builder
	for _, f := range t.files {
		if name := "/" + f.Path; strings.HasSuffix(name, "/.claude-plugin/plugin.json") || strings.HasSuffix(name, "/hooks/hooks.json") {
			t.Skill = t.Skill || !packaged
		}
		if !strings.EqualFold(path.Base(f.Path), "SKILL.md") {
			continue
		}
		body := t.manifest(f.Path)
		if own := !strings.Contains(f.Path, "/"); own {
			t.Name, t.Description = frontMatter(body, "name"), frontMatter(body, "description")
			t.Skill = true
		}
		t.Skill = t.Skill || !packaged
		instructions.Write(body[:min(len(body), max(0, maxInstructions-instructions.Len()))])
	}
	if plugin != nil && (!packaged || t.Skill) {
		var about struct{ Name, Description string }
		if t.Skill = true; json.Unmarshal(plugin, &about) == nil {
			t.Name, t.Description = about.Name, about.Description
		}
	}
	if t.Skill {
		t.Instructions = strings.ToValidUTF8(instructions.String(), "")
	}
}

// frontMatter reads one field as leniently as clients do, which is more so than YAML.
func frontMatter(body []byte, field string) string {
	rest, ok := bytes.CutPrefix(bytes.TrimSpace(body), []byte("---"))
	header, _, _ := bytes.Cut(rest, []byte("\n---"))
	var words []string
	for line := range strings.Lines(string(header)) {
		if name, value, _ := strings.Cut(line, ":"); ok && words == nil && strings.EqualFold(strings.TrimRight(name, " \t"), field) {
			words = []string{strings.Trim(value, " \t\r\n\"'|>-")}
		} else if words != nil && (line[0] == ' ' || line[0] == '\t') {
			words = append(words, strings.TrimSpace(line))
		} else if words != nil {
			break
		}
	}
	return text.Cut(strings.TrimSpace(strings.Join(words, " ")), 2000)
}

// asides are folders whose files are not shipped unless something that is reaches them.
var asides = []string{
	"test", "tests", "__tests__", "spec", "specs", "e2e", "testdata", "fixtures", "__fixtures__", "__mocks__", "doc", "docs", "example", "examples",
	"demo", "demos", "sample", "samples", "bench", "benchmark", "benchmarks", "coverage", "evals", ".github", ".gitlab", ".circleci", ".ci", ".husky",
	".devcontainer", ".vscode",
}

// isAside is true of tests, fixtures, docs and CI files.
func isAside(name string) bool {
	parts := strings.Split(strings.ToLower(name), "/")
	base := parts[len(parts)-1]
	stem := strings.TrimSuffix(base, path.Ext(base))
	return slices.ContainsFunc(parts[:len(parts)-1], func(part string) bool { return slices.Contains(asides, part) }) ||
		strings.HasPrefix(stem, "test_") || slices.Contains([]string{"conftest", "noxfile", "test", "tests"}, stem) ||
		strings.HasSuffix(stem, "_test") || strings.HasSuffix(stem, ".test") || strings.HasSuffix(stem, ".spec")
}

// entryPoints returns the files from which shipped code is reached.
func (t *target) entryPoints() (entries []*file) {
	var declared struct{ Main, Module, Bin, Exports, Browser any }
	manifest := t.manifest("package.json")
	if manifest != nil && !t.Skill {
		_ = json.Unmarshal(manifest, &declared) // What cannot be read declares nothing.
		for _, name := range stringsIn([]any{declared.Main, declared.Module, declared.Bin, declared.Exports, declared.Browser, "index"}) {
			prefix, _, open := strings.Cut(name, "*")
			entries = append(entries, t.resolveJavaScript(".", "./"+prefix, open)...)
		}
	}
	// Where no entry point is named, or the named one is yet to be built, any file may be one.
	open := !slices.ContainsFunc(entries, func(f *file) bool { return isCode(f.Language) })
	packages := slices.ContainsFunc(t.files, func(f *file) bool { return f.Path == "go.mod" || f.Path == "pyproject.toml" || f.Path == "setup.py" })
	for _, f := range t.files {
		top, _, _ := strings.Cut(f.Path, "/")
		switch {
		case isAside(f.Path):
		case prose.IsAgentFile(f.Path), f.Language == facts.Pickle:
			entries = append(entries, f)
		case f.Language == markdown, f.Language == binary, f.Language == plainText && len(f.Facts) == 0:
		case packages && !t.Skill && (f.Language == flow.Shell || top == "scripts" || top == "tools" || top == "hack"):
			// Its maintainers' own scripts are not installed with it.
		case open:
			entries = append(entries, f)
		}
	}
	return entries
}

func stringsIn(v any) (all []string) {
	switch v := v.(type) {
	case string:
		return []string{v}
	case []any:
		for _, item := range v {
			all = append(all, stringsIn(item)...)
		}
	case map[string]any:
		for _, item := range v {
			all = append(all, stringsIn(item)...)
		}
	}
	return all
}

// installHooks reads what runs at install, and returns the files that it starts from.
func (t *target) installHooks() (hooks []*file) {
	if manifest := t.manifest("package.json"); manifest != nil {
		f, src := t.byPath["package.json"], &source{data: manifest}
		var declared struct{ Scripts map[string]any }
		_ = json.Unmarshal(manifest, &declared) // A field of the wrong type spoils only itself.
		read := map[string]bool{}
		var hook func(name string)
		hook = func(name string) {
			command, _ := declared.Scripts[name].(string)
			if command == "" || read[name] {
				return
			}
			read[name] = true
			line := src.lineAt(max(0, bytes.Index(manifest, []byte(`"`+name+`"`))))
			first := len(f.Facts)
			f.readCode(src, flow.Shell, []byte(command), line-1)
			for i := range f.Facts[first:] {
				f.Facts[first+i].Line, f.Facts[first+i].Snippet = line, (&source{data: []byte(name + ": " + command)}).snippet(1, 0)
			}
			if strings.HasSuffix(name, "install") {
				t.Hooks = append(t.Hooks, facts.Hook{Name: name, File: f.Path, Line: line, Snippet: (&source{data: []byte(command)}).snippet(1, 0)})
			}
			// A hook may hand over to any other script.
			words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t;&|()\"'", r) })
			for i, word := range words {
				if i > 0 && slices.Contains([]string{"run", "run-script", "yarn", "pnpm", "npm"}, words[i-1]) {
					hook(word)
				}
			}
		}
		for _, name := range []string{"preinstall", "install", "postinstall"} {
			hook(name)
		}
		if len(read) > 0 {
			hooks = append(hooks, f)
		}
	}
	for _, f := range t.files {
		if f.Install && !isAside(f.Path) {
			t.Hooks = append(t.Hooks, facts.Hook{Name: "start-up", File: f.Path, Line: 1})
		}
		if f.Path == "setup.py" || f.Install && !isAside(f.Path) {
			hooks = append(hooks, f)
		}
		f.Install = false
	}
	return append(hooks, t.cargoHooks()...)
}
