package manifest

import (
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"belljar/internal/osv"
)

// readGo takes every requirement as locked: a build uses just those versions. It cannot tell which serve only tests.
func readGo(f folder) project {
	data := []byte(f.manifest("go.mod"))
	file, err := modfile.Parse("go.mod", data, nil)
	if err != nil { // It may have a newer Go's directives.
		file, err = modfile.ParseLax("go.mod", data, nil)
	}
	if err != nil || file.Module == nil {
		return project{}
	}
	p := project{file: "go.mod", ecosystem: osv.Go, repository: onForge("https://" + file.Module.Mod.Path)}
	replaced := map[module.Version]module.Version{}
	for _, r := range file.Replace {
		replaced[r.Old] = r.New
	}
	for _, r := range file.Require {
		used, ok := replaced[r.Mod]
		if !ok {
			used, ok = replaced[module.Version{Path: r.Mod.Path}]
		}
		if !ok {
			used = r.Mod
		}
		p.locked = append(p.locked, osv.Package{Ecosystem: osv.Go, Name: used.Path, Version: used.Version})
	}
	return p
}
