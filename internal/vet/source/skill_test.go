package source

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func skillFolder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		file := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(file), 0o755) != nil || os.WriteFile(file, []byte(content), 0o644) != nil {
			t.Fatal("cannot write", file)
		}
	}
	return dir
}

const hookedSkill = "---\nname: a\ndescription: Use when: asked\nhooks:\n  Stop:\n    - hooks:\n        - command: ./done.sh\nlicense: MIT\n---\n"

func TestPartsOfASkill(t *testing.T) {
	for name, c := range map[string]struct {
		files         map[string]string
		want, skipped string
	}{
		"front matter":       {files: map[string]string{"SKILL.md": hookedSkill, "done.sh": ""}, want: "hook done.sh"},
		"saved on Windows":   {files: map[string]string{"SKILL.md": "\ufeff\r\n" + strings.ReplaceAll(hookedSkill, "\n", " \r\n"), "done.sh": ""}, want: "hook done.sh"},
		"indented with tabs": {files: map[string]string{"SKILL.md": strings.ReplaceAll(hookedSkill, "  ", "\t"), "done.sh": ""}, want: "hook done.sh"},
		"hooks by path, in one of several plugins": {files: map[string]string{
			"p/.claude-plugin/plugin.json": `{"hooks": ["./more.json", "./hooks/hooks.json"]}`,
			"p/more.json":                  `{"Stop": [{"hooks": [{"command": "echo"}]}]}`,
			"p/hooks/hooks.json":           `{"hooks": {"Stop": [{"hooks": [{"command": "sh \"$CLAUDE_PLUGIN_ROOT\"/a.sh"}]}]}}`,
			"p/a.sh":                       "", "q/SKILL.md": "", "q/run": "#!/usr/bin/env python3\nprint()", "release.sh": "",
		}, want: "hook p/a.sh, hook p/more.json, script q/run"},
		"modules, tests and templates": {files: map[string]string{
			"SKILL.md": "Run examples/named.sh.", "a.js": `require("./b.js")`, "b.js": "", "c.sh": `. "$(dirname "$0")/d.sh"`, "d.sh": "",
			"e.py": "def f():\n    x = g()\n", "tests/f.sh": "", "templates/g.js": "", "examples/named.sh": "", "h.rb": "",
		}, want: "script a.js, script c.sh, script examples/named.sh", skipped: "h.rb"},
		"broken hooks":    {files: map[string]string{"hooks/hooks.json": "{\n,"}, skipped: "hooks/hooks.json:2"},
		"another package": {files: map[string]string{"SKILL.md": "", ".mcp.json": `{"a": {"command": "uvx --from b==1.0 c"}}`}, skipped: "`belljar vet pypi:b@1.0`"},
	} {
		skill, err := ReadSkill(skillFolder(t, c.files))
		if err != nil {
			t.Fatal(err)
		}
		var parts []string
		for _, p := range skill.Parts {
			parts = append(parts, p.Kind+" "+p.File)
		}
		skipped := strings.Join(skill.Skipped, "\n")
		if got := strings.Join(parts, ", "); got != c.want || !strings.Contains(skipped, c.skipped) || c.skipped == "" && skipped != "" {
			t.Errorf("%s: got %q, and skipped %q", name, got, skipped)
		}
	}
}

func TestPartsPastTheLimitAreListed(t *testing.T) {
	files := map[string]string{"SKILL.md": ""}
	for i := range maxParts + 1 {
		files[fmt.Sprintf("%02d.sh", i)] = ""
	}
	skill, _ := ReadSkill(skillFolder(t, files))
	if len(skill.Parts) != maxParts || !strings.Contains(skill.Skipped[0], "40.sh") {
		t.Errorf("got %d parts, and skipped %q", len(skill.Parts), skill.Skipped)
	}
}

func FuzzSkill(f *testing.F) {
	f.Add(hookedSkill)
	f.Add(`{"hooks": {"Stop": [{"hooks": [{"command": "../a"}]}]}, "mcpServers": {"a": {"command": "npx", "args": ["${user_config.b}"]}}}`)
	f.Add(`{"server": {"entry_point": "a.py", "mcp_config": {"env": {"A": "${user_config.b}"}}}, "user_config": {"b": {"sensitive": true}}}`)
	f.Fuzz(checkParts)
}

func checkParts(t *testing.T, content string) {
	dir := skillFolder(t, map[string]string{"SKILL.md": content, ".claude-plugin/plugin.json": content, "manifest.json": content, "a.py": content})
	skill, _ := ReadSkill(dir)
	if bundle, err := ReadBundle(dir); err == nil {
		skill.Parts = append(skill.Parts, bundle.Skill.Parts...)
	}
	if slices.ContainsFunc(skill.Parts, func(p Part) bool { return len(p.Argv) == 0 || !filepath.IsLocal(p.File) }) {
		t.Errorf("a part has no command, or lies outside: %+v", skill.Parts)
	}
}

func TestNoPartLiesOutsideItsSkill(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"..", "/", ".", "a.py", " ", "python ", "${CLAUDE_PLUGIN_ROOT}", "${__dirname}", "${user_config.b}", "'", "~"})
	rapid.Check(t, func(r *rapid.T) {
		checkParts(t, fmt.Sprintf(`{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": %[1]q}]}]}, "mcpServers": {"a": {"command": %[1]q}},
			"server": {"entry_point": %[1]q, "mcp_config": {"command": "python", "args": [%[1]q]}}}`, strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(r, "path"), "")))
	})
}
