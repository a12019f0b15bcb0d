package launch

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"belljar/internal/vet/evidence"
	"belljar/internal/vet/source"
)

// TestMain fixes the seed of the property tests. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const dir = "/work"

// words is an attempt as one would type it, with NAME=PREFIX* for a canary.
func words(a Attempt) string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(a.Secrets)) {
		list = append(list, name+"="+a.Secrets[name]+"*")
	}
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		list = append(list, name+"="+a.Env[name])
	}
	if a.Modern {
		list = append(list, "(modern)")
	}
	return strings.Join(append(list, a.Args...), " ")
}

// complaints are what servers print as they exit, with the reason and the next attempt that follow.
var complaints = []struct{ name, output, reason, next string }{
	{"Node throws", `file:///app/node_modules/acme/index.js:9
  throw new Error("ACME_API_KEY environment variable is required");
  ^

Error: ACME_API_KEY environment variable is required
    at file:///app/node_modules/acme/index.js:9:9
    at ModuleJob.run (node:internal/modules/esm/module_job:271:25)

Node.js v22.1.0`, evidence.NeedsCredentials, "ACME_API_KEY=*"},
	{"a list in colour", "\x1b[31mMissing environment variables:\x1b[0m\n  - ACME_URL\n  - ACME_REGION\nSee the README, or\nDOCS_PAGE",
		evidence.NeedsArguments, "ACME_REGION=us-east-1 ACME_URL=https://service.example.com"},
	{"a demanded prefix", "Invalid ACME_API_KEY: it must start with 'ak_'", evidence.NeedsCredentials, "ACME_API_KEY=ak_*"},
	{"a banner is no demand", "Starting with default settings\nError: ACME_API_KEY is not set", evidence.NeedsCredentials, "ACME_API_KEY=*"},
	{"a usage line", "Usage: acme <allowed-directory> [more-directories...]", evidence.NeedsArguments, dir},
	{"a sentence", "Please provide a database URL as a command-line argument", evidence.NeedsArguments, "postgresql://localhost:5432/sample"},

	{"commander option", "error: required option '-k, --api-key <key>' not specified", evidence.NeedsCredentials, "API_KEY=* --api-key ${API_KEY}"},
	{"commander argument", "error: missing required argument 'vault'", evidence.NeedsArguments, dir},
	{"yargs options", "Options:\n  --help  Show help  [boolean]\n  --root  Where  [string] [required]\n  --port  Which  [number] [required]\n\nMissing required arguments: root, port",
		evidence.NeedsArguments, "--root /work --port 8080"},
	{"yargs command", "acme <command>\n\nCommands:\n  serve  Start the server\n\nNot enough non-option arguments: got 0, need at least 1",
		evidence.NeedsArguments, "serve"},

	{"KeyError", `Traceback (most recent call last):
  File "/app/venv/bin/acme", line 5, in <module>
    token = os.environ["ACME_TOKEN"]
            ~~~~~~~~~~^^^^^^^^^^^^^^
  File "<frozen os>", line 679, in __getitem__
KeyError: 'ACME_TOKEN'`, evidence.NeedsCredentials, "ACME_TOKEN=*"},
	{"argparse option", "usage: acme [-h] --root ROOT\nacme: error: the following arguments are required: --root", evidence.NeedsArguments, "--root /work"},
	{"argparse short option", "usage: acme [-h] -r ROOT\nacme: error: the following arguments are required: -r/--root", evidence.NeedsArguments, "--root /work"},
	{"argparse argument", "usage: acme [-h] --port PORT repo_path\nacme: error: the following arguments are required: --port, repo_path",
		evidence.NeedsArguments, "--port 8080 /work"},
	{"click option", "Usage: acme [OPTIONS]\nTry 'acme --help' for help.\n\nError: Missing option '--repository' / '-r'.", evidence.NeedsArguments, "--repository /work"},
	{"click argument", "Usage: acme [OPTIONS] ROOT\nTry 'acme --help' for help.\n\nError: Missing argument 'ROOT'.", evidence.NeedsArguments, dir},
	{"pydantic", `pydantic_core._pydantic_core.ValidationError: 2 validation errors for Settings
acme_api_key
  Field required [type=missing, input_value={}, input_type=dict]
acme_host
  Field required [type=missing, input_value={}, input_type=dict]`, evidence.NeedsCredentials, "ACME_API_KEY=* ACME_HOST=service.example.com"},

	{"a missing program", "Error: spawn docker ENOENT", evidence.MissingBinary, ""},
	{"a missing program in Python", "FileNotFoundError: [Errno 2] No such file or directory: 'kubectl'", evidence.MissingBinary, ""},
	{"a database", "Error: connect ECONNREFUSED 127.0.0.1:5432", evidence.NeedsNetwork, ""},
	{"the heap", "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory", evidence.ResourceLimit, ""},
	{"a token that is no credential", "SyntaxError: Invalid or unexpected token", evidence.Crashed, "(modern)"},
	{"a code that is no variable", "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'zod', no such file", evidence.Crashed, "(modern)"},
	{"silence", "", evidence.Crashed, "(modern)"},
}

