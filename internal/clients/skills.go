package clients

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxSkillDepth allows for skills that are sorted into folders.
const maxSkillDepth = 3

func (f *finder) skills(from origin) { f.skillsIn(from, from.config, 1) }

func (f *finder) skillsIn(from origin, dir string, depth int) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		f.cannotRead(dir, err)
	}
	if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.EqualFold(e.Name(), "SKILL.md") }); i >= 0 {
		from.config = filepath.Join(dir, entries[i].Name())
		f.folder(from.tool(KindSkill, filepath.Base(dir)), dir)
		if depth > 1 {
			return
		}
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path) // Skills are often links.
		if err != nil || !info.IsDir() || depth > maxSkillDepth || entry.Name() == ".git" || entry.Name() == "node_modules" {
			continue
		}
		// A link is followed to a skill, but not into a tree that could be any size.
		if entry.IsDir() {
			f.skillsIn(from, path, depth+1)
		} else {
			f.skillsIn(from, path, max(depth+1, maxSkillDepth))
		}
	}
}

// folder adds a tool that is a folder.
func (f *finder) folder(t Tool, dir string) {
	switch real, err := filepath.EvalSymlinks(dir); {
	case err != nil || !filepath.IsAbs(dir):
		t.Reason = "Its folder is not on this machine. Install it again, or remove it."
	case f.isShared(real):
		t.Reason = sharedFolder
	default:
		t.Target = real
	}
	f.Tools = append(f.Tools, t)
}

func (f *finder) bundle(from origin) {
	dir := filepath.Dir(from.config)
	f.folder(from.tool(KindMCP, filepath.Base(dir)), dir)
}

func (f *finder) extension(from origin) {
	dir := filepath.Dir(from.config)
	f.plugin(from, filepath.Base(dir), dir, filepath.Base(from.config))
}

// plugin adds a plugin, and the servers in its files, which may be packages that it does not hold.
func (f *finder) plugin(from origin, name, dir string, files ...string) {
	f.folder(from.tool(KindSkill, name), dir)
	from.plugin, from.dir, from.prefix = dir, dir, name+":"
	for _, file := range files {
		from.config, from.bare = filepath.Join(dir, filepath.FromSlash(file)), file == ".mcp.json"
		if !filepath.IsAbs(dir) || !exists(from.config) {
			continue
		}
		if file != pluginManifest {
			f.config(from)
			continue
		}
		// Here the servers are given in place, or as the paths of further files.
		top, content := f.load(from.config)
		if object(top["mcpServers"]) != nil {
			f.scope(from, top, content)
		}
		for _, path := range append(scalars(top["mcpServers"]), scalar(top["mcpServers"])) {
			if path = filepath.Clean(path); filepath.IsLocal(path) && filepath.Ext(path) == ".json" && path != ".mcp.json" {
				from.config, from.bare = filepath.Join(dir, path), true
				f.config(from)
			}
		}
	}
}

const pluginManifest = ".claude-plugin/plugin.json"

func (f *finder) claudePlugins(from origin) {
	top, _ := f.load(from.config)
	var settings map[string]any
	if path := filepath.Join(f.roots(claude)[0], "settings.json"); exists(path) {
		settings, _ = f.load(path)
	}
	byName := object(top["plugins"])
	for _, id := range slices.Sorted(maps.Keys(byName)) {
		installs, several := byName[id].([]any)
		if !several {
			installs = []any{byName[id]}
		}
		for _, install := range installs {
			from.project = scalar(object(install)["projectPath"])
			from.disabled = object(settings["enabledPlugins"])[id] == false
			name, _, _ := strings.Cut(id, "@")
			r := resolver{Machine: f.Machine}
			f.plugin(from, name, r.path(scalar(object(install)["installPath"])), ".mcp.json", pluginManifest)
		}
	}
}
