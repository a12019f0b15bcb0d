package registry

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestNPMPick(t *testing.T) {
	p := must(parsePackument(strings.NewReader(`{
		"dist-tags": {"latest": "2.1.0", "next": "4.0.0-beta.1", "1.x": "3.0.0"},
		"versions": {
			"1.0.0": {"deprecated": false}, "1.2.0": {"engines": ["node"]}, "1.3.0": {"deprecated": "no"},
			"2.0.0": {}, "2.1.0": {"engines": {"node": ">=20"}}, "2.2.0": {"engines": {"node": ">=20"}},
			"3.0.0": {"engines": {"node": ">=22"}}, "4.0.0-beta.1": {}
		}}`), "a", testBase()))
	for _, test := range []struct{ spec, node, want string }{
		{"", "", "2.1.0"},
		{"^2", "", "2.1.0"},
		{">2.1.0", "", "3.0.0"},
		{">2.1.0", "v20.1.0", "2.2.0"},
		{"", "18.0.0", "2.0.0"},
		{"latest", "18.0.0", "2.1.0"},
		{"next", "", "4.0.0-beta.1"},
		{"^4.0.0-0", "", "4.0.0-beta.1"},
		{"1.x", "", "1.2.0"},
		{"v1.3.0", "", "1.3.0"},
		{"~1.3", "", "1.3.0"},
		{"^4", "", ""},
		{"3.0.0 || >=1.1 <2", "20.0.0", "1.2.0"},
		{"nightly", "", ""},
	} {
		got := ""
		if m := p.pick(test.spec, engines{node: test.node}); m != nil {
			got = string(m.Version)
		}
		equal(t, test.spec+" on "+test.node, got, test.want)
	}
}

func TestNPMRelease(t *testing.T) {
	f := newFake(t)
	f.publish("@s/a", `"deprecated":"use b"`)
	r := must(f.client(t).Resolve(t.Context(), NPM, "@s/a", "", Python{}))
	equal(t, "release", []string{r.String(), r.Filename, r.Integrity, r.Deprecated, r.Published.Format(time.DateOnly)},
		[]string{"npm:@s/a@1.0.0", "a-1.0.0.tgz", sri("@s/a"), "use b", "2024-05-06"})
}

func TestNPMNotFound(t *testing.T) {
	f := newFake(t)
	f.publish("a")
	f.serve("/gone", "", `{"name":"gone","time":{"unpublished":{"time":"2020-01-01T00:00:00Z"}}}`)
	for name, says := range map[string]string{"a": `matches "2"`, "gone": "unpublished", "b": "Check the spelling"} {
		_, err := f.client(t).Resolve(t.Context(), NPM, name, "2", Python{})
		equal(t, name, errors.Is(err, ErrNotFound), true)
		errorSays(t, err, says)
	}
	_, err := fetch(t, f.client(t), NPM, "../a")
	errorSays(t, err, "not a valid npm package name")
}
