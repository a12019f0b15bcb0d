package clients

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"belljar/internal/text"
)

func toolsIn(name string, data []byte) []Tool {
	f := finder{Machine: Machine{Self: self, Getenv: noVariables}}
	top, _ := parse(filepath.Ext(name), text.Decode(data))
	f.servers(origin{bare: true}, top, "")
	return f.Tools
}

// guardAll rewrites what can be, and returns the rewrites as a backup would give them back.
func guardAll(name, home string, data []byte) (_ []byte, done []Rewrite, err error) {
	for _, tool := range toolsIn(name, data) {
		if p, reason := tool.Guard(home, noVariables); reason == "" {
			if data, err = p.Apply(name, data); err != nil {
				return nil, nil, err
			}
			done = append(done, p.Rewrite)
		}
	}
	stored, _ := json.Marshal(done)
	done = nil
	return data, done, json.Unmarshal(stored, &done)
}

func revertAll(name string, data []byte, done []Rewrite) (_ []byte, err error) {
	for _, w := range done {
		if data, err = w.Revert(name, data); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// layouts mark each change as «before¦after».
var layouts = []struct{ name, home, text string }{
	{"a.json", "", `{"mcpServers":{"a":{"command":«"npx"¦"/opt/bj"»,"args":[«"-y"¦"guard"»,«"a"¦"npm:a", "--"»,"\u0078"]},"far":{"url":"https://a.test"}}}`},
	{"a.jsonc", "", `// mine
{"mcp": {"servers": {"a": {
	"command": «"npx"¦"/opt/bj"», /* why */
	"args": [
		«"-y"¦"guard"», // quietly
		«"a"¦"npm:a"», // the server«¦
		"--env",
		"K",
		"--",»
		// where
		"${workspaceFolder}",
	],
	"env": {"K": "${input:k}"},
},}}}`},
	{"a.json", "/state", `{"projects": {"/": {"mcpServers": {"a": {
  "command": «"uvx a"¦"/opt/bj",» // all in one«¦
  "args": ["guard", "pypi:a"],
  "env": {"BELLJAR_HOME": "/state"}»
}}}}}`},
	{"a.json", "", `{"mcp": {"a": {"type": "local", "command": [«"bunx"¦"/opt/bj"», «"a"¦"guard", "npm:a"»]}}}`},
	{"a.json", "", `{"context_servers": {"a": {"command": {"path": «"uvx"¦"/opt/bj"», "args": [«"a"¦"guard", "pypi:a"»]}}}}`},
	{"a.json", "", `{"servers": {"a": {"transport": {"command": «"npx a"¦"/opt/bj"», "args": [«¦"guard", "npm:a", "--", »"x"]}}}}`},
	{"a.json", "", `{"a": {"command": «"npx"¦"/opt/bj"», "args": «"-y a"¦["guard", "npm:a"]»}}`},
	{"a.json", "", `{"servers": {"a": {"command": «"docker"¦"/opt/bj"», "args": [«"run", "-i", "--rm", "img"¦"guard", "oci:img"»]}}}`},
	{"a.toml", "/state", `model = 'x' # mine
[mcp_servers."a.b"]
command = «"npx"¦"/opt/bj"» # why
args = [ # these
  «"a"¦"guard"», # the server«¦
  "npm:a",
  "--",»
  'x',
]
[mcp_servers."a.b".env]«¦
BELLJAR_HOME = "/state"»
[[other]]
when = 2026-01-01
`},
	{"a.toml", "", `[mcp_servers]
a.command = «"npx a"¦"/opt/bj"
a.args = ["guard", "npm:a"]»
b = { command = «"npx b"¦"/opt/bj", args = ["guard", "npm:b"]», enabled = true }
`},
	{"a.yaml", "/state", `# mine
extensions:
  é: {type: builtin}
  a:
    cmd: «"npx"¦"/opt/bj"» # why
    args:
    - «"-y"¦"guard"» # quietly
    - «"a"¦"npm:a"
    - "--"»
    # the port
    - 8080
    - 1.10
    - it's
    envs: {«¦BELLJAR_HOME: "/state"»}
`},
	{"a.yaml", "", `mcpServers:
  - command: «"npx a"¦"/opt/bj"
    args: ["guard", "npm:a"]»
    name: é
  - {name: é, command: !!str «"npx b"¦"/opt/bj"», args: [«¦"guard", "npm:b", "--", »x]}
`},
	{"a.yaml", "", "base: &base\n\ttimeout: 5\nmcpServers:\n\ta:\n\t\t<<: *base\n\t\tcommand: «\"npx a\"¦\"/opt/bj\"\n\t\targs: [\"guard\", \"npm:a\"]»"},
}

var change = text.Pattern(`«([^¦]*)¦([^»]*)»`)

var savings = map[string]func(string) []byte{
	"plain": func(s string) []byte { return []byte(s) },
	"CRLF":  func(s string) []byte { return []byte("\ufeff" + strings.ReplaceAll(s, "\n", "\r\n")) },
	"CR":    func(s string) []byte { return []byte(strings.ReplaceAll(s, "\n", "\r")) },
	"Latin": func(s string) []byte { return []byte(strings.ReplaceAll(s, "mine", "m\xefne")) },
	"UTF-16": func(s string) []byte {
		data, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(s))
		return data
	},
}

func TestARewriteKeepsEveryOtherByte(t *testing.T) {
	for i, l := range layouts {
		for saving, save := range savings {
			before, want := save(change().ReplaceAllString(l.text, "$1")), save(change().ReplaceAllString(l.text, "$2"))
			got, done, err := guardAll(l.name, l.home, before)
			if err != nil || !bytes.Equal(got, want) {
				t.Errorf("%d, %s: %v, and got\n%s", i, saving, err, got)
				break
			}
			if _, again, _ := guardAll(l.name, l.home, got); len(again) > 0 {
				t.Errorf("%d, %s: it was guarded twice", i, saving)
			}
			if got, err := revertAll(l.name, got, done); err != nil || !bytes.Equal(got, before) {
				t.Errorf("%d, %s: %v, and reverted to\n%s", i, saving, err, got)
				break
			}
		}
	}
}

func TestAnAnchorThatOthersShareIsNotChanged(t *testing.T) {
	config := "mcpServers:\n  a: {command: npx, args: &both [a]}\nother: *both\n"
	if got, _, err := guardAll("a.yaml", "", []byte(config)); err == nil {
		t.Errorf("got %s", got)
	}
}

func TestRevertKeepsLaterEdits(t *testing.T) {
	const config = `{"servers": {"a": {"command": "npx", "args": ["-y", "a", "x"]}}, "n": 1}`
	guarded, done, _ := guardAll("a.json", "", []byte(config))
	for _, edit := range [][2]string{{`"n": 1`, `"n": 2`}, {`"x"`, `"y", "z"`}, {`{"a":`, `{"renamed":`}} {
		got, err := revertAll("a.json", bytes.Replace(guarded, []byte(edit[0]), []byte(edit[1]), 1), done)
		if want := strings.Replace(config, edit[0], edit[1], 1); err != nil || string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
	if _, err := revertAll("a.json", bytes.Replace(guarded, []byte("npm:a"), []byte("npm:b"), 1), done); !errors.Is(err, errEdited) {
		t.Errorf("with another target: %v", err)
	}
	if _, err := done[0].Apply("a.json", []byte(strings.Replace(config, `"x"`, `"y"`, 1))); !errors.Is(err, errChanged) {
		t.Errorf("with other arguments: %v", err)
	}
}

func TestAnyArgumentsInAnyLayoutSurvive(t *testing.T) {
	word := rapid.OneOf(rapid.StringOf(rapid.RuneFrom([]rune("a-#,[]'\"\\/ :é😀\n*&"))), rapid.SampledFrom([]string{"a", "guard", "npm:a", "-y"}))
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"a.json", "a.toml", "a.yaml", "block.yaml"}).Draw(t, "name")
		own := rapid.SliceOfN(word.Filter(func(s string) bool { return s != "--" }), 0, 5).Draw(t, "arguments")
		words := slices.Concat(slices.Repeat([]string{"-y"}, rapid.IntRange(0, 6).Draw(t, "options")), []string{"a"}, own)
		var notes []string
		gap := func() string {
			if !rapid.Bool().Draw(t, "comment") {
				return rapid.SampledFrom([]string{"", " ", "\n    "}).Draw(t, "gap")
			}
			notes = append(notes, fmt.Sprintf(`note %d, "]`, len(notes)))
			opener := " # "
			if name == "a.json" {
				opener = " // "
			}
			return opener + notes[len(notes)-1] + "\n    "
		}
		args := ""
		for i, w := range words {
			quoted, _ := json.Marshal(w)
			if name == "block.yaml" {
				args += "\n    - " + string(quoted) + gap()
			} else if args += gap() + string(quoted) + gap(); i+1 < len(words) || rapid.Bool().Draw(t, "trailing comma") {
				args += ","
			}
		}
		config := fmt.Sprintf(map[string]string{
			"a.json": `{"servers": {"a": {"command": "npx", "args": [%s]}}}`, "a.toml": "[servers.a]\nargs = [%s]\ncommand = 'npx'",
			"a.yaml": "servers:\n  a:\n    command: npx\n    args: [%s]", "block.yaml": "servers:\n  a:\n    command: npx\n    args:%s",
		}[name], args)
		before := savings[rapid.SampledFrom([]string{"plain", "CRLF", "UTF-16"}).Draw(t, "saving")](config)

		guarded, done, err := guardAll(name, rapid.SampledFrom([]string{"", "/state"}).Draw(t, "home"), before)
		if err != nil || len(done) != 1 {
			t.Fatalf("%v, in\n%s", err, config)
		}
		if tool := toolsIn(name, guarded)[0]; !tool.Guarded || tool.Target != "npm:a" || !slices.Equal(tool.entry.args, own) {
			t.Fatalf("got\n%s", guarded)
		}
		reverted, err := revertAll(name, guarded, done)
		if err != nil || !alike(toolsIn(name, reverted)[0].entry.fields, toolsIn(name, before)[0].entry.fields) {
			t.Fatalf("%v, from\n%s\nto\n%s", err, guarded, reverted)
		}
		for _, note := range notes {
			if !strings.Contains(text.Decode(guarded), note) || !strings.Contains(text.Decode(reverted), note) {
				t.Fatalf("%s is lost from\n%s\nor\n%s", note, guarded, reverted)
			}
		}
	})
}

func FuzzRewrite(f *testing.F) {
	for _, l := range layouts {
		f.Add(change().ReplaceAllString(l.text, "$1"))
	}
	f.Fuzz(func(t *testing.T, config string) {
		for _, name := range []string{"a.json", "a.toml", "a.yaml"} {
			guarded, done, err := guardAll(name, "/state", []byte(config))
			if err != nil {
				continue
			}
			if _, again, _ := guardAll(name, "/state", guarded); len(again) > 0 || len(toolsIn(name, guarded)) != len(toolsIn(name, []byte(config))) {
				t.Errorf("as %s, it became\n%s", name, guarded)
			}
			_, _ = revertAll(name, guarded, done) // It may refuse, but not crash.
		}
	})
}
