package source

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseEgress(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "",
		"# nothing\n---\negress:\n":              "",
		"version: '1'\negress: a.test, b.test":   "a.test b.test",
		"egress: [*.a.test,*.b.test, A.test]":    "a.test b.test",
		"egress:\n\t- a.test:443 # why\n\t-\n":   "a.test",
		"egress: https://u:p@a.test/x?y=@b.test": "a.test",
		"egress: [bücher.test, a_b.c.test]":      "xn--bcher-kva.test a_b.c.test",
		"egress: me.github.io":                   "me.github.io",
	} {
		got, err := parseEgress(text)
		must(t, err)
		equal(t, want, strings.Join(got, " "))
	}
}

func TestEgressErrors(t *testing.T) {
	for text, want := range map[string]string{
		"future: 1\nversion: 2":             "2: version 2 is newer",
		"version: one":                      `1: "one" is not a version`,
		"version: 1\negres: []":             `2: the key "egres" is unknown`,
		"egress: a.test\negress: b.test":    "2: `egress` is given twice",
		"egress: a.test\n---\negress: b":    "2: a second document",
		"- a.test":                          "1: this should be keys",
		"egress:\n- a.test\n- *":            `3: "*" would declare every host`,
		"egress:\n- '*.com'":                `2: "com" is a public suffix`,
		"egress: [co.uk]":                   "public suffix",
		"egress: [github.io]":               "public suffix",
		"egress: 192.0.2.1":                 "is an address",
		"egress: a.*.test":                  "not a host name",
		"egress: me@a.test":                 "not a host name",
		"egress: https://u:secret@a..test/": `"a..test" is not a host name`,
		"egress:\n- host: a.test":           "2: `egress` takes host names",
		"egress:\n- *a":                     "2: this is not valid YAML",
		"```yaml\negress: a.test\n```":      "1: this is a Markdown fence",
	} {
		_, err := parseEgress(text)
		wantError(t, err, want)
	}
}

func TestAliasBombIsNotExpanded(t *testing.T) {
	text := "egress:\n- &a0 a.test\n"
	for i := range 60 {
		text += fmt.Sprintf("- &a%d [*a%d, *a%[2]d]\n", i+1, i)
	}
	_, err := parseEgress(text)
	wantError(t, err, "3: `egress` takes host names")
}

func TestSpellingsOfAHostAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		host := rapid.StringMatching(`([a-z][a-z0-9]{0,6}\.){1,3}test`).Draw(t, "host")
		spelled := rapid.SampledFrom([]string{"", "*.", ".", "https://", "wss://*."}).Draw(t, "before") +
			rapid.SampledFrom([]string{host, strings.ToUpper(host), host + "."}).Draw(t, "name") +
			rapid.SampledFrom([]string{"", ":443", "/", ":8443/v1/*"}).Draw(t, "after")
		layout := rapid.SampledFrom([]string{"egress: %s", "egress: [%s]", "egress:\n  - '%s' # why"}).Draw(t, "layout")
		got, err := parseEgress(fmt.Sprintf(layout, spelled))
		must(t, err)
		equal(t, []string{host}, got)
	})
}

func FuzzParseEgress(f *testing.F) {
	f.Add("version: 1\negress: [*.a.test, 'https://B.test:1/']")
	f.Fuzz(func(t *testing.T, text string) {
		hosts, _ := parseEgress(text)
		for _, host := range hosts {
			if !hostLabels().MatchString(host) || !strings.Contains(host, ".") {
				t.Fatalf("%q is no host name", host)
			}
		}
	})
}
