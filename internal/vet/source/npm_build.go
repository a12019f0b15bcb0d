package source

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// Build is how an npm project makes an entry point that is not there yet.
type Build struct {
	Hooks           []Hook
	DevDependencies map[string]string
	// Entries and Imports are the package's, once it is built.
	Entries []Entry
	Imports []string
	// Above holds settings from outside the project, by paths that start with "../". Describe reads none.
	Above map[string][]byte
}

// buildOf returns nil for a project that is built already, or that has no script to do it.
func buildOf(f folder, manifest object) *Build {
	scripts, b := manifest.at("scripts"), &Build{DevDependencies: dependencySpecs(manifest["devDependencies"])}
	// A prepare script that does not call the build most often only installs git hooks.
	for _, event := range []string{"build", "prepare", "prepack", "prepublishOnly"} {
		if scripts.text(event) == "" {
			continue
		}
		for _, stage := range []string{"pre" + event, event, "post" + event} {
			if command, _ := scripts[stage].(string); command != "" {
				b.Hooks = append(b.Hooks, Hook{Event: stage, Command: command})
			}
		}
		break
	}
	bins := binsOf(f, manifest)
	names := slices.Collect(maps.Keys(bins))
	rankCommands(names, func(name string) bool { return name == path.Base(manifest.text("name")) })
	for _, name := range names[:min(len(names), maxListed)] {
		b.Entries = append(b.Entries, Entry{Name: name, File: bins[name], Declared: true})
	}
	declaresMain := manifest["exports"] != nil || manifest.text("main") != ""
	if declaresMain && npmName().MatchString(manifest.text("name")) {
		b.Imports = []string{manifest.text("name")}
	}
	unbuilt := len(b.Entries) > 0 && !f.has(b.Entries[0].File)
	if len(b.Entries) == 0 {
		started := slices.DeleteFunc(strings.Fields(scripts.text("start")), func(word string) bool { return !strings.HasSuffix(word, "js") })
		for _, file := range append(started[:min(len(started), 1)], manifest.text("main")) {
			if file = inside(file); file != "" {
				b.Entries = append(b.Entries, fileEntry(file))
			}
		}
		unbuilt = len(b.Entries) > 0 && resolveFile(f, b.Entries[0].File) == "" || len(b.Entries) == 0 && declaresMain && mainFile(f, manifest) == ""
	}
	if !unbuilt || b.Hooks == nil {
		return nil
	}
	// These lie elsewhere in a monorepo, which most often keeps the compiler at its root too.
	maps.DeleteFunc(b.DevDependencies, func(_, spec string) bool {
		return strings.HasPrefix(spec, "workspace:") || strings.HasPrefix(spec, "catalog:")
	})
	compiles := slices.ContainsFunc(b.Hooks, func(h Hook) bool { return slices.Contains(strings.Fields(h.Command), "tsc") })
	if _, named := b.DevDependencies["typescript"]; compiles && !named {
		b.DevDependencies["typescript"] = "5"
		if _, named := b.DevDependencies["@types/node"]; !named {
			b.DevDependencies["@types/node"] = "*"
		}
	}
	return b
}
