package manifest

import (
	"slices"

	"belljar/internal/osv"
)

// parseUVLock follows the dependencies of the workspace's own members, and leaves out their groups and extras.
func parseUVLock(text string) (locked []osv.Package) {
	// A dependency names a version only where the lock has several.
	type edge struct{ name, version, extra string }
	entries := map[edge]object{}
	var roots []edge
	for _, entry := range parseTOML(text).objects("package") {
		exact := edge{name: entry.text("name"), version: entry.text("version")}
		entries[exact], entries[edge{name: exact.name}] = entry, entry
		if from := entry.at("source"); from["editable"] != nil || from["virtual"] != nil {
			roots = append(roots, exact)
		}
	}
	reach(roots, func(e edge) (next []edge) {
		entry := entries[edge{name: e.name, version: e.version}]
		needs := entry.at("optional-dependencies").objects(e.extra)
		if e.extra == "" {
			needs = entry.objects("dependencies")
		}
		if entry.at("source")["registry"] != nil {
			locked = append(locked, osv.Package{Ecosystem: osv.PyPI, Name: e.name, Version: entry.text("version")})
		}
		for _, need := range needs {
			for _, extra := range append(need.texts("extra"), "") {
				next = append(next, edge{need.text("name"), need.text("version"), extra})
			}
		}
		return next
	})
	return locked
}

// parsePoetryLock follows the direct dependencies, since some of Poetry's formats do not mark what is for development.
func parsePoetryLock(text string, direct []dependency) (locked []osv.Package) {
	normal := func(name string) string { return pythonTarget(name, "").Name }
	entries := map[string][]object{}
	for _, entry := range parseTOML(text).objects("package") {
		forDevelopment := entry.text("category") == "dev" || entry["groups"] != nil && !slices.Contains(entry.texts("groups"), "main")
		if name := normal(entry.text("name")); !forDevelopment && entry["optional"] != true {
			entries[name] = append(entries[name], entry)
		}
	}
	var roots []string
	for _, d := range direct {
		roots = append(roots, normal(d.Name))
	}
	reach(roots, func(name string) (next []string) {
		for _, entry := range entries[name] {
			if from := entry.at("source").text("type"); from == "" || from == "legacy" { // legacy is another index
				locked = append(locked, osv.Package{Ecosystem: osv.PyPI, Name: name, Version: entry.text("version")})
			}
			for need := range entry.at("dependencies") {
				next = append(next, normal(need))
			}
		}
		return next
	})
	return locked
}
