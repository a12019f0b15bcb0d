// Package clients finds the MCP servers, skills and plugins that agents' clients are set up with,
// and resolves each to a target. It runs nothing, and no secret of a config leaves it but in a Plan.
package clients

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Kinds of Tool. A plugin counts as a skill.
const (
	KindMCP   = "mcp"
	KindSkill = "skill"
)

// A Tool is one server, skill or plugin, as one client has it.
type Tool struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Client string `json:"client"`
	Config string `json:"config"`
	// Project is the folder that it is set up for, or "" if it is for all.
	Project  string `json:"project,omitempty"`
	Disabled bool   `json:"disabled"`
	// Guarded says that the client starts it through `belljar guard`.
	Guarded bool `json:"guarded"`
	// Program is which of the target's programs guard is told to start, if any.
	Program string `json:"-"`

	// Target is as `belljar vet` takes it. Reason says why it cannot be vetted, if it cannot.
	Target string `json:"target"`
	Reason string `json:"reason,omitempty"`
	// Caveat says how what the client runs may differ from Target.
	Caveat string `json:"caveat,omitempty"`

	// Args refer to canaries where the config has secrets. Env holds the other settings, and
	// Secrets names the variables that need canaries.
	Args    []string          `json:"-"`
	Env     map[string]string `json:"-"`
	Secrets []string          `json:"secrets"`

	// entry is nil for what has no entry of its own in a config.
	entry *entry
}

// A Problem is a config that could not be read, in whole or in part. It quotes nothing of the file.
type Problem struct {
	Config string `json:"config"`
	// Line is 0 if the fault is in no one line.
	Line    int    `json:"line,omitzero"`
	Message string `json:"message"`
}

func (p Problem) Error() string {
	if p.Line == 0 {
		return p.Config + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.Config, p.Line, p.Message)
}

// Found is all that was found.
type Found struct {
	Tools    []Tool
	Problems []Problem
}

// Machine says where to look.
type Machine struct {
	// OS is as runtime.GOOS gives it.
	OS string
	// Home is the user's folder, and Project the one that they work in.
	Home, Project string
	// Getenv is asked only where clients keep their files, never for a config's placeholders.
	Getenv func(string) string
	// Self is the path of this program, which may have any name.
	Self string
}

type finder struct {
	Machine
	Found
	seen map[string]bool
}

// Find looks in the places of every client, for the user and the project.
func (m Machine) Find() Found {
	f := finder{Machine: m, seen: map[string]bool{}}
	for _, p := range places {
		for _, root := range m.roots(p.root) {
			for _, path := range matches(root, p.path) {
				if f.seen[path] {
					continue // The project is the home folder.
				}
				f.seen[path] = true
				from := origin{client: p.client, config: path}
				if p.root == project {
					from.project, from.dir = root, root
				}
				p.read(&f, from)
			}
		}
	}
	return f.Found
}

// Read reads one config, of any client's shape.
func (m Machine) Read(path string) Found {
	f := finder{Machine: m}
	path, _ = filepath.Abs(path)
	from := origin{config: path, dir: filepath.Dir(path), bare: true}
	if strings.HasPrefix(filepath.Base(from.dir), ".") {
		from.dir = filepath.Dir(from.dir)
	}
	for _, p := range places {
		if (strings.Contains(p.path, "/") || p.path[0] == '.') && strings.HasSuffix(filepath.ToSlash(path), "/"+p.path) {
			from.client = cmp.Or(from.client, p.client)
		}
	}
	f.config(from)
	return f.Found
}

// IsConfig says whether a target is a file that Read is for.
func IsConfig(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	manifests := []string{"package.json", "pyproject.toml", "cargo.toml", "belljar.yaml", "manifest.json", "server.json", "plugin.json"}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && !slices.Contains(manifests, name) &&
		slices.Contains([]string{".json", ".jsonc", ".toml", ".yaml", ".yml"}, filepath.Ext(name))
}

// origin is where an entry was found.
type origin struct {
	client, config, project string
	// dir is where relative paths start, or "" if that is not known. plugin is a plugin's folder.
	dir, plugin string
	// prefix goes before the names of a plugin's servers.
	prefix   string
	disabled bool
	// bare says that the servers may be at the top of the file, under no key.
	bare bool
	// at is the keys that lead to it in the config.
	at []string
}

func (o origin) under(keys ...string) origin {
	o.at = slices.Concat(o.at, keys)
	return o
}

func (o origin) tool(kind, name string) Tool {
	return Tool{Name: o.prefix + name, Kind: kind, Client: o.client, Config: o.config, Project: o.project, Disabled: o.disabled}
}

// matches lists what a pattern finds under root. What may be there but cannot be seen is listed too.
func matches(root, pattern string) (paths []string) {
	if !strings.Contains(pattern, "*") {
		path := filepath.Join(root, filepath.FromSlash(pattern))
		if _, err := os.Lstat(path); err == nil || errors.Is(err, fs.ErrPermission) {
			return []string{path}
		}
		return nil
	}
	names, _ := fs.Glob(os.DirFS(root), pattern)
	for _, name := range names {
		paths = append(paths, filepath.Join(root, filepath.FromSlash(name)))
	}
	return paths
}

func exists(parts ...string) bool {
	_, err := os.Stat(filepath.Join(parts...))
	return err == nil
}
