// Package source reads what a target says about itself: what it is, how to install it, how to start it.
//
// Everything it reads is hostile. It runs nothing, reads nothing outside the folder that it is given,
// and bounds what it returns. What it returns is still only the author's word.
package source

import "encoding/json"

// Ecosystems, which are also kinds of Target.
const (
	EcosystemNPM  = "npm"
	EcosystemPyPI = "pypi"
)

// Package describes an unpacked target.
type Package struct {
	Ecosystem   string // npm, pypi, or "" where there is nothing that we know how to install
	Name        string
	Version     string
	Description string
	Homepages   []string // homepage, repository and project addresses, as http(s) URLs
	Readme      string   // its first 256 KiB

	Server    bool     // it looks like an MCP server
	Entries   []Entry  // ways to start it, best first
	Imports   []string // npm: its own name, if that resolves; Python: its top-level modules
	Variables []string // environment variables that its source reads, sorted
	Egress    []string // host names that belljar.yaml declares
	Launches  []Launch // examples of how it is started, best first

	NPM    *NPM    // set for the npm ecosystem
	Python *Python // set for the pypi ecosystem
	Skill  *Skill  // set, by the caller of ReadSkill, for what is run as a skill or a bundle
}

// An Entry is one way to start a package. Exactly one of File, Script and Module is set.
type Entry struct {
	Name     string
	File     string // a file that exists, relative to the package
	Script   string // a Python script that installing puts in the environment's bin
	Module   string // for python -m
	Declared bool   // a bin or a console script, not our guess
}

// A Launch is an example's arguments and variables, without its runner and the package's name.
// Placeholders are kept as they were written.
type Launch struct {
	Args []string
	Env  map[string]string
}

// NPM is what installing an npm package takes.
type NPM struct {
	Manifest json.RawMessage // package.json, reduced to what resolving needs
	Lock     string          // "npm-shrinkwrap.json", "package-lock.json" or ""
	Private  bool            // it is never published
	Build    *Build          // set if its entry point has yet to be built
}

// Forms of a Python package.
const (
	FormWheel   = "wheel"
	FormProject = "project" // needs a build
	FormLoose   = "loose"   // scripts, perhaps with a requirements.txt
)

// Python is what installing a Python package takes.
type Python struct {
	Form string

	// Requires holds PEP 508 requirements, markers included, and never an option or a path.
	// For a project it is what can be read without a build: the built wheel has the last word.
	Requires []string

	// For a project only, with PEP 517's defaults.
	BuildRequires []string
	BuildBackend  string
	BackendPath   []string
}
