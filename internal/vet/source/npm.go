package source

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
)

// looseNodeFiles are where a server without a bin usually starts.
var looseNodeFiles = []string{"server.js", "server.mjs", "server.cjs", "index.js", "index.mjs", "index.cjs", "main.js"}

func readPackageJSON(f folder) (manifest object, text string, err error) {
	if text, err = f.text("package.json", maxManifestBytes); err != nil {
		return nil, "", err
	}
	manifest, err = parseJSON("package.json", text)
	return manifest, text, err
}

func readNPM(f folder) (draft, error) {
	manifest, text, err := readPackageJSON(f)
	if err != nil {
		return draft{}, err
	}
	reduced, err := reduceManifest(manifest, text)
	if err != nil {
		return draft{}, err
	}
	d := draft{
		Package: Package{
			Ecosystem:   EcosystemNPM,
			Name:        strings.TrimSpace(manifest.text("name")),
			Version:     strings.TrimSpace(manifest.text("version")),
			Description: manifest.text("description"),
			Server:      manifest.text("mcpName") != "",
			NPM:         &NPM{Manifest: reduced, Lock: f.first("npm-shrinkwrap.json", "package-lock.json")},
		},
		keywords:     manifest.texts("keywords"),
		dependencies: append(manifest.at("dependencies").keys(), manifest.at("peerDependencies").keys()...),
		startCommand: manifest.at("scripts").text("start"),
	}
	for _, key := range []string{"homepage", "repository", "bugs"} {
		for _, item := range asList(manifest[key]) {
			d.Homepages = append(d.Homepages, cmp.Or(asObject(item).text("url"), asText(item)))
		}
	}
	d.NPM.Private, d.NPM.Build = manifest["private"] == true, buildOf(f, manifest)
	main := mainFile(f, manifest)
	if main != "" && npmName().MatchString(d.Name) {
		d.Imports = []string{d.Name}
	}
	if d.Entries = binEntries(f, manifest); len(d.Entries) == 0 {
		guesses := []string{startFile(f, d.startCommand), main, f.first(looseNodeFiles...)}
		for _, file := range distinct(guesses, len(guesses)) {
			d.Entries = append(d.Entries, fileEntry(file))
		}
	}
	return d, nil
}

func looseNode(file string) draft {
	return draft{Package: Package{
		Ecosystem: EcosystemNPM,
		Entries:   []Entry{fileEntry(file)},
		NPM:       &NPM{Manifest: json.RawMessage("{}")},
	}}
}

func fileEntry(file string) Entry { return Entry{Name: path.Base(file), File: file} }

func binEntries(f folder, manifest object) []Entry {
	bins := binsOf(f, manifest)
	names := slices.Collect(maps.Keys(bins))
	unscoped := path.Base(manifest.text("name"))
	rankCommands(names, func(name string) bool { return name == unscoped })
	var entries []Entry
	for _, name := range names {
		if f.has(bins[name]) {
			entries = append(entries, Entry{Name: name, File: bins[name], Declared: true})
		}
	}
	return entries
}

// startFile finds the file that a start script's last node command runs.
func startFile(f folder, script string) string {
	for _, words := range slices.Backward(splitCommands(script)) {
		at := slices.IndexFunc(words, func(word string) bool { return program(word) == "node" })
		for i := at + 1; at >= 0 && i < len(words); i++ {
			if slices.Contains(runnerValueFlags, words[i]) {
				i++
			} else if !strings.HasPrefix(words[i], "-") {
				return resolveFile(f, words[i])
			}
		}
	}
	return ""
}

// mainFile is the file that importing the package loads, or "".
func mainFile(f folder, manifest object) string {
	if exports := manifest["exports"]; exports != nil {
		if root, ok := asObject(exports)["."]; ok {
			exports = root
		}
		return exportedFile(f, exports)
	}
	return cmp.Or(resolveFile(f, manifest.text("main")), resolveFile(f, "."))
}

func exportedFile(f folder, target any) string {
	var choices []any
	switch target := target.(type) {
	case string:
		return f.first(inside(target))
	case []any:
		choices = target
	case map[string]any:
		choices = []any{target["node"], target["import"], target["require"], target["default"]}
	}
	for _, choice := range choices {
		if file := exportedFile(f, choice); file != "" {
			return file
		}
	}
	return ""
}

// resolveFile tries the endings that Node tries for a program.
func resolveFile(f folder, name string) string {
	name = inside(name)
	return f.first(name, name+".js", name+".node", path.Join(name, "index.js"), path.Join(name, "index.node"))
}
