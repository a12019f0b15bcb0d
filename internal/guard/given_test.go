package guard

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"belljar/internal/vet/evidence"
	"belljar/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestWhichArgumentsHandOverAPath(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"notes", "my notes", "debug", "serve"} {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o700))
	}
	must(t, os.Symlink("notes", filepath.Join(dir, "link")))
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	for _, c := range []struct{ args, want, paths, missing string }{
		{"notes|my notes|./link", "@/notes|@/my notes|@/link", "@/notes|@/my notes|@/link", ""},
		{"~/notes|--root=~|.", "@/notes|--root=@|@", "@/notes|@", ""},
		{"--repository|notes|-d|debug", "--repository|@/notes|-d|@/debug", "@/notes|@/debug", ""},
		{"--dirs=./notes,~/debug", "--dirs=@/notes,@/debug", "@/notes|@/debug", ""},
		{"--quiet|./debug", "--quiet|@/debug", "@/debug", ""},
		{"serve|--level|debug|--mode=debug|", "serve|--level|debug|--mode=debug|", "", ""},
		{"--shell|/bin/sh|--route|/mcp", "--shell|/bin/sh|--route|/mcp", "", ""},
		{"--db|~/new.db", "--db|@/new.db", "", "@/new.db"},
	} {
		v := Server{Args: strings.Split(c.args, "|")}.given()
		short := func(words []string) string { return strings.ReplaceAll(strings.Join(words, "|"), dir, "@") }
		equal(t, c.args, []string{short(v.args), short(v.paths), short(v.missing)}, []string{c.want, c.paths, c.missing})
	}
}

func TestOnlyDataIsKept(t *testing.T) {
	step := &evidence.Step{Call: &evidence.Call{}}
	for file := range strings.FieldsSeq("a/memory.jsonl a/index.js a/package.json a/addon.node node_modules/optional venv/bin/tool venv/pyvenv.cfg venv/lib/a.pth") {
		step.Writes = append(step.Writes, report.Write{Op: "renamed", Path: "/app/" + file})
	}
	equal(t, "kept", keptFiles(&evidence.Run{Steps: []*evidence.Step{step}}), []string{"/app/a/memory.jsonl"})
}
