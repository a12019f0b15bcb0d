package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"belljar/internal/guest"
	"belljar/internal/registry"
	"belljar/internal/vet/source"
	"belljar/internal/vet/unpack"
)

func TestFolderName(t *testing.T) {
	for _, name := range []string{"pad", "@scope/pad", "pad.js"} {
		if got := folderName(name); got != name {
			t.Errorf("%q became %q", name, got)
		}
	}
	for _, name := range []string{"", ".", "..", ".bin", "../a", "/a", "a/b", "@a", "@a/..", "@a/b/c", "a:b", "a\x00"} {
		if got := folderName(name); got != "package" {
			t.Errorf("%q became %q", name, got)
		}
	}
}

func TestRunsWithNode(t *testing.T) {
	for content, want := range map[string]bool{
		"": true, "console.log(1)": true, "#!/usr/bin/env node\r\n": true,
		"#!/usr/bin/env -S node --no-warnings\n": false, "#!/bin/sh\nexec node\n": false, "\x7fELF": false,
	} {
		file := filepath.Join(t.TempDir(), "bin")
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil || runsWithNode(file) != want {
			t.Errorf("%q: want %t (%v)", content, want, err)
		}
	}
}

func TestWithoutBundled(t *testing.T) {
	manifest, wanted := withoutBundled([]byte(`{"dependencies":{"a":"1","inside":"2"},"bundleDependencies":["inside"],"peerDependencies":7}`),
		func(name string) bool { return name == "inside" })
	if string(manifest) != `{"dependencies":{"a":"1"},"peerDependencies":7}` || !cmp.Equal(wanted, map[string]string{"a": "1"}) {
		t.Errorf("got %s, %v", manifest, wanted)
	}
}

func TestFromRegistryOnly(t *testing.T) {
	for requirement, ok := range map[string]bool{
		"pad": true, "mcp[cli] >=1.2, <2": true, "pad (>=1.0)": true, `pad==1.*; python_version < "3.12"`: true,
		"pad @ https://files.test/pad.whl": false, "git+https://git.test/pad": false, "./pad": false, "pad/setup.py": false, "--index-url=a": false,
	} {
		if err := fromRegistryOnly([]string{requirement}); (err == nil) != ok {
			t.Errorf("%s: got %v", requirement, err)
		}
	}
}

func TestExtrasNeedNoResolver(t *testing.T) {
	requires := []string{`a; extra == "dev"`, `b @ https://files.test/b.whl ; (os_name == "nt") and extra == 'win'`}
	if pins, err := new(Installer).resolvePython(t.Context(), nil, requires); pins != nil || err != nil {
		t.Errorf("got %v, %v", pins, err)
	}
}

func TestPipIsGivenNoSource(t *testing.T) {
	handler := withoutSources(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for path, want := range map[string]int{
		"/npm/a/-/a-1.tgz": 200, "/pypi/simple/a/": 200, "/pypi/files/a/a-1.whl": 200, "/pypi/files/a/a-1.whl.metadata": 200,
		"/pypi/files/a/a-1.tar.gz": 404, "/pypi/files/a/a-1.zip.metadata": 404, "/pypi/files/a/a-1.zip?.whl": 404,
	} {
		w := httptest.NewRecorder()
		if handler.ServeHTTP(w, httptest.NewRequest("GET", path, nil)); w.Code != want {
			t.Errorf("%s: got %d", path, w.Code)
		}
	}
}

func TestWhoseFault(t *testing.T) {
	if isFailure(dependencyError(fmt.Errorf("a: %w", registry.ErrUnreachable))) || !isFailure(dependencyError(registry.ErrNotFound)) {
		t.Error("the registry's fault is taken for the target's, or the other way round")
	}
	var in Installer
	if in.unpacked("a", unpack.Result{Bytes: maxBytes}, nil) != nil || !isFailure(in.unpacked("b", unpack.Result{Bytes: 1}, nil)) {
		t.Error("the limit is not for all packages together")
	}
}

// shell is a guest in which only the command "true" succeeds, and "end" ends the sandbox.
type shell struct {
	Guest
	ran []string
}

func (s *shell) Install(_ context.Context, _ string, command guest.Command, _ io.Writer) error {
	s.ran = append(s.ran, command.Argv[2])
	return map[string]error{"false": failed("no"), "end": guest.ErrGone}[command.Argv[2]]
}

func TestAFailedHookIsNotPassedOver(t *testing.T) {
	var g shell
	var installed Installed
	run := func(optional bool, commands ...string) error {
		m := &module{Name: "a", Path: "node_modules/a", Optional: optional}
		for _, command := range commands {
			m.Module.Hooks = append(m.Module.Hooks, source.Hook{Event: "install", Command: command})
		}
		return new(Installer).runHooks(t.Context(), &g, "/app/node_modules/root", m, &installed)
	}
	err := errors.Join(run(false, "true", "false", "true"), run(true, "false"))
	if err != nil || len(g.ran) != 3 || len(installed.Setbacks) != 1 || len(installed.Caveats) != 1 {
		t.Errorf("got %v, ran %q, and noted %+v", err, g.ran, installed)
	}
	if err := run(true, "end"); !errors.Is(err, guest.ErrGone) {
		t.Errorf("got %v", err)
	}
}

func TestLinksChangeNothingOutsideTheLayer(t *testing.T) {
	const root = "/app/node_modules/root"
	in := Installer{Layers: t.TempDir()}
	outside, inside := in.layer("outside"), in.layer(root+"/cli.js")
	err := errors.Join(os.MkdirAll(in.layer(root), 0o755), os.WriteFile(outside, nil, 0o600), os.WriteFile(inside, nil, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	bins := map[string]string{"cli": "cli.js", "out": "../../../outside", "../../../escape": "cli.js"}
	if err := in.linkModules(root, []*module{{Path: ".", Module: source.Module{Bins: bins}}}); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(in.layer("/app/node_modules/.bin/cli")); err != nil || info.Mode() != 0o755 {
		t.Errorf("the program is %v, %v", info, err)
	}
	entries, _ := os.ReadDir(in.Layers)
	if info, _ := os.Stat(outside); info.Mode() != 0o600 || len(entries) != 2 {
		t.Errorf("outside are %v, with the mode %v", entries, info.Mode())
	}
}
