package source

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func variablesIn(code string) string {
	s := &scan{names: map[string]bool{}}
	findVariables([]byte(code), s.add)
	return strings.Join(s.variables(), " ")
}

var directReads = []string{
	"process.env.%s", "process.env?.%s ?? 1", "process.env['%s']", "process.env[`%s`] === 1", `process["env"].%s`,
	"env.%s", `Deno.env.get("%s")`, `requireEnv("%s")`, `"%s" in process.env`, "const { %s = {} } = process.env",
	`os.environ["%s"]`, `environ.get("%s", "x")`, "os.getenv(\n    '%s'\n)", `"%s" not in os.environ`, `option(envvar="%s")`,
}

func TestDirectReadsAreFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[A-Z]{2,6}(_[A-Z0-9]{1,5})?`).Draw(t, "name")
		read := fmt.Sprintf(rapid.SampledFrom(directReads).Draw(t, "form"), name)
		equal(t, name, variablesIn("let a=1;"+read+";f(a)"))
	})
}

func TestFindVariables(t *testing.T) {
	for code, want := range map[string]string{
		"const { A_KEY: key, // why\n B_KEY }: NodeJS.ProcessEnv = process.env;":                                               "A_KEY B_KEY",
		"import_process2.default.env.http_proxy":                                                                               "http_proxy",
		`const KEY = "A_NAME"; process.env[KEY]`:                                                                               "A_NAME",
		`function A(e){return process.env[e]}A("A_HOST");B("NOT_THIS")`:                                                        "A_HOST",
		`const r=e=>process.env[e];r("A_HOST")`:                                                                                "A_HOST",
		`for (const k of ["A_TOKEN", "GET"]) use(process.env[k])`:                                                              "A_TOKEN",
		"z.object({ A_URL: z.string() }).parse(process.env)":                                                                   "A_URL",
		"class S(BaseSettings):\n    model_config = C(env_prefix='a_')\n    key: str\n    b: str = F(alias='B_KEY')\nx: int\n": "A_KEY B_KEY",

		`process.env.hasOwnProperty(x); process.env.SET = 1; os.environ["SET"] = "1"; os.environ.copy()`: "",
		`env.render; envelope.body; inventory("apples"); throw Error("BAD_TOKEN")`:                       "",
	} {
		if got := variablesIn(code); got != want {
			t.Errorf("got %q, want %q, in %s", got, want, code)
		}
	}
}

func TestScriptsWithoutAnExtensionAndEntriesAreScanned(t *testing.T) {
	equal(t, []string{"IN_ENTRY", "IN_SCRIPT"}, files{
		"package.json":  `{"name": "a", "bin": "examples/a.js"}`,
		"examples/a.js": "process.env.IN_ENTRY", "examples/b.js": "process.env.IN_EXAMPLE",
		"bin/tool": "#!/usr/bin/node\nprocess.env.IN_SCRIPT", "LICENSE": "process.env.IN_PROSE",
	}.describe(t).Variables)
}

func FuzzFindVariables(f *testing.F) {
	for _, read := range directReads {
		f.Add(fmt.Sprintf(read, "A_KEY"))
	}
	f.Fuzz(func(t *testing.T, code string) {
		if names := variablesIn(code); strings.ContainsAny(names, "=\x00\n") {
			t.Fatalf("%q cannot be set", names)
		}
	})
}
