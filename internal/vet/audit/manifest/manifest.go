// Package manifest reads a target's licence, repository and dependencies from its manifests and locks.
//
// Everything it reads is hostile. It runs nothing, reads nothing outside the folder that it is
// given, and bounds what it returns.
package manifest

import "belljar/internal/osv"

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
	// Locked has the exact runtime versions, from locks and from exact pins.
	Locked []osv.Package
	// Ecosystem is osv.NPM, osv.PyPI, osv.Go or osv.Crates, as Manifest says, or "".
	Ecosystem string
	// Ranges maps the direct dependencies of that Ecosystem which are not in Locked to their ranges.
	Ranges map[string]string
}

// A Requirement is a dependency as a manifest gives it.
type Requirement struct {
	Name, Spec, File string
	Line             int
}

// Read reads the unpacked target in dir. It skips whatever is broken.
func Read(dir string) Facts { return Facts{} }
