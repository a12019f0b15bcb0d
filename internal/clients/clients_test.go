package clients

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// machineWith writes files under a folder that has home and home/app in it.
func machineWith(t testing.TB, files map[string]string) Machine {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	m := Machine{OS: "linux", Home: filepath.Join(top, "home"), Project: filepath.Join(top, "home", "app"), Getenv: func(string) string { return "" }}
	for name, content := range files {
		path := filepath.Join(m.Home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return m
}

func (m Machine) entry(fields map[string]any) Tool {
	f := finder{Machine: m}
	f.server(origin{dir: m.Project}, "x", fields)
	return f.Tools[0]
}

// brief is a tool's target and arguments, then "!" if it has a reason, or "?" if it has a caveat.
func (m Machine) brief(t Tool) string {
	words := append([]string{filepath.ToSlash(strings.Replace(t.Target, m.Home, "~", 1))}, t.Args...)
	if t.Reason != "" {
		words = []string{words[0], "!"}
	} else if t.Caveat != "" {
		words = append(words, "?")
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

var commands = map[string]string{
	`npx -y @acme/a@1.2.3 --verbose`:               "npm:@acme/a@1.2.3 --verbose",
	`npx --package=a -- a-cli serve`:               "npm:a serve",
	`npx -p a -p b b`:                              "npm:b ?",
	`npx --odd value a`:                            "!",
	`npx --registry https://own.test a`:            "npm:a !",
	`npx ${PACKAGE}`:                               "!",
	`npx github:acme/a#v1`:                         "github:acme/a@v1",
	`npx tsx src/server.ts`:                        "~/app",
	`npm exec --yes -- a x`:                        "npm:a x",
	`npm --prefix ~/app run start`:                 "~/app",
	`pnpm dlx a`:                                   "npm:a",
	`yarn dlx -q a`:                                "npm:a",
	`bunx --bun a`:                                 "npm:a",
	`bun x a`:                                      "npm:a",
	`deno run -A npm:a@2`:                          "npm:a@2",
	`C:\Program Files\nodejs\npx.cmd`:              "!",
	`"C:\Program Files\nodejs\npx.cmd" a`:          "npm:a",
	`cmd /c npx -y a@latest`:                       "npm:a@latest",
	`cmd /c "set MODE=x && npx a"`:                 "npm:a",
	`cmd /c other && npx a`:                        "!",
	`env -i MODE=x uvx B_b@1.0`:                    "pypi:b-b@1.0",
	`env NODE_OPTIONS=--require=x npx a`:           "npm:a ?",
	`sh -c 'cd ~/app && exec node src/server.ts'`:  "~/app",
	`bash -lc 'source ~/.profile; npx a'`:          "npm:a ?",
	`sh -c 'other; npx a'`:                         "!",
	`sh -c 'npx a | tee log'`:                      "!",
	`sh -c 'KEY=$(other) npx a'`:                   "npm:a ?",
	`uvx --python 3.12 --from b[cli]==0.4 b-run x`: "pypi:b@0.4 x",
	`uvx --with c b`:                               "pypi:b ?",
	`uvx b<2`:                                      "pypi:b ?",
	`uvx --from git+https://me:pw@git.test/a/b@v1#subdirectory=c b`: "git+https://git.test/a/b.git#v1&subdirectory=c",
	`uv tool run b`:                                           "pypi:b",
	`uv --directory ~/py run b`:                               "~/py",
	`uv run --with b b x`:                                     "pypi:b x",
	`uv run --with mcp mcp run ~/py/b/__init__.py`:            "~/py",
	`pipx run --spec b==1 b`:                                  "pypi:b@1",
	`python3.12 -u -m some_server x`:                          "pypi:some-server x ?",
	`env PYTHONPATH=~/py python -m b`:                         "~/py",
	`python -c pass`:                                          "!",
	`docker run -it --rm -e KEY -v a:b reg.test:5000/a/b:2 x`: "oci:reg.test:5000/a/b:2 x",
	`podman run --entrypoint sh a x`:                          "oci:a ?",
	`docker run - a`:                                          "!",
	`docker compose up`:                                       "!",
	`npx mcp-remote@1 --header A:b https://m.test/sse?key=1`:  "https://m.test/sse",
	`npx mcp-remote https://m.test/s/a1b2c3d4e5/mcp`:          "https://m.test/s/REDACTED/mcp !",
	`uvx mcp-proxy https://me:pw@m.test/v1/mcp`:               "https://m.test/v1/mcp",
	`npx supergateway --stdio "uvx b"`:                        "pypi:b",
	`node ${workspaceFolder}/dist/index.js x`:                 "~/app x",
	`~/loose one/run.py`:                                      "~/loose one",
	`node ~/server.js`:                                        "!",
	`node ~/Downloads/server.js`:                              "!",
	`node ~/.aws/credentials`:                                 "!",
	`node ~/papers/notes.txt`:                                 "!",
	`uv --directory ~ run b`:                                  "!",
	`npx /`:                                                   "!",
}

func TestCommands(t *testing.T) {
	m := machineWith(t, map[string]string{
		"package.json": `{"name": "home"}`, "server.js": "", "Downloads/server.js": "", ".aws/credentials": "", "papers/notes.txt": "", "loose one/run.py": "",
		"app/package.json": `{"name": "app"}`, "app/src/server.ts": "", "app/dist/index.js": "", "app/dist/package.json": `{"type": "module"}`,
		"py/pyproject.toml": "", "py/b/__init__.py": "",
	})
	for command, want := range commands {
		if tool := m.entry(map[string]any{"command": command}); m.brief(tool) != want {
			t.Errorf("%s gives %q (%s), want %q", command, m.brief(tool), tool.Reason, want)
		}
	}
}

func TestEveryClientOnEverySystem(t *testing.T) {
	const usual = `{"mcpServers": {"s": {"command": "npx", "args": ["a"]}}}`
	for system, apps := range map[string]string{"linux": ".config", "darwin": "Library/Application Support", "windows": "AppData/Roaming"} {
		m := machineWith(t, map[string]string{
			".claude.json":                              `{"projects": {"/p": {"disabledMcpServers": ["s"], "mcpServers": {"s": {"command": "npx a"}}}}}`,
			".claude/plugins/installed_plugins.json":    `{"plugins": {"p@m": [{"installPath": "~/.claude/plugins/cache/p"}]}}`,
			".claude/settings.json":                     `{"enabledPlugins": {"p@m": false}}`,
			".claude/plugins/cache/p/.mcp.json":         `{"s": {"command": "npx a"}}`,
			apps + "/Claude/claude_desktop_config.json": usual,
			apps + "/Code/User/settings.json":           `{"mcp": {"inputs": [], "servers": {"s": {"command": "npx a"}}}}`,
			apps + "/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json": usual,
			"app/.roo/mcp.json":               `{"mcpServers": {"s": {"command": "npx a", "disabled": true}}}`,
			"app/.codex/config.toml":          "[mcp_servers.s]\ncommand = 'npx'\nargs = ['a']\nenabled = false",
			".config/opencode/opencode.json":  `{"mcp": {"s": {"type": "local", "command": ["npx", "a"]}}}`,
			".config/zed/settings.json":       `{"context_servers": {"s": {"command": {"path": "npx", "args": ["a"]}}}}`,
			".config/goose/config.yaml":       "extensions:\n  own: {type: builtin}\n  s: {cmd: npx, args: [a]}\n  t: {type: stdio}",
			".continue/config.yaml":           "mcpServers:\n\t- name: s\n\t  command: npx a",
			"app/.agents/skills/a/k/SKILL.md": "",
		})
		m.OS = system
		found := m.Find()
		var got []string
		for _, tool := range found.Tools {
			got = append(got, fmt.Sprint(tool.Client, " ", tool.Name, " ", m.brief(tool), " ", tool.Disabled))
		}
		want := []string{
			"Claude Code s npm:a true", "Claude Code p ~/.claude/plugins/cache/p true", "Claude Code p:s npm:a true", "Claude Desktop s npm:a false",
			"VS Code s npm:a false", "Codex s npm:a true", "OpenCode s npm:a false", "Zed s npm:a false", "Goose s npm:a false", "Goose t ! false",
			"Continue s npm:a false", "Cline s npm:a false", "Roo s npm:a true", "any client k ~/app/.agents/skills/a/k false",
		}
		if diff := cmp.Diff(want, got); diff != "" || found.Problems != nil {
			t.Errorf("%s: %v\n%s", system, found.Problems, diff)
		}
	}
}

func TestABrokenConfigIsNamedAndNotQuoted(t *testing.T) {
	for name, content := range map[string]string{
		"a.json": "{\n\"a\": hunter2}", "b.json": "{\n\"a\": \"C:\\hunter2\"}", "c.json": "\n" + strings.Repeat("[", 1e5), "d.json": "{\n\"mcpServers\": \"hunter2\"}",
		"a.toml": "[a]\nb = hunter2", "b.toml": "hunter2 = 1\nhunter2 = 2", "a.yaml": "a: 1\nb: hunter2: 3", "c.yaml": "a:\n\tb: hunter2\n    c: 1", "b.yaml": "hunter2: 1\nhunter2: 2",
	} {
		m := machineWith(t, map[string]string{name: content})
		problems := m.Read(filepath.Join(m.Home, name)).Problems
		if len(problems) != 1 || problems[0].Line != 2 || strings.Contains(problems[0].Error(), "hunter2") {
			t.Errorf("%s: %v", name, problems)
		}
	}
}

func TestAConfigIsNotCopiedWithItsFolder(t *testing.T) {
	const config = `{"mcpServers": {"a": {"command": "node a.js", "env": {"A_KEY": "made-up"}}}}`
	m := machineWith(t, map[string]string{"app/a.js": "", "app/.mcp.json": config, "app/own.json": config})
	for name, want := range map[string]string{".mcp.json": "~/app", "own.json": "~/app !"} {
		if got := m.brief(m.Read(filepath.Join(m.Project, name)).Tools[0]); got != want {
			t.Errorf("%s gives %s, want %s", name, got, want)
		}
	}
}

func TestSettingsAreKept(t *testing.T) {
	args := []string{"--port", "8080", "--read-only", "--tz=Europe/Paris", "/srv/notes", "--api-key", "plain", "postgres://me:p/w@db.test:5432/app"}
	env := map[string]string{"LOG_LEVEL": "debug", "AUTH_MODE": "oauth2", "DB_URL": "postgres://me:pw@db.test/app", "KEY": "plain", "REGION": "${REGION:-eu-west-1}"}
	gotArgs, gotEnv, names := withoutSecrets(args, env, new(resolver).expand)
	want := "[--port 8080 --read-only --tz=Europe/Paris /srv/notes --api-key ${API_KEY} postgres://user:${SERVICE_PASSWORD}@db.test:5432/app] " +
		"map[AUTH_MODE:oauth2 DB_URL:postgres://db.test/app LOG_LEVEL:debug REGION:eu-west-1] [API_KEY KEY SERVICE_PASSWORD]"
	if got := fmt.Sprint(gotArgs, gotEnv, names); got != want {
		t.Errorf("got %s", got)
	}
}

// check runs a property on the same cases every time.
func check(t *testing.T, property func(*rapid.T)) {
	cases := rapid.Custom(func(t *rapid.T) bool { property(t); return true })
	for seed := range 500 {
		cases.Example(seed)
	}
}

func TestNoSecretLeaves(t *testing.T) {
	m := machineWith(t, nil)
	byName := []string{
		"npx a --token §", "npx a --password=§", "npx a -p §", "npx --token § a", "npx a --header 'X-Own: §'", "env A_KEY=§ npx a §", "npx a ${A_KEY:-§}",
		"npx a db://me:§@h.test", "npx a 'Server=h;Pwd=§'", `npx a '{"key":"§"}'`, "docker run -e PASS=§ a", "docker run --secret § a",
		"npx mcp-remote https://§@h.test/mcp?k=§#§", "npx mcp-remote https://h.test/key/§", "uvx --from git+https://§@h.test/a b", "sh -c 'TOKEN=§ npx a'",
	}
	byShape := []string{"npx a §", "npx a --own=§", "npx a -x§", "env OWN=§ npx a", "npx a https://h.test/§/x", "npx mcp-remote https://h.test/§/sse", "npx a /x/§", "§"}
	check(t, func(r *rapid.T) {
		forms, shape := byName, `zq[a-z]{6,10}`
		if rapid.Bool().Draw(r, "random") {
			forms, shape = append(byShape, byName...), `zq[a-zA-Z]{2}\d[a-zA-Z0-9]{8,40}`
		}
		secret, form := rapid.StringMatching(shape).Draw(r, "secret"), rapid.SampledFrom(forms).Draw(r, "form")
		tool := m.entry(map[string]any{"command": strings.ReplaceAll(form, "§", secret), "headers": map[string]any{"X": secret}})
		if got := fmt.Sprint(tool); strings.Contains(strings.ToLower(got), strings.ToLower(secret)) {
			t.Fatalf("%s gives %s", form, got)
		}
	})
}

func TestHowJSONIsSavedDoesNotMatter(t *testing.T) {
	m := machineWith(t, map[string]string{"c.json": ""})
	check(t, func(r *rapid.T) {
		name := rapid.StringMatching(`a[a-z"\\/*é\x{a0}\[]{0,6}`).Draw(r, "name")
		quoted, _ := json.Marshal(name)
		var content string
		for _, token := range []string{"{", `"servers"`, ":", "{", string(quoted), ":", `{"command": "npx a",}`, ",", "}", "}", ""} {
			content += rapid.SampledFrom([]string{"", "\r\n", "\t", "\u00a0", `/* " */`, "/*/*/", "// \"\r"}).Draw(r, "gap") + token
		}
		data := []byte(rapid.SampledFrom([]string{"", "\ufeff"}).Draw(r, "mark") + content)
		if rapid.Bool().Draw(r, "wide") {
			data = nil
			for _, unit := range utf16.Encode([]rune("\ufeff" + content)) {
				data = append(data, byte(unit), byte(unit>>8))
			}
		}
		path := filepath.Join(m.Home, "c.json")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if found := m.Read(path); len(found.Tools) != 1 || found.Tools[0].Name != name || found.Tools[0].Target != "npm:a" {
			t.Fatalf("%q gives %v", content, found)
		}
	})
}

func FuzzConfig(f *testing.F) {
	f.Add(`{"mcpServers": {"a": {"command": "npx", "args": ["a"], "env": {"A": 1}},}} // c`)
	f.Add("[mcp_servers.a]\nurl = 'https://a.test/b'")
	f.Add("extensions:\n  a: &b {cmd: uvx, args: [a]}\n  1: *b")
	m := machineWith(f, nil)
	f.Fuzz(func(t *testing.T, content string) {
		for _, extension := range []string{".json", ".toml", ".yaml"} {
			top, problem := parse(extension, content)
			if problem != nil && problem.Line < 1 {
				t.Errorf("%v has no line", problem)
			}
			(&finder{Machine: m}).scope(origin{}, top, content)
		}
	})
}

func FuzzCommand(f *testing.F) {
	for command := range commands {
		f.Add(command)
	}
	m := machineWith(f, map[string]string{"app/package.json": `{"name": "app"}`})
	f.Fuzz(func(t *testing.T, command string) {
		if tool := m.entry(map[string]any{"command": command}); tool.Target == "" && tool.Reason == "" || tool.Target == m.Home {
			t.Errorf("%+v", tool)
		}
	})
}
