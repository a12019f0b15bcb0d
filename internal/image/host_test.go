package image

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belljar/internal/sandbox"
)

const elf = "\x7fELF"

// plant makes a folder of files, all executable, and returns its real path.
func plant(t *testing.T, files map[string]string) string {
	t.Helper()
	root, _ := filepath.EvalSymlinks(t.TempDir())
	for name, content := range files {
		path := filepath.Join(root, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestOnlyTheRuntimesOfAHomeFolderAreShown(t *testing.T) {
	files := map[string]string{
		".nvm/bin/node": elf, ".nvm/lib/node_modules/npm/bin/npm-cli.js": "",
		".nvm/include/node/node_version.h": "#define NODE_MAJOR_VERSION 22\n#define NODE_MINOR_VERSION 1\n#define NODE_PATCH_VERSION 0\n",
		"py/bin/python3":                   elf, "py/lib/python3.12/os.py": "", "py/lib/python3.12/site-packages/pip/__init__.py": "",
		"py/include/python3.12/patchlevel.h": `#define PY_VERSION "3.12.4+"`,
	}
	for _, name := range []string{
		".ssh/id_rsa", ".npmrc", ".nvm/etc/npmrc", ".nvm/bin/deploy", ".nvm/lib/node_modules/npm/npmrc", ".nvm/lib/node_modules/private/index.js",
		"py/pip.conf", "py/bin/deploy", "py/lib/python3.12/site-packages/private.py", "py/lib/python3.12/site-packages/pip_private/a.py",
	} {
		files[name] = "secret"
	}
	home := plant(t, files)
	t.Setenv("PATH", home+"/.nvm/bin:"+home+"/py/bin")
	b := builder{Host(t.Context(), "")}
	for name, content := range files {
		if got := b.visible(filepath.Join(home, name)); got == (content == "secret") {
			t.Errorf("%s: visible is %t", name, got)
		}
	}
	for _, path := range []string{"/etc/passwd", "/etc/shadow", "/usr/etc/npmrc", "/usr/local/bin", "/home", "/usr/binary"} {
		if b.visible(path) {
			t.Errorf("%s is visible", path)
		}
	}
	if b.NodeVersion() != "22.1.0" || b.PythonVersion() != "3.12.4" ||
		b.Node.Manager != home+"/.nvm/lib/node_modules/npm" || b.Python.Manager != home+"/py/lib/python3.12/site-packages" {
		t.Errorf("got %s %v, and %s %v", b.NodeVersion(), b.Node, b.PythonVersion(), b.Python)
	}
	if path := b.Env()[0]; !strings.HasPrefix(path, "PATH="+home+"/.nvm/bin:"+home+"/py/bin:") {
		t.Errorf("got %s", path)
	}
}

func TestAHostWithoutRuntimes(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if i := Host(t.Context(), ""); i.Node != (Runtime{}) || i.Python != (Runtime{}) || i.NodeVersion()+i.PythonVersion() != "" {
		t.Errorf("got %v and %v", i.Node, i.Python)
	}
}

func TestAShimIsAskedOnceAndFromTheRoot(t *testing.T) {
	root := plant(t, map[string]string{"real/node": elf, "shims/node": "#!/bin/sh\npwd >>\"$ROOT/asked\"\necho \"$ROOT/real/node\"\n"})
	t.Setenv("ROOT", root)
	t.Setenv("PATH", root+"/shims")
	for range 2 {
		if got := locate(t.Context(), root+"/cache", node); got != root+"/real/node" {
			t.Errorf("got %q", got)
		}
	}
	if asked, _ := os.ReadFile(root + "/asked"); string(asked) != "/\n" {
		t.Errorf("it was asked in %q", asked)
	}
}

func TestEachRunTrustsOnlyItsOwnAuthority(t *testing.T) {
	base := Image{Root: sandbox.Root{Files: make([]sandbox.File, 0, 10)}}
	first, env := base.Trusting([]byte("first"))
	base.Trusting([]byte("second"))
	i := slices.IndexFunc(first.Root.Files, func(f sandbox.File) bool { return f.Mode&fs.ModeSymlink == 0 })
	if first.Root.Files[i] != (sandbox.File{Path: TrustPath, Data: "first"}) || !slices.Contains(env, "NODE_EXTRA_CA_CERTS="+TrustPath) {
		t.Errorf("got %v, %q", first.Root.Files, env)
	}
}
