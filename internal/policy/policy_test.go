package policy

import (
	"flag"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"belljar/internal/egress"
	"belljar/internal/text"
	"belljar/report"
)

// TestMain fixes the seed of the property tests. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func differs(want, got *Policy, more ...cmp.Option) string {
	return cmp.Diff(want, got, append(more, cmpopts.EquateEmpty(), cmpopts.EquateComparable(netip.Prefix{}), cmpopts.IgnoreFields(Policy{}, "Verdict", "Unallowed"))...)
}

func host(rule string) Host {
	r, err := egress.ParseRule(rule)
	if err != nil {
		panic(err)
	}
	return Host{Rule: r}
}

// hostile draws text that means something to YAML or to a terminal.
func hostile() *rapid.Generator[string] {
	piece := rapid.OneOf(rapid.String(), rapid.StringMatching(`[ -~]{0,3}`), rapid.SampledFrom([]string{
		"\n", "\r", "\t", "\nhosts: ['*']\n", "\n  - evil.test", " #", ": ", "- ", "? ", "null", "~", "<<", "*.", "&a", "!!binary ", "---", "1.10", "true",
		"\x1b[2J", "\u2028", "\u0085", "\u00a0", "\ufeff", "\ue000.", "\xff", "\x00", "\\", "\"", "\n```", strings.Repeat("n", 990),
	}))
	return rapid.Map(rapid.SliceOfN(piece, 0, 3), func(pieces []string) string { return strings.Join(pieces, "") })
}

func few[T any](t *rapid.T, draw func(*rapid.T) T) []T {
	return rapid.SliceOfN(rapid.Custom(draw), 0, 3).Draw(t, "list")
}

func anyPolicy(t *rapid.T) *Policy {
	word := func(t *rapid.T) string { return hostile().Draw(t, "word") }
	note := func(t *rapid.T) string { return strings.TrimSpace(text.Line(word(t))) }
	yes := func(t *rapid.T) bool { return rapid.Bool().Draw(t, "yes") }
	name := func(t *rapid.T) string { return rapid.StringMatching(`[A-C_#:\[]{1,2}`).Draw(t, "name") }
	place := func(t *rapid.T) string { return "/" + strings.ReplaceAll(word(t), "\x00", "") }
	rule := func(t *rapid.T) Host {
		h := host(rapid.StringMatching(`(GET |GET,POST )?((\*\.)?[ab]\.test|192\.0\.2\.1|\[2001:db8::1\]|\*)(:443|:22,80)?`).Draw(t, "rule"))
		h.Private, h.Note = yes(t) && h.Host[0] != '*', note(t)
		return h
	}
	p := &Policy{
		Target: word(t), Release: word(t), Digest: word(t), Verdict: word(t), Instructions: word(t),
		Command: few(t, word), Arguments: few(t, word), Variables: few(t, name), Keep: few(t, place), Hosts: few(t, rule),
		Unallowed: few(t, func(t *rapid.T) Host { return Host{egress.Rule{Host: word(t)}, word(t)} }),
		Folders:   few(t, func(t *rapid.T) Folder { return Folder{place(t), yes(t)} }),
		Admit: few(t, func(t *rapid.T) netip.Prefix {
			return netip.MustParsePrefix(rapid.SampledFrom([]string{"10.0.0.0/8", "fd00::/8", "::1/128"}).Draw(t, "range"))
		}),
		Proxy:    rapid.SampledFrom([]string{"", "socks5://me:p%23w@proxy.test:1080"}).Draw(t, "proxy"),
		Memory:   rapid.SampledFrom([]int64{0, 2 << 30, 256 << 20, 100_000_001}).Draw(t, "memory"),
		Sampling: yes(t), Elicitation: yes(t), Roots: yes(t),
		Tools:   rapid.MapOfN(hostile(), hostile(), 0, 3).Draw(t, "tools"),
		Prompts: rapid.MapOfN(hostile(), hostile(), 0, 2).Draw(t, "prompts"),
		Lock: few(t, func(t *rapid.T) report.Dependency {
			return report.Dependency{Name: word(t), Version: word(t), Integrity: word(t)}
		}),
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(few(t, name)))) {
		c := Credential{Name: name, Hosts: few(t, func(t *rapid.T) string { return strings.Replace(rule(t).Host+".test", "*.test", "*.c.test", 1) }), Exposed: yes(t), Note: note(t)}
		if c.Hosts = slices.DeleteFunc(c.Hosts, func(h string) bool { return strings.Contains(h, ":") }); yes(t) {
			c.File = "~" + place(t)
		}
		p.Credentials = append(p.Credentials, c)
	}
	return p
}

func TestWhatIsPrintedReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := anyPolicy(t)
		printed := p.Format()
		got, err := Parse(printed)
		if err != nil {
			t.Fatalf("%v in\n%s", err, printed)
		}
		if diff := differs(p, got); diff != "" {
			t.Fatalf("%s in\n%s", diff, printed)
		}
		if strings.ContainsFunc(string(printed), func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Fatalf("a terminal would act on %q", printed)
		}
	})
}

func TestHostileNotesAndNamesAddNoRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		note := hostile().Draw(t, "note")
		p := Policy{Hosts: []Host{{egress.Rule{Host: "a.test"}, note}}, Credentials: []Credential{{Name: "A", Note: note}}}
		got, err := Parse(p.Format())
		if err != nil || !same(&p, got) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
	for _, name := range []string{"GET a.test", "a.test\n  - b.test", "a.test, b.test"} {
		if got, err := Parse((&Policy{Hosts: []Host{{Rule: egress.Rule{Host: name}}}}).Format()); err == nil {
			t.Errorf("%q was read as %v", name, got.Hosts)
		}
	}
}

