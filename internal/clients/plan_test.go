package clients

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const self = "/opt/bj"

func noVariables(string) string { return "" }

func TestGuardTranslatesOnlyWhatIsExact(t *testing.T) {
	m := machineWith(t, map[string]string{
		"app/package.json": `{"name": "app", "bin": {"app": "./main.js"}}`, "app/main.js": "", "app/lib/other.js": "", "data/x": "",
	})
	m.Self = self
	// What starts with "!" is a part of the reason for leaving it alone.
	for command, want := range map[string]string{
		`npx -y @acme/a@1 --dir ${input:dir}`:             "npm:@acme/a@1 -- --dir ${input:dir}",
		`npx -y a@${VERSION:-2}`:                          "npm:a@${VERSION:-2}",
		`npx -p @acme/a@1 a`:                              "npm:@acme/a@1",
		`npx -p a a-cli serve`:                            "npm:a --bin a-cli -- serve",
		`uvx --from a==1 b`:                               "pypi:a@1 --bin b",
		`env LEVEL=3 uvx a`:                               "pypi:a --env LEVEL",
		`sh -c "npx a b"`:                                 "npm:a -- b",
		`node main.js`:                                    "HOME/app",
		`node ${workspaceFolder}/lib/other.js x`:          "${workspaceFolder} --bin lib/other.js -- x",
		`uv --directory ${userHome}/app run serve`:        "${userHome}/app --bin serve",
		`docker run -i --rm -e KEY -e A=b img x`:          "oci:img --env A --env KEY -- x",
		`docker run -v HOME/data:HOME/data img HOME/data`: "oci:img -- HOME/data",
		`docker run -v HOME/data:/in img /in`:             "!another path",
		`docker run -v HOME/data:HOME/data:ro img`:        "!read-only",
		`docker run -v HOME/data:HOME/data img`:           "!none of the server's arguments",
		`docker run img HOME/data`:                        "!not mounted",
		`docker run --network host img`:                   "!--network",
		`npx mcp-remote https://a.test/mcp`:               "!remote",
		`npx supergateway --stdio "npx a"`:                "!bridge",
		`node --env-file .env main.js`:                    "!--env-file",
		`npm run other`:                                   "!script",
		`uvx a[all]`:                                      "!extras",
		`uvx --with b a`:                                  "!further packages",
		`python -m some_module`:                           "!guess",
		`sh -c "npx a $X"`:                                "!shell",
		`env BELLJAR_HOME=x npx a`:                        "!belljar itself",
		`uv --directory HOME/app/lib run serve ./x`:       "!relative path",
		`/opt/bj guard npm:a`:                             "!already",
	} {
		tool := m.entry(map[string]any{"command": strings.ReplaceAll(command, "HOME/", m.Home+"/")})
		p, reason := tool.Guard("", noVariables)
		if part, isReason := strings.CutPrefix(want, "!"); isReason || reason != "" {
			if !isReason || !strings.Contains(reason, part) {
				t.Errorf("%s: got the reason %q, want %s", command, reason, want)
			}
			continue
		}
		words := stringsOf(p.Changes[1].After)
		if got := strings.ReplaceAll(strings.Join(words[1:], " "), m.Home, "HOME"); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
		guarded := m.entry(map[string]any{"command": self, "args": plainTree(words)})
		if !guarded.Guarded || guarded.Program != tool.entry.bin || m.brief(guarded) != m.brief(tool) {
			t.Errorf("%s: under guard it is %s, not %s", command, m.brief(guarded), m.brief(tool))
		}
	}
}

func TestATrialIsAsTheClientWouldStartIt(t *testing.T) {
	m := machineWith(t, map[string]string{"app/sub/x": "", "app/.mcp.json": `{"mcpServers": {
		"a": {"command": "npx", "args": ["a", "${workspaceFolder}/x", "${input:who}", "5$each"], "cwd": "sub", "env": {"TOKEN": "${env:MINE}", "N": 2}},
		"b": {"command": "npx b", "env": {"PATH": "./bin"}}}}`})
	tools := m.Find().Tools
	p, _ := tools[0].Guard("/state", func(name string) string { return map[string]string{"MINE": "real"}[name] })
	want := [][]string{
		{"guard", "npm:a", "--env", "N", "--env", "TOKEN", "--", m.Project + "/x", "placeholder", "5$each"},
		{"BELLJAR_HOME=/state", "N=2", "TOKEN=real"}, {m.Project + "/sub"},
	}
	if diff := cmp.Diff(want, [][]string{p.Args, p.Env, {p.Dir}}); diff != "" || p.Warning == "" {
		t.Errorf("warning %q, and:\n%s", p.Warning, diff)
	}
	if _, reason := tools[1].Guard("", noVariables); !strings.Contains(reason, "PATH") {
		t.Errorf("a project chose belljar's programs: %q", reason)
	}
}

func TestADiffShowsNoSecret(t *testing.T) {
	m := machineWith(t, map[string]string{"app/x": ""})
	for _, command := range []string{
		"npx a --token s3cr", "npx a --token=s3cr", "npx a -p s3cr", "npx a Zq9s3crXk2", "npx a db://u:s3cr@h.test/x",
		"npx a https://h.test/?q=s3cr", "env X=s3cr npx a", `sh -c "X=s3cr npx a --password s3cr"`, "docker run -e X=s3cr img",
		"docker run --env=X=s3cr img", "npx a ${API_KEY:-s3cr}", `npx a --header "Authorization: Bearer s3cr"`,
		"npx git+https://u:s3cr@h.test/a.git", "npx a ${workspaceFolder} -k s3cr",
	} {
		p, reason := m.entry(map[string]any{"command": command}).Guard("", noVariables)
		if diff := strings.Join(p.Diff, "\n"); reason != "" || strings.Contains(diff, "s3cr") || !strings.Contains(diff, " guard ") {
			t.Errorf("%s: %s%s", command, diff, reason)
		}
	}
}
