package source

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// launchesIn writes each launch as "NAME=value|arg|arg".
func launchesIn(readme string, listing object) []string {
	d := draft{Package: Package{
		Ecosystem: "npm", Name: "@acme/notes", Readme: readme,
		Entries: []Entry{{Name: "notes-mcp"}}, Imports: []string{"acme_notes"},
	}}
	var lines []string
	for _, l := range findLaunches(d, listing) {
		var parts []string
		for _, name := range slices.Sorted(maps.Keys(l.Env)) {
			parts = append(parts, name+"="+l.Env[name])
		}
		lines = append(lines, strings.Join(append(parts, l.Args...), "|"))
	}
	return lines
}

func fenced(code string) string { return "```\n" + code + "\n```\n" }

var codeExamples = map[string][]string{
	`{"mcpServers": {"n": {"command": "npx", "args": ["-y", "@acme/notes@latest", "/My Files"], "env": {"K": "${input:k}", "N": 1}}}}`: {"K=${input:k}|N=1|/My Files"},

	"\"n\": { // ours\n\"command\": \"cmd\"\n\"args\": [\"/c\", \"npx\", \"@acme/notes\", \"C:\\Users\", ...,], ... }": {`C:\Users`},

	`"args": ["-y", "@acme/notes", "a"]`:                                                {"a"},
	`"env": {"K": "v", "not a name": "v"}`:                                              {"K=v"},
	`{"command": ["bunx", "@acme/notes", "a"], "environment": {"K": "v"}}`:              {"K=v|a"},
	`{"command": {"path": "C:\\Program Files\\node.exe", "args": ["x/index.js", "a"]}}`: {"a"},
	`{"command": "npx -y @acme/notes a"}`:                                               {"a"},
	`code --add-mcp '{"command":"npx","args":["@acme/notes","a"]}'`:                     {"a"},
	"[mcp_servers.n]\ncommand = 'uvx'\nargs = ['notes-mcp', 'a']\nenv.K = 'v'":          {"K=v|a"},
	"$ K=v npx -p @acme/notes notes-mcp --key <your key> \\\n $HOME > log # no":         {"K=v|--key|<your key>|$HOME"},
	"uvx --from 'acme-notes[all]==1' notes-mcp a [options]":                             {"a"},
	"cd x && python3.12 -m acme_notes --url=a?b&c 2>&1":                                 {"--url=a?b&c"},
	"claude mcp add -s user n -e K=v -- npx @acme/notes a":                              {"K=v|a"},
	`client mcp add n "npx @acme/notes a" --env K=v`:                                    {"K=v|a"},

	"npx @acme/notes --transport http\ndocker run -i -e K=v -v a:b mcp/notes b\nnotes-mcp a\nnotes-mcp a": {"a", "K=v|b", "--transport|http"},

	"npm install @acme/notes\nnpx @acme/notes init\nnpx other @acme/notes\nnpx @other/notes-mcp\ndocker run postgres":    nil,
	`{"a": {"command": "npx", "args": ["other"], "env": {"K": "v"}}, "b": {"url": "https://a.test", "env": {"K": "v"}}}`: nil,
}

func TestReadmeExamples(t *testing.T) {
	for code, want := range codeExamples {
		t.Run(code, func(t *testing.T) { equal(t, want, launchesIn(fenced(code), nil)) })
	}
}

func TestWhereCodeIsFound(t *testing.T) {
	readme := "Run `npx @acme/notes a`, as `notes-mcp` says.\nnotes-mcp is fine\n\n    notes-mcp b\n\n> ~~~sh\n> notes-mcp c\n> ~~~\n1. ```\n   notes-mcp d"
	equal(t, []string{"a", "b", "c", "d"}, launchesIn(readme, nil))
}

func TestListingComesFirst(t *testing.T) {
	listing, err := parseJSON("", `{"packages": [
		{"registryType": "oci", "packageArguments": [{"value": "no"}]},
		{"registry_name": "npm", "transport": {"type": "sse"}, "package_arguments": [{"value": "web"}]},
		{"registryType": "npm", "packageArguments": [
			{"type": "positional", "valueHint": "dir", "isRequired": true},
			{"type": "named", "name": "mode", "isRequired": true, "choices": ["ro"]},
			{"type": "named", "name": "--optional"}],
		 "environmentVariables": [{"name": "K", "isRequired": true}, {"name": "OPTIONAL"}]}]}`)
	must(t, err)
	equal(t, []string{"K=<K>|<dir>|--mode|ro", "a", "web"}, launchesIn(fenced("notes-mcp a"), listing))
}

func TestFragmentsIncludeJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOf(rapid.StringN(4, 20, -1)).Draw(t, "args")
		text, err := json.MarshalIndent(map[string]any{"a": map[string]any{"args": args}}, "", " ")
		must(t, err)
		equal(t, args, parseFragment(`"top": `+string(text)).at("top", "a").texts("args"))
	})
}

func TestQuotedWordsSurviveSplitting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching(`[^'\n]{0,10}`), 1, 6).Draw(t, "words")
		equal(t, [][]string{words}, splitCommands("'"+strings.Join(words, "' '")+"'"))
	})
}

func FuzzReadme(f *testing.F) {
	for code := range codeExamples {
		f.Add(fenced(code))
	}
	f.Fuzz(func(t *testing.T, readme string) {
		launches := launchesIn(readme, nil)
		if len(launches) > maxLaunches || strings.Contains(strings.Join(launches, ""), "\x00") {
			t.Fatalf("cannot be passed to a program: %q", launches)
		}
	})
}
