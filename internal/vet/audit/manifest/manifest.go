// Package manifest reads a target's licence, repository and dependencies from its manifests and locks.
//
// Everything it reads is hostile. It runs nothing, reads nothing outside the folder that it is
// given, and bounds what it returns.
package manifest

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"belljar/internal/osv"
	"belljar/internal/text"
	"belljar/internal/vet/audit/secrets"
)

// Facts is what a target's manifests say. Paths are relative, with forward slashes.
type Facts struct {
	// Licence is like "MIT", or "see LICENSE" for a file that we do not recognise, or "".
	Licence string
	// Repository is an http or https URL, or "".
	Repository string
	// Manifest is the path of the main manifest, or "".
	Manifest string
	// Unpinned has the runtime dependencies given as ranges, which no lock that installers honour pins.
	Unpinned []Requirement
	// Locked has the exact runtime versions, from locks and from exact pins, sorted and in OSV's spelling.
	Locked []osv.Package
	// Ecosystem is osv.NPM, osv.PyPI, osv.Go or osv.Crates, as Manifest says, or "".
	Ecosystem string
	// Ranges maps the direct dependencies of that Ecosystem which are not in Locked to their ranges.
	Ranges map[string]string
}

// A Requirement is a dependency as a manifest gives it. Spec is "" for any version.
type Requirement struct {
	Name, Spec, File string
	Line             int
}

const (
	maxDirect = 2000
	maxLocked = 20000
	maxField  = 256
)

// A project is what one ecosystem's manifest says.
type project struct {
	file, ecosystem     string
	licence, repository string
	direct              []dependency
	locked              []osv.Package
}

type dependency struct {
	Requirement
	// target is the package that it stands for, with no name unless that is in a registry, and with
	// a version only if it is pinned to one.
	target osv.Package
	// settled means that it cannot change: it is a commit, or a part of the target.
	settled bool
}

// Read reads the project in dir, as it would be installed from there. It skips whatever is broken.
func Read(dir string) Facts { return read(dir, false) }

// ReadRelease is Read for a registry's package. Of the locks that are left in one, installers honour only npm's shrinkwrap.
func ReadRelease(dir string) Facts { return read(dir, true) }

func read(dir string, release bool) (facts Facts) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return facts
	}
	defer root.Close()
	return folder{root.FS(), release}.read()
}

func (f folder) read() (facts Facts) {
	readers := []func(folder) project{readNPM, readPython, readGo, readCargo, readSkill}
	if f.pythonMetadata() != "" { // Any package.json in it is only for its tooling.
		readers, f.release = []func(folder) project{readPython}, true
	}
	for _, reader := range readers {
		if p := reader(f); p.file != "" {
			facts.add(p)
		}
	}
	facts.Licence = text.Cut(licence(f, facts.Licence), maxField)
	slices.SortFunc(facts.Locked, osv.Package.Compare)
	facts.Locked = slices.Compact(facts.Locked)
	facts.Locked = facts.Locked[:min(len(facts.Locked), maxLocked)]
	return facts
}

func (facts *Facts) add(p project) {
	main := facts.Manifest == ""
	if main {
		facts.Manifest, facts.Ecosystem = p.file, p.ecosystem
	}
	facts.Licence = cmp.Or(facts.Licence, strings.TrimSpace(p.licence))
	facts.Repository = cmp.Or(facts.Repository, repositoryURL(p.repository))

	inLock := map[string]bool{}
	for _, locked := range p.locked {
		if facts.lock(locked) {
			inLock[locked.Normal().Name] = true
		}
	}
	seen := map[string]bool{}
	for _, d := range p.direct {
		if d.settled || inLock[d.target.Normal().Name] || facts.lock(d.target) || seen[d.Name] || !isName(d.Name) {
			continue
		}
		seen[d.Name] = true
		if main && d.target.Name != "" && len(d.Spec) <= maxField {
			if facts.Ranges == nil {
				facts.Ranges = map[string]string{}
			}
			facts.Ranges[d.Name] = d.Spec
		}
		d.Spec = text.Cut(secrets.Mask(d.Spec), maxField) // A URL may hold a password.
		facts.Unpinned = append(facts.Unpinned, d.Requirement)
	}
}

// lock keeps p if it is an exact version. These go to OSV, so nothing but a name and a version may pass.
func (facts *Facts) lock(p osv.Package) bool {
	p = p.Normal()
	ok := isName(p.Name) && madeOf(p.Version, ".-_+!") && '0' <= p.Version[0] && p.Version[0] <= '9'
	if ok {
		facts.Locked = append(facts.Locked, p)
	}
	return ok
}

func isName(s string) bool { return madeOf(s, "@/.-_~") }

// madeOf says whether s is of a sane length, and has only letters, digits and extra.
func madeOf(s, extra string) bool {
	return s != "" && len(s) <= maxField && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(extra, r)
	})
}

// reach visits each node that can be reached from roots, once. visit returns a node's neighbours.
func reach[T comparable](roots []T, visit func(T) []T) {
	seen := map[T]bool{}
	for todo := slices.Clone(roots); len(todo) > 0; todo = todo[1:] {
		if node := todo[0]; !seen[node] {
			seen[node] = true
			todo = append(todo, visit(node)...)
		}
	}
}