func TestComplaints(t *testing.T) {
	for _, c := range complaints {
		s := Search{Commands: 1, Dir: dir}
		s.First()
		next, _ := s.Next(Failure{Output: c.output, Exited: true, Code: 1})
		if reason, detail := s.Verdict(); reason != c.reason || words(next) != c.next {
			t.Errorf("%s: got %s (%s), then %q; want %s, then %q", c.name, reason, detail, words(next), c.reason, c.next)
		}
	}
}

func TestDiagnose(t *testing.T) {
	for _, c := range []struct {
		Failure
		reason, detail string
	}{
		{Failure{Output: complaints[0].output, Exited: true}, evidence.NeedsCredentials, "Error: ACME_API_KEY environment variable is required"},
		{Failure{Output: "Loading\nTypeError: a is not a function\nBye", Exited: true}, evidence.Crashed, "TypeError: a is not a function"},
		{Failure{Output: "npm error code E404\nnpm error 404 Not Found", Exited: true}, evidence.Crashed, "npm error 404 Not Found"},
		{Failure{Output: "Warning: option --a is missing"}, evidence.Timeout, "ran on"},
		{Failure{Hosts: []string{"api.acme.test"}, Exited: true}, evidence.NeedsNetwork, "api.acme.test"},
		{Failure{Output: "ACME_TOKEN is required", OutOfMemory: true}, evidence.ResourceLimit, "memory"},
	} {
		if reason, detail := Diagnose(c.Failure); reason != c.reason || !strings.Contains(detail, c.detail) {
			t.Errorf("%+v: got %s, %q", c.Failure, reason, detail)
		}
	}
}

func TestWhatIsLearnedIsKept(t *testing.T) {
	s := Search{Commands: 1, Dir: dir, Examples: []source.Launch{{Args: []string{"--root", "/path/to/notes"}, Env: map[string]string{"ACME_MODE": "fast"}}}}
	a := s.First()
	for _, output := range []string{"ACME_TOKEN is required", "Usage: acme [options]", "Error: 401 Unauthorized"} {
		if next, ok := s.Next(Failure{Output: output, Exited: true}); ok {
			a = next
		}
	}
	if reason, _ := s.Verdict(); words(a) != "ACME_TOKEN=* ACME_MODE=fast --root /work" || reason != evidence.NeedsCredentials {
		t.Errorf("got %q, %s", words(a), reason)
	}
}

