// Package policy reads, writes and edits the file that says what a sandboxed program may reach,
// and which release of it may run. docs/policy.md describes the format.
package policy

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"belljar/internal/egress"
	"belljar/report"
)

// Policy is the content of a policy file. The zero value allows nothing.
type Policy struct {
	// Target is npm:NAME, pypi:NAME, oci:NAME or an absolute path. It is "" in a file for `run`.
	Target          string
	Release, Digest string
	// Verdict is a line for the header comment. It is not read back.
	Verdict string
	// Program picks one of the target's programs. Default: the likeliest.
	Program string
	// Command is how the target starts in the sandbox, and Arguments are those it was vetted with.
	Command, Arguments []string

	Hosts []Host
	// Unallowed are printed as comments under Hosts, ready to uncomment. They are not read back.
	Unallowed   []Host
	Credentials []Credential
	// Variables names the settings that pass in as they are.
	Variables []string
	Folders   []Folder
	// Keep lists guest paths of files that the target writes beside its code, which last between runs.
	Keep []string

	Admit []netip.Prefix
	Proxy string
	// Memory is in bytes. Default: sandbox.DefaultMemory.
	Memory int64

	Sampling, Elicitation, Roots bool

	// Tools and Prompts hold the digest of each definition, by name.
	Tools, Prompts map[string]string
	Instructions   string
	Lock           []report.Dependency
}

// Host is a rule, with the comment at the end of its line.
type Host struct {
	egress.Rule
	Note string
}

// Credential is a secret of the user's. The guest holds a placeholder in the variable Name.
type Credential struct {
	Name string
	// Hosts are those that get the real value. Naming one here does not allow it.
	Hosts []string
	// File holds the value. Default: the caller's variable Name does.
	File string
	// Exposed gives the guest the real value.
	Exposed bool
	Note    string
}

// Folder is a host folder that the guest sees. Its Path is absolute or starts with ~: see Expand.
type Folder struct {
	Path  string
	Write bool
}

// Expand replaces the ~ that starts a path with the user's home.
func Expand(path string) (string, error) {
	if !underHome(path) {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, path[1:]), nil
}

func underHome(path string) bool { return path == "~" || strings.HasPrefix(path, "~/") }
