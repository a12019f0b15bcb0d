package image

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Runtime is a language's interpreter. Its paths are the same on the host and in the guest.
type Runtime struct {
	Path string
	// Manager is npm's folder, or the folder or wheel from which pip can be imported.
	Manager string
}

// Prefix is the folder that the runtime was installed under.
func (r Runtime) Prefix() string { return filepath.Dir(filepath.Dir(r.Path)) }

// addPrefix shows an interpreter, but not the other programs beside it.
func (b *builder) addPrefix(r Runtime, patterns ...string) {
	b.show(r.Path)
	if isDir(filepath.Join(r.Prefix(), "conda-meta")) {
		b.show(filepath.Join(r.Prefix(), "lib")) // It brings its own C libraries.
	}
	for _, pattern := range patterns {
		b.showAll(filepath.Join(r.Prefix(), pattern))
	}
	if r.Prefix() != "/usr" {
		b.hidePrivate(r.Prefix())
	}
}

func (b *builder) addNode(path string) Runtime {
	if path == "" {
		return Runtime{}
	}
	r := Runtime{Path: path}
	b.addPrefix(r, "lib/node_modules/npm", "lib/libnode.so*", "include/node")
	bin := filepath.Dir(path)
	b.link(filepath.Join(bin, "node"), path)
	for _, dir := range []string{r.Prefix() + "/lib/node_modules/npm", "/usr/share/nodejs/npm", "/usr/lib/node_modules/npm"} {
		if isDir(dir) {
			r.Manager = dir
			b.link(filepath.Join(bin, "npm"), dir+"/bin/npm-cli.js")
			b.link(filepath.Join(bin, "npx"), dir+"/bin/npx-cli.js")
			break
		}
	}
	return r
}

func (b *builder) addPython(path string) Runtime {
	if path == "" {
		return Runtime{}
	}
	r := Runtime{Path: path}
	name := r.pythonName()
	b.addPrefix(r, "lib/"+name, "lib64/"+name, "lib/lib"+name+"*.so.*", "include/"+name)
	for _, alias := range []string{"python", "python3"} {
		if alias := filepath.Join(filepath.Dir(path), alias); alias != path {
			b.link(alias, path)
		}
	}
	for _, pattern := range []string{
		"lib/" + name + "/site-packages/pip", "lib/python3/dist-packages/pip",
		"lib/" + name + "/ensurepip/_bundled/pip-*.whl", "share/python-wheels/pip-*.whl",
	} {
		if found, _ := filepath.Glob(filepath.Join(r.Prefix(), pattern)); len(found) > 0 && b.visible(found[0]) {
			r.Manager = strings.TrimSuffix(found[0], "/pip")
			break
		}
	}
	return r
}

// pythonName is like "python3.11": the name of the interpreter's folders.
func (r Runtime) pythonName() string {
	if name := filepath.Base(r.Path); strings.Contains(name, ".") {
		return name
	}
	found, _ := filepath.Glob(filepath.Join(r.Prefix(), "lib", "python3.*", "os.py"))
	if len(found) == 0 {
		return "python3"
	}
	return filepath.Base(filepath.Dir(found[0]))
}

// PythonVersion is like "3.11.7", or "3.11" where the headers that tell more are not installed.
func (i Image) PythonVersion() string {
	if i.Python.Path == "" {
		return ""
	}
	name := i.Python.pythonName()
	header, _ := os.ReadFile(filepath.Join(i.Python.Prefix(), "include", name, "patchlevel.h"))
	if m := regexp.MustCompile(`define PY_VERSION\s+"(\d+\.\d+\.\d+)`).FindSubmatch(header); m != nil {
		return string(m[1])
	}
	return strings.TrimPrefix(name, "python")
}

// NodeVersion is like "22.1.0", or "" where Node's headers are not installed.
func (i Image) NodeVersion() string {
	if i.Node.Path == "" {
		return ""
	}
	header, _ := os.ReadFile(filepath.Join(i.Node.Prefix(), "include", "node", "node_version.h"))
	var parts []string
	for _, m := range regexp.MustCompile(`define NODE_(?:MAJOR|MINOR|PATCH)_VERSION (\d+)`).FindAllSubmatch(header, 3) {
		parts = append(parts, string(m[1]))
	}
	return strings.Join(parts, ".")
}

// NPMVersion is like "10.8.2", or "" without npm.
func (i Image) NPMVersion() string {
	if i.Node.Manager == "" {
		return ""
	}
	var manifest struct{ Version string }
	data, _ := os.ReadFile(filepath.Join(i.Node.Manager, "package.json"))
	_ = json.Unmarshal(data, &manifest)
	return manifest.Version
}
