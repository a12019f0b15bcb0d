package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// files holds contents by path.
type files map[string]string

// object is a JSON object.
type object = map[string]any

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

// built takes the result of a write to memory, which fails only by a mistake in a test.
func built[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// manifest is a package.json, whose version defaults to 1.0.0.
func manifest(name string, fields ...object) string {
	all := object{"name": name, "version": "1.0.0", "license": "MIT"}
	for _, more := range fields {
		maps.Copy(all, more)
	}
	return string(built(json.Marshal(all)))
}

// nodeServer is an npm package whose program is script, which has serve from mcp.js in scope.
func nodeServer(script string, fields ...object) files {
	return files{
		"package.json": manifest("sample-mcp", append([]object{{"bin": "server.js"}}, fields...)...),
		"server.js":    "#!/usr/bin/env node\nconst { serve } = require('./mcp');\n" + script,
		"mcp.js":       fixture("mcp.js"),
	}
}

// pythonServer is a folder with a server script, and no project around it.
func pythonServer(script string) files {
	return files{"server.py": script, "tinymcp.py": fixture("tinymcp.py")}
}

// pythonProject builds with its own back end, which first runs onBuild.
func pythonProject(name, project, onBuild string, source files) files {
	return source.with(files{
		"pyproject.toml": fmt.Sprintf("[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"+
			"[project]\nname = %q\nversion = '1.0.0'\n%s\n", name, project),
		"PKG-INFO":   "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0.0\n",
		"backend.py": fixture("backend.py") + onBuild,
	})
}

// wheel holds version 1.0.0 of a project. script is a line of its console_scripts, or "".
func wheel(name, script string, requires []string, source files) []byte {
	info := moduleName(name) + "-1.0.0.dist-info/"
	all := source.with(files{
		info + "METADATA":         "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0.0\n",
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\n" + script + "\n",
		info + "RECORD":           "",
	})
	for _, requirement := range requires {
		all[info+"METADATA"] += "Requires-Dist: " + requirement + "\n"
	}
	return zipped(all)
}

func moduleName(project string) string { return strings.ReplaceAll(project, "-", "_") }

func zipped(content files) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		built(io.WriteString(built(w.Create(name)), content[name]))
	}
	built(0, w.Close())
	return out.Bytes()
}

// tarball puts content under one folder, after any entries of first, which have no content.
func tarball(folder string, content files, first ...*tar.Header) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, header := range first {
		built(0, w.WriteHeader(header))
	}
	for _, name := range slices.Sorted(maps.Keys(content)) {
		built(0, w.WriteHeader(&tar.Header{Name: folder + "/" + name, Mode: 0o644, Size: int64(len(content[name]))}))
		built(io.WriteString(w, content[name]))
	}
	built(0, w.Close())
	return gzipped(out.Bytes())
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	built(w.Write(data))
	built(0, w.Close())
	return out.Bytes()
}
