package install

import (
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"belljar/internal/gateway"
	"belljar/internal/registry"
	"belljar/internal/vet/source"
)

// module is an entry of npm's lock. The resolver has read hostile files, so none of it is trusted.
type module struct {
	// Path is relative to the target.
	Path                               string `json:"-"`
	Name, Version, Resolved, Integrity string
	Link, InBundle, Optional           bool
	OS, CPU, Libc                      stringList

	Dependencies, OptionalDependencies, PeerDependencies map[string]json.RawMessage

	Module source.Module `json:"-"`
}

// stringList is a list, or the single string that npm also takes for one.
type stringList []string

func (l *stringList) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, (*[]string)(l)) != nil && json.Unmarshal(data, &one) == nil {
		*l = stringList{one}
	}
	return nil
}

// admits applies a list like ["linux"] or ["!win32"].
func (l stringList) admits(value string) bool {
	positive := slices.ContainsFunc(l, func(s string) bool { return !strings.HasPrefix(s, "!") && s != "any" })
	return !slices.Contains(l, "!"+value) && (!positive || slices.Contains(l, value))
}

func (m *module) runsHere() bool {
	cpu := runtime.GOARCH
	if cpu == "amd64" {
		cpu = "x64"
	}
	return m.OS.admits("linux") && m.CPU.admits(cpu) && m.Libc.admits("glibc")
}

// agrees says whether a lock's entry means the registry's release, and not another file of the
// same name and version.
func (m *module) agrees(locked string, release registry.Release) bool {
	algorithm, _, _ := strings.Cut(release.Integrity, "-")
	if release.Integrity != "" && strings.Contains(locked, algorithm+"-") {
		return strings.Contains(locked, release.Integrity)
	}
	address, _, _ := strings.Cut(m.Resolved, "#")
	return address == "" || strings.HasPrefix(address, gateway.RegistryURL+"/") || strings.HasSuffix(address, "/-/"+path.Base(release.Filename))
}

// readLock returns the packages that this platform needs, each after those that it needs itself.
func readLock(data []byte) ([]*module, error) {
	var lock struct{ Packages map[string]*module }
	if err := json.Unmarshal(data, &lock); err != nil || lock.Packages[""] == nil {
		return nil, failed("npm made a lock that cannot be read")
	}
	if len(lock.Packages) > maxPackages {
		return nil, failed("it has more than %d dependencies", maxPackages)
	}
	// find looks for a package as Node does, from one folder upwards.
	find := func(from, name string) string {
		for ; ; from = path.Dir(from) {
			if key := path.Join(from, "node_modules", name); lock.Packages[key] != nil {
				return key
			}
			if from == path.Dir(from) {
				return ""
			}
		}
	}
	var order []*module
	seen := map[string]bool{}
	var visit func(key string) error
	visit = func(key string) error {
		m := lock.Packages[key]
		if seen[key] || m == nil || m.Optional && !m.runsHere() {
			return nil
		}
		seen[key] = true
		if key != "" && !fs.ValidPath(key) || m.Link && !fs.ValidPath(m.Resolved) {
			return failed("its dependency %s lies outside the package; pack it with its dependencies, or vet the folder above", key)
		}
		var needs []string
		for _, deps := range []map[string]json.RawMessage{m.Dependencies, m.OptionalDependencies, m.PeerDependencies} {
			for _, name := range slices.Sorted(maps.Keys(deps)) {
				needs = append(needs, find(key, name))
			}
		}
		if m.Link {
			if lock.Packages[m.Resolved] == nil {
				return failed("its dependency %s is missing", m.Resolved)
			}
			needs = append(needs, m.Resolved)
		}
		for _, need := range needs {
			if err := visit(need); err != nil {
				return err
			}
		}
		if key == "" {
			return nil
		}
		m.Path = key
		at := strings.LastIndex(key, "node_modules/")
		if at < 0 {
			m.InBundle = true // It is a folder of the target's own.
		} else if m.Name == "" {
			m.Name = key[at+len("node_modules/"):]
		}
		order = append(order, m)
		return nil
	}
	err := visit("")
	return order, err
}
