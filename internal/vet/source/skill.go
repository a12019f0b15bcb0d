package source

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"belljar/internal/text"
)

// Kinds of Part.
const (
	PartHook   = "hook"
	PartServer = "server"
	PartScript = "script"
)

// Limits of what is run and installed for one target. What is past them is listed.
const (
	maxParts        = 40
	maxNodeProjects = 4
)

// Skill is what a skill, a plugin, a folder of them or a server's bundle has to run.
type Skill struct {
	// Parts are in the order in which to run them: hooks, servers, scripts.
	Parts []Part
	// Skipped has a sentence for each thing that cannot be run or installed.
	Skipped []string
	// Bundle says that the only part is the server of a .mcpb or .dxt file.
	Bundle bool

	Requires     []string       // of all its Python code
	NodeProjects map[string]NPM // by folder
	Executables  []string       // files that may have lost their mode on the way here
	Configs      []string       // files that only a client reads, and that may hold a secret
}

// A Part is one hook, server or script. Its paths are relative to the target.
type Part struct {
	Kind string
	// Name is a hook's event or a server's name, and Matcher picks the tools that a hook is for.
	Name, Matcher string
	// File is the code that it runs, or else the file that declares it.
	File string
	// Root is the folder of its plugin or skill. InRoot says that it only works from there.
	Root   string
	InRoot bool
	// A server's Argv and Env may hold ${NAME} and ${NAME:-default}.
	Argv []string
	Env  map[string]string
	// Secrets names the variables that are known to stand for one, whatever they are called.
	Secrets []string
}

// Declares says whether a client would start any of it unasked.
func (s *Skill) Declares() bool {
	return slices.ContainsFunc(s.Parts, func(p Part) bool { return p.Kind != PartScript })
}

// A skillReader fills in a Skill.
type skillReader struct {
	Skill
	f     folder
	files []string
	// roots holds the folders of plugins and skills.
	roots map[string]bool
	// instructions is the text of every SKILL.md.
	instructions strings.Builder
}

// ReadSkill reads the skills and plugins in dir. It returns nil if there are none.
func ReadSkill(dir string) (*Skill, error) {
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	defer f.root.Close()
	r := &skillReader{f: f, roots: map[string]bool{}}
	f.walk(".", func(e fs.DirEntry) bool { return e.Name() == "node_modules" }, func(file string) { r.files = append(r.files, file) })
	plugins := map[string]bool{}
	for _, file := range r.files {
		switch folder := path.Dir(file); {
		case strings.HasSuffix("/"+file, "/.claude-plugin/plugin.json"), strings.HasSuffix("/"+file, "/hooks/hooks.json"):
			plugins[path.Dir(folder)], r.roots[path.Dir(folder)] = true, true
		case isSkillFile(file):
			r.roots[folder] = true
		case path.Base(file) == ".mcp.json":
			r.Configs = append(r.Configs, file)
		}
	}
	if len(r.roots) == 0 {
		return nil, nil
	}
	for _, root := range sortedKeys(r.roots) {
		r.readPlugin(root)
	}
	for _, file := range r.files {
		if isSkillFile(file) {
			r.readInstructions(file, nearest(plugins, file, path.Dir(file)))
		}
	}
	r.readScripts()
	order := []string{PartHook, PartServer, PartScript}
	slices.SortStableFunc(r.Parts, func(a, b Part) int { return slices.Index(order, a.Kind) - slices.Index(order, b.Kind) })
	if len(r.Parts) > maxParts {
		var rest []string
		for _, p := range r.Parts[maxParts:] {
			rest = append(rest, p.File)
		}
		r.Parts = r.Parts[:maxParts]
		r.Skipped = slices.Insert(r.Skipped, 0, fmt.Sprintf("Only %d hooks, servers and scripts are run. Vet each skill by itself for the rest: %s.",
			maxParts, text.Cut(text.List(rest, 20), 2000)))
	}
	r.readDependencies()
	return &r.Skill, nil
}

func isSkillFile(file string) bool { return strings.EqualFold(path.Base(file), "SKILL.md") }

func sortedKeys(set map[string]bool) (keys []string) {
	for key := range set {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

// nearest returns the innermost of folders that holds file.
func nearest(folders map[string]bool, file, fallback string) string {
	for dir := file; dir != "."; {
		if dir = path.Dir(dir); folders[dir] {
			return dir
		}
	}
	return fallback
}

func (r *skillReader) skip(format string, args ...any) {
	if len(r.Skipped) < maxParts {
		r.Skipped = append(r.Skipped, text.Cut(fmt.Sprintf(format, args...), 600))
	}
}

// readDependencies reads the manifests in every folder above a part, and the parts' own headers.
func (r *skillReader) readDependencies() {
	python, above := draft{Package: Package{Python: &Python{}}}, map[string]bool{}
	for _, p := range r.Parts {
		if path.Ext(p.File) == ".py" || path.Ext(p.File) == "" {
			python.require(inlineRequirements(r.f.hint(p.File))...)
		}
		for dir := p.File; dir != "."; above[dir] = true {
			dir = path.Dir(dir)
		}
	}
	r.NodeProjects = map[string]NPM{}
	for _, dir := range sortedKeys(above) {
		root, err := r.f.root.OpenRoot(dir)
		if err != nil {
			continue
		}
		if err := r.readProject(folder{root}, dir, &python); err != nil {
			r.skip("The dependencies in %s/ were not installed: %v.", dir, err)
		}
		_ = root.Close()
	}
	r.Requires = distinct(python.Python.Requires, maxRequirements)
}

func (r *skillReader) readProject(f folder, dir string, python *draft) error {
	plain, err := readRequirements(f)
	if err != nil {
		return err
	}
	pyproject, err := parseTOML("pyproject.toml", f.hint("pyproject.toml"))
	python.require(append(plain, pyproject.at("project").texts("dependencies")...)...)
	if err != nil || !f.has("package.json") {
		return err
	}
	if len(r.NodeProjects) == maxNodeProjects {
		return fmt.Errorf("only %d package.json files are", maxNodeProjects)
	}
	d, err := readNPM(f)
	if err == nil {
		r.NodeProjects[dir] = *d.NPM
	}
	return err
}
