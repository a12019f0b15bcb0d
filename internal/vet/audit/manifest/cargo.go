package manifest

import (
	"cmp"
	"slices"
	"strings"

	"belljar/internal/osv"
)

func readCargo(f folder) project {
	src := source{"Cargo.toml", f.manifest("Cargo.toml")}
	manifest := parseTOML(src.text)
	own, shared := manifest.at("package"), manifest.at("workspace", "package")
	if own == nil && manifest["workspace"] == nil {
		return project{}
	}
	p := project{
		file: src.file, ecosystem: osv.Crates,
		licence:    cmp.Or(own.text("license"), shared.text("license"), licenceIn(f, inside(own.text("license-file")))),
		repository: cmp.Or(own.text("repository"), shared.text("repository")),
	}
	sections := []object{manifest}
	for _, platform := range manifest.at("target").keys() {
		sections = append(sections, manifest.at("target", platform))
	}
	onlyForTests := map[string]bool{}
	for _, section := range sections {
		for name := range section.at("dev-dependencies") {
			onlyForTests[name] = true
		}
	}
	for _, section := range sections {
		for name := range section.at("build-dependencies") {
			delete(onlyForTests, name)
		}
		for _, name := range section.at("dependencies").keys() {
			table := section.at("dependencies")
			if delete(onlyForTests, name); table.at(name)["workspace"] == true {
				table = manifest.at("workspace", "dependencies")
			}
			if len(p.direct) < maxDirect {
				p.direct = append(p.direct, crate(src, table, name))
			}
		}
	}
	slices.SortStableFunc(p.direct, func(a, b dependency) int { return cmp.Compare(a.Line, b.Line) })
	p.locked = parseCargoLock(f.lock("Cargo.lock"), own.text("name"), onlyForTests)
	return p
}

func crate(src source, table object, name string) dependency {
	entry, spec := table.at(name), table.textOr(name, "version")
	d := dependency{Requirement: src.require(name, spec, "dependencies]", "\n"+name+" "), settled: entry["path"] != nil || entry["rev"] != nil}
	if entry["git"] == nil {
		d.target = osv.Package{Ecosystem: osv.Crates, Name: cmp.Or(entry.text("package"), name)}
		// To Cargo, a bare version is a range.
		if match := exactSemver().FindStringSubmatch(spec); match != nil && strings.HasPrefix(spec, "=") {
			d.target.Version = match[1]
		}
	}
	return d
}

// parseCargoLock follows the workspace's own crates. The lock does not mark what is for tests, so
// only the root crate's, which its manifest names, are left out.
func parseCargoLock(text, root string, onlyForTests map[string]bool) (locked []osv.Package) {
	entries := map[string]object{} // by "name", and by "name version" for where there are several
	var roots []string
	for _, entry := range parseTOML(text).objects("package") {
		exact := entry.text("name") + " " + entry.text("version")
		entries[exact], entries[entry.text("name")] = entry, entry
		if entry["source"] == nil {
			roots = append(roots, exact)
		}
	}
	reach(roots, func(key string) (next []string) {
		entry := entries[key]
		if from := entry.text("source"); strings.HasPrefix(from, "registry+") || strings.HasPrefix(from, "sparse+") {
			locked = append(locked, osv.Package{Ecosystem: osv.Crates, Name: entry.text("name"), Version: entry.text("version")})
		}
		for _, need := range entry.texts("dependencies") {
			need, _, _ = strings.Cut(need, " (")
			if name, _, _ := strings.Cut(need, " "); entry.text("name") != root || !onlyForTests[name] {
				next = append(next, need)
			}
		}
		return next
	})
	return locked
}
