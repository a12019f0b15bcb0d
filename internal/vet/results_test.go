package vet

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"testing"
	"time"

	"belljar/report"
)

func TestTheKeyCoversAllThatAResultDependsOn(t *testing.T) {
	type inputs struct {
		Vetter
		report.Target
		args []string
	}
	seen := map[string]int{}
	for i, change := range []func(*inputs){
		func(*inputs) {},
		func(in *inputs) { in.Target.Digest = "sha256:00" },
		func(in *inputs) { in.Name = "a" },
		func(in *inputs) { in.Kind = "a" },
		func(in *inputs) { in.args = []string{"a", "b"} },
		func(in *inputs) { in.args = []string{"a b"} },
		func(in *inputs) { in.Build = "a" },
		func(in *inputs) { in.Image.Name = "a" },
		func(in *inputs) { in.Image.Node.Path = "a" },
		func(in *inputs) { in.Image.Python.Path = "a" },
		func(in *inputs) { in.Sentinel = "10.211.0.252" },
		func(in *inputs) { in.Metadata = nil },
	} {
		in := inputs{Vetter: Vetter{Sentinel: testSentinel, Metadata: []string{"10.211.0.253"}}}
		change(&in)
		key := in.resultKey(in.Target, Request{Args: in.args})
		if j, ok := seen[key]; ok {
			t.Errorf("the changes %d and %d have one key", j, i)
		}
		seen[key] = i
	}
}

func TestKeptResults(t *testing.T) {
	type state struct {
		*Vetter
		*report.Report
	}
	nothing := func(state) {}
	for name, c := range map[string]struct {
		before, after func(state)
		want          bool
	}{
		"of today":        {func(s state) { s.Date = s.Date.Add(time.Hour - keepFor) }, nothing, true},
		"of yesterday":    {func(s state) { s.Date = s.Date.Add(-time.Minute - keepFor) }, nothing, false},
		"from the future": {func(s state) { s.Date = s.Date.Add(time.Hour) }, nothing, false},
		"without a run":   {func(s state) { s.Sandbox.State = report.Unavailable }, nothing, false},
		"of another key":  {nothing, func(s state) { _, s.Key, _ = ed25519.GenerateKey(nil) }, false},
		"edited": {nothing, func(s state) {
			file := filepath.Join(s.Results, "a.json")
			data, _ := os.ReadFile(file)
			_ = os.WriteFile(file, bytes.Replace(data, []byte("tool0"), []byte("tool1"), 1), 0o600)
		}, false},
	} {
		s := state{&Vetter{Results: filepath.Join(t.TempDir(), "results")}, assembled(server("ok"))}
		_, s.Key, _ = ed25519.GenerateKey(nil)
		s.Date = time.Now()
		c.before(s)
		if err := report.Sign(s.Report, s.Key); err != nil {
			t.Fatal(err)
		}
		s.keep("a.json", s.Report)
		c.after(s)
		if got := s.kept("a.json"); (got != nil) != c.want || got != nil && got.Attestation != s.Attestation {
			t.Errorf("a result %s: got %v", name, got)
		}
	}
}

func TestOldResultsAreDropped(t *testing.T) {
	v, r := &Vetter{Results: t.TempDir()}, assembled(server("ok"))
	v.keep("old.json", r)
	if err := os.Chtimes(filepath.Join(v.Results, "old.json"), time.Time{}, time.Now().Add(-2*keepFor)); err != nil {
		t.Fatal(err)
	}
	v.keep("new.json", r)
	if entries, _ := os.ReadDir(v.Results); len(entries) != 1 || entries[0].Name() != "new.json" {
		t.Errorf("got %v", entries)
	}
}
