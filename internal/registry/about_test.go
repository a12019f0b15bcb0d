package registry

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestAboutNPM(t *testing.T) {
	commit := strings.Repeat("ab", 20)
	f := newFake(t)
	f.serve("/a", "application/json", `{"time":{"1.0.0":"2020-01-01T00:00:00Z","2.0.0":"2021-01-01T00:00:00Z","3.0.0":"2022-01-01T00:00:00Z","modified":"2023-01-01T00:00:00Z"},
		"versions":{"1.0.0":{"gitHead":"not a commit","dist":{"attestations":null}},"2.0.0":{"gitHead":"`+commit+`","dist":{"attestations":{"url":"x"}}}}}`)
	f.serve("/signed", "application/json", `{"versions":{"1.0.0":{"gitHead":7,"dist":{"signatures":[{"sig":"x"}]}}}}`)
	f.publish("mirrored")
	last := time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC)
	dir := t.TempDir()
	for range 2 { // The second client reads the first one's cache.
		c := newClient(t, dir, "npm_config_registry="+f.URL)
		for spec, want := range map[string]About{
			"a 1.0.0":        {ProvenanceKnown: true, LastRelease: last},
			"a 2.0.0":        {Provenance: true, ProvenanceKnown: true, Commit: commit, LastRelease: last},
			"signed 1.0.0":   {ProvenanceKnown: true},
			"mirrored 1.0.0": {LastRelease: time.Date(2024, 5, 6, 7, 8, 9, 0, time.UTC)},
		} {
			name, version, _ := strings.Cut(spec, " ")
			equal(t, spec, must(c.About(t.Context(), must(c.Resolve(t.Context(), NPM, name, version, Python{})))), want)
		}
		equal(t, "requests", len(f.asked("/")), 3)
	}

	c := f.client(t)
	if _, err := c.About(t.Context(), Release{Ecosystem: NPM, Name: "a", Version: "9.0.0"}); !errors.Is(err, ErrNotFound) {
		t.Errorf("a missing version gave %v", err)
	}
	if shown := guestGet(c.Proxy(), "/npm/a").Body.String(); strings.Contains(shown, "attestations") || strings.Contains(shown, commit) {
		t.Errorf("a guest is shown %s", shown)
	}
}

func TestAboutPyPI(t *testing.T) {
	f := newFake(t)
	f.serve("/simple/a/", simpleJSON, `{"files":[{"filename":"a-1.tar.gz","url":"x","provenance":"p","upload-time":"2020-01-01T00:00:00Z"},
		{"filename":"a-2.tar.gz","url":"x","provenance":null,"upload-time":"2021-01-01T00:00:00Z"}]}`)
	f.serve("/simple/none/", simpleJSON, `{"files":[{"filename":"none-1.tar.gz","url":"x","provenance":null}]}`)
	f.serve("/simple/html/", "text/html", `<a href="html-1.tar.gz" data-provenance="p"></a><a href="html-2.tar.gz"></a>`)
	f.list("mirrored", "mirrored-1.tar.gz")
	c, last := f.client(t), time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC)
	for spec, want := range map[string]About{
		"a 1":        {Provenance: true, ProvenanceKnown: true, LastRelease: last},
		"a 2":        {ProvenanceKnown: true, LastRelease: last},
		"none 1":     {ProvenanceKnown: true},
		"html 1":     {Provenance: true, ProvenanceKnown: true},
		"html 2":     {ProvenanceKnown: true},
		"mirrored 1": {},
	} {
		name, version, _ := strings.Cut(spec, " ")
		equal(t, spec, must(c.About(t.Context(), must(c.Resolve(t.Context(), PyPI, name, version, Python{})))), want)
	}
}
