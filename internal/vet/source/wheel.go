package source

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// findDistInfo returns an unpacked wheel's metadata folder, or "".
func findDistInfo(f folder) string {
	for _, e := range f.list(".") {
		if strings.HasSuffix(e.Name(), ".dist-info") && f.has(e.Name()+"/WHEEL") {
			return e.Name()
		}
	}
	return ""
}

func readWheel(f folder, distInfo string) (draft, error) {
	// Only the long description comes after the headers, and that is clipped anyway.
	metadata, err := f.head(distInfo+"/METADATA", maxManifestBytes)
	if err != nil {
		return draft{}, err
	}
	d := parseMetadata(decode(metadata))
	if d.Name == "" {
		return draft{}, fmt.Errorf("%q is missing or names no package; build the wheel again", distInfo+"/METADATA")
	}
	d.Python.Form = FormWheel

	data := strings.TrimSuffix(distInfo, ".dist-info") + ".data"
	sections := iniSections(f.hint(distInfo + "/entry_points.txt"))
	scripts := scriptNames(append(sections["console_scripts"], sections["gui_scripts"]...))
	for _, e := range f.list(path.Join(data, "scripts")) {
		if e.Type().IsRegular() {
			scripts = append(scripts, e.Name())
		}
	}
	d.addScripts(scripts)
	// The files are what gets installed, whatever RECORD and top_level.txt say.
	modules := findModules(f, ".", data+"/purelib", data+"/platlib")
	// A name like "build" is no module of other projects', but it is of the project so named.
	if own := strings.ToLower(d.Name); slices.Contains(notModules, own) && (f.has(own+".py") || f.has(own+"/__init__.py")) {
		modules = append(modules, pyModule{name: own, runnable: f.has(own + "/__main__.py")})
	}
	d.addModules(modules)
	return d, nil
}