func TestUnallowedHostsAreReadyToUncomment(t *testing.T) {
	for _, hosts := range [][]Host{nil, {host("a.test")}} {
		p := Policy{Hosts: hosts, Unallowed: []Host{{host("*.b.test:8443").Rule, "undeclared"}}}
		got, err := Parse([]byte(strings.Replace(string(p.Format()), "# - ", "- ", 1)))
		if err != nil || differs(&Policy{Hosts: append(hosts, p.Unallowed...)}, got) != "" {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestFormsThatPeopleWrite(t *testing.T) {
	for content, want := range map[string]Policy{
		"version: 1": {},
		"release: 1.10\nroots: Yes\nmemory: 2 GB": {Release: "1.10", Roots: true, Memory: 2 << 30},
		"hosts: A.test": {Hosts: []Host{host("a.test")}},
		"hosts:\r\n\t- *.a.test # *.all\r\n\t-\r\n":     {Hosts: []Host{{host("*.a.test").Rule, "*.all"}}},
		`{"hosts": ["https://a.test/"], "tools": []}`:   {Hosts: []Host{host("a.test:443")}},
		"hosts:\n- host: a.test\n  methods: get, head":  {Hosts: []Host{host("GET,HEAD a.test")}},
		"hosts: [{host: 'localhost:22', private: yes}]": {Hosts: []Host{{Rule: egress.Rule{Host: egress.HostLoopback, Ports: []int{22}, Private: true}}}},
		"folders:\n- ~\n- path: /a b\n  write: true":    {Folders: []Folder{{"~", false}, {"/a b", true}}},
		"admit: [10.1.2.3]":                             {Admit: []netip.Prefix{netip.MustParsePrefix("10.1.2.3/32")}},
		"credentials:\n A: a.test\n B:\n C: [*.c.test]": {Credentials: []Credential{{Name: "A", Hosts: []string{"a.test"}}, {Name: "B"}, {Name: "C", Hosts: []string{"*.c.test"}}}},
	} {
		if got, err := Parse([]byte(content)); err != nil || differs(&want, got) != "" {
			t.Errorf("%q: got %+v, %v", content, got, err)
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for content, want := range map[string]string{
		"# nothing":                                  "1: the file is empty",
		"version: 2\nnews: 1":                        "1: version 2 is newer",
		"version: 1\nhost: [a.test]":                 "2: the key \"host\" is unknown; did you mean `hosts`?",
		"roots: true\nroots: false":                  "2: `roots` is given twice",
		"roots: maybe":                               "1: \"maybe\" is neither true nor false",
		"hosts:\n- a.test\n- a.test/path":            "3: rule \"a.test/path\"",
		"hosts: [GET,POST a.test]":                   "1: GET is a method",
		"hosts:\n- a.test: 443":                      "2: a rule has no space after its colon",
		"hosts:\n- {host: a.test, method: GET}":      "did you mean `methods`?",
		"hosts:\n- {host: a.test, methods: []}":      "2: `methods` is empty",
		"hosts:\n- {host: a.test, ports: [70000]}":   "from 1 to 65535",
		"hosts:\n- {host: '*.test', private: true}":  "only one exact host",
		"hosts: &a [a.test]\nvariables: [*a]":        "2: write one variable's name",
		"# a\u2028hosts: ['*']":                      "1: this line has the invisible line break U+2028",
		"credentials:\n  A: hunter2":                 "2: a policy holds no secret's value",
		"credentials:\n  A: ['*']":                   "2: a credential's hosts are names alone",
		"credentials:\n  A: [hunter2/x]":             "2: a credential's hosts are names alone",
		"credentials:\n  A:\n  A:":                   "3: \"A\" is on line 2 too",
		"credentials:\n- A":                          "2: `credentials` takes a line for each name",
		"credentials:\n  A: {file: key}":             "2: \"key\" is not a whole path",
		"variables: [A=hunter2]":                     "with no $ and no value",
		"folders: [/a:rw]":                           "write: true",
		"admit: [10.0.0.0/33]":                       "not a range",
		"proxy: ftp://me:hunter2@proxy.test":         "1: write the proxy as",
		"memory: 5":                                  "1: \"5\" is not a size",
		"command: node a.js":                         "takes a list of words",
		"lock: [[a, 1]]":                             "[NAME, VERSION, DIGEST]",
		"version: 1" + strings.Repeat(" ", maxBytes): "4 MiB at most",
	} {
		if _, err := Parse([]byte(content)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80q: got %v", content, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("version: 1\nhosts:\n  - *.a.test # b\n  -\n    host: c.test\ncredentials: {A: [a.test]}\ntools:\n  ? a\n  : b\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Parse(data)
		if err != nil {
			return
		}
		if again, err := Parse(p.Format()); err != nil || !same(p, again) {
			t.Fatalf("it reads back as %v, %v", again, err)
		}
		p.Hosts, p.Tools, p.Roots = append(p.Hosts, host("new.test")), map[string]string{"new": "1"}, true
		if edited, err := rewrite(data, p); err == nil {
			if again, err := Parse(edited); err != nil || !same(p, again) {
				t.Fatalf("edited, it reads as %v, %v", again, err)
			}
		}
	})
}