func TestSecretsInArgumentsNeverEnter(t *testing.T) {
	const secret = "Hunter"
	long := secret + strings.Repeat("aB", 15)
	for _, args := range [][]string{
		{"--api-key", secret},
		{"--apiKey=" + secret},
		{"--token", secret + "=="},
		{"ACME_PASSWORD=" + secret},
		{"-e", "ACME_TOKEN=" + secret},
		{"--env=ACME_TOKEN=" + secret},
		{"--header", "Authorization: Basic " + secret + "=="},
		{"--header=X-Api-Key: " + secret},
		{"postgresql://sam:" + secret + "@db.test/main"},
		{"postgresql://sam:" + secret + "#1%@db.test/main"},
		{"--url=https://api.test/?a=1&access_token=" + secret},
		{"jdbc:postgresql://db.test/main?user=sam&password=" + secret},
		{"--dsn", "host=db.test password=" + secret},
		{"--dsn", "Server=db.test;Pwd=" + secret + ";"},
		{"--config", `{"apiKey":"` + secret + `"}`},
		{"-t", "ak_1" + long},
		{"-t", "ghp_" + long},
		{"hf_" + long},
	} {
		s := Search{Commands: 2, Dir: dir, Given: args, Examples: []source.Launch{{Env: map[string]string{"A_B": "c"}}}}
		for a, more := s.First(), true; more; a, more = s.Next(Failure{Exited: true}) {
			if strings.Contains(words(a), secret) {
				t.Errorf("%q became %q", args, words(a))
				break
			}
		}
	}
}

func TestOtherArgumentsStandAsGiven(t *testing.T) {
	args := []string{"serve", "--max-tokens", "100", "--filter=a=b", "--url", "https://api.test/v1?a=1", "--verbose", "--sort-key", "name", "/work/a.txt", "--token", "--no-cache"}
	s := Search{Commands: 1, Dir: dir, Given: args}
	for a, more := s.First(), true; more; a, more = s.Next(Failure{Output: "--root is required; try --stdio", Exited: true}) {
		if !slices.Equal(a.Args, args) || !slices.Equal(a.Hosts(), []string{"api.test"}) {
			t.Errorf("got %q, with the hosts %q", a.Args, a.Hosts())
		}
	}
}

// checkSearch runs a search to its end, against a server that prints each output in turn.
func checkSearch(t rapid.TB, s Search, outputs ...string) {
	var seen []Attempt
	for a, more := s.First(), true; more; a, more = s.Next(Failure{Output: outputs[len(seen)%len(outputs)], Exited: len(seen)%3 > 0}) {
		if slices.ContainsFunc(seen, a.equal) || len(seen) == maxAttempts || a.Command >= s.Commands {
			t.Fatalf("attempt %d is %+v", len(seen), a)
		}
		if slices.ContainsFunc(slices.Collect(maps.Keys(a.Env)), IsSystemVariable) {
			t.Fatalf("it sets %v", a.Env)
		}
		seen = append(seen, a)
	}
	if reason, detail := s.Verdict(); progress(reason) < 0 || !utf8.ValidString(detail) || utf8.RuneCountInString(detail) > 400 {
		t.Fatalf("the verdict is %q, %q", reason, detail)
	}
}

func TestEverySearchEnds(t *testing.T) {
	lines := []string{"LD_PRELOAD and NODE_OPTIONS are required", "--transport", "--stdio"}
	for _, c := range complaints {
		lines = append(lines, strings.Split(c.output, "\n")...)
	}
	output := rapid.Map(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(lines), rapid.String()), 0, 6), func(l []string) string { return strings.Join(l, "\n") })
	args := rapid.SliceOfN(rapid.StringMatching(`(--)?(token|a|<a>|http://|/)?[=:@ ]?\w{0,2}`), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		checkSearch(t, Search{
			Commands: rapid.IntRange(1, 4).Draw(t, "commands"), Dir: dir, Given: args.Draw(t, "given"),
			Examples: []source.Launch{{Args: args.Draw(t, "example"), Env: map[string]string{"PATH": "/a"}}},
		}, rapid.SliceOfN(output, 1, 4).Draw(t, "outputs")...)
	})
}

func FuzzOutput(f *testing.F) {
	for _, c := range complaints {
		f.Add(c.output)
	}
	f.Fuzz(func(t *testing.T, output string) { checkSearch(t, Search{Commands: 2, Dir: dir}, output) })
}

func FuzzArguments(f *testing.F) {
	f.Add("--token\na=\nhttps://a:b@c.test/?key=d\nAuthorization: e\n<your-key>\n~/a.json")
	f.Fuzz(func(t *testing.T, lines string) {
		checkSearch(t, Search{Commands: 1, Dir: dir, Given: strings.Split(lines, "\n")}, "")
	})
}
