package audit

import (
	"path"
	"sort"
	"strings"

	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/audit/flow"
)

// markShipped follows imports, and the names of files, from every hook and entry point.
func (t *target) markShipped() {
	byName := map[string][]*file{}
	for _, f := range t.files {
		byName[path.Base(f.Path)] = append(byName[path.Base(f.Path)], f)
	}
	sort.Slice(t.files, func(i, j int) bool { return t.files[i].Path < t.files[j].Path })
	spread := func(queue []*file, install bool) {
		// Many files ask after the same names and folders.
		asked := map[string]bool{}
		for ; len(queue) > 0; queue = queue[1:] {
			f := queue[0]
			if f.Shipped {
				continue
			}
			f.Shipped, f.Install = true, install
			for _, link := range f.links {
				queue = append(queue, t.existing(path.Join(path.Dir(f.Path), link), path.Clean(link))...)
			}
			for _, fact := range f.Facts {
				key := string(fact.Kind) + " " + fact.Name
				if fact.Kind == facts.Loads {
					key += " " + f.Language + " " + path.Dir(f.Path)
					if fact.Open {
						key += "*"
					}
				}
				if asked[key] {
					continue
				}
				asked[key] = true
				switch fact.Kind {
				case facts.Loads:
					queue = append(queue, t.loaded(f, fact)...)
				case facts.Mentions:
					// A name alone is weak evidence: it reaches a test's file only if there is no other.
					for _, named := range byName[fact.Name] {
						if !isAside(named.Path) || len(byName[fact.Name]) == 1 && !isAside(fact.Name) {
							queue = append(queue, named)
						}
					}
				}
			}
		}
	}
	spread(t.installHooks(), true)
	spread(t.entryPoints(), false)
}

// loaded returns the files that an import may mean.
func (t *target) loaded(from *file, fact facts.Fact) []*file {
	dir, language := path.Dir(from.Path), from.Language
	var found []*file
	switch {
	case fact.Detail != "": // It is handed to an interpreter, from a folder that we cannot know.
		found, language = t.existing(path.Join(dir, fact.Name), path.Clean(fact.Name)), fact.Detail
		if language == flow.JavaScript {
			found = append(found, t.resolveJavaScript(".", fact.Name, false)...)
		}
	case language == flow.Python:
		return t.resolvePython(dir, fact.Name)
	case language == flow.Go:
		return t.resolveGo(fact.Name)
	case language == flow.TypeScript || language == flow.JavaScript || from.Path == "package.json":
		found, language = t.resolveJavaScript(dir, fact.Name, fact.Open), flow.JavaScript
	}
	// An interpreter runs a file whatever its name is.
	for _, f := range found {
		if !fact.Open && !f.Shipped && !isCode(f.Language) && f.Language != compiled && flow.Parses(language) &&
			!strings.Contains(" .json .css .scss .less .svg .html .vue .svelte ", " "+path.Ext(f.Path)+" ") &&
			(from.Language != flow.TypeScript || path.Ext(f.Path) != ".ts") {
			t.read(f, language)
		}
	}
	return found
}

func (t *target) existing(paths ...string) (found []*file) {
	for _, p := range paths {
		if f := t.byPath[p]; f != nil {
			found = append(found, f)
		}
	}
	return found
}

// under returns the files whose paths start with prefix.
func (t *target) under(prefix string) (found []*file) {
	for i := sort.Search(len(t.files), func(i int) bool { return t.files[i].Path >= prefix }); i < len(t.files); i++ {
		if !strings.HasPrefix(t.files[i].Path, prefix) {
			break
		}
		found = append(found, t.files[i])
	}
	return found
}

// resolveJavaScript follows Node's rules and TypeScript's. With open, name is only how the path starts.
func (t *target) resolveJavaScript(dir, name string, open bool) (found []*file) {
	relative := strings.HasPrefix(name, ".")
	joined := path.Join(dir, name)
	if open || !relative && (strings.HasPrefix(name, "#") || strings.HasPrefix(name, "@/") || strings.HasPrefix(name, "~/")) {
		// With no fixed start, or by an alias, it may be any file but a test's.
		if strings.HasSuffix(name, "/") {
			joined += "/"
		}
		if joined = strings.TrimPrefix(joined, "./"); !relative {
			joined = ""
		}
		for _, f := range t.under(joined) {
			if (f.Language == flow.JavaScript || f.Language == flow.TypeScript) && !isAside(f.Path[strings.LastIndex(joined, "/")+1:]) {
				found = append(found, f)
			}
		}
		return found
	}
	if !relative {
		// A dependency that came inside the package is shipped with it.
		for ; len(found) == 0; dir = path.Dir(dir) {
			if found = t.resolveJavaScript(path.Join(dir, "node_modules"), "./"+name, true); dir == "." {
				break
			}
		}
		return found
	}
	stem := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(joined, ".js"), ".mjs"), ".cjs")
	for _, candidate := range []string{joined, stem, joined + "/index"} {
		for _, ending := range []string{"", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx", ".jsx", ".node"} {
			if found = t.existing(path.Clean(candidate + ending)); found != nil {
				return found
			}
		}
	}
	if t.byPath[joined+"/package.json"] != nil {
		return t.resolveJavaScript(joined, "./", true)
	}
	return nil
}

func (t *target) resolvePython(dir, module string) (found []*file) {
	name := strings.TrimLeft(module, ".")
	roots := []string{dir, ".", "src"}
	if dots := len(module) - len(name); dots > 0 {
		roots = []string{path.Join(dir, strings.Repeat("../", dots-1))}
	}
	for _, root := range roots {
		at := root
		for part := range strings.SplitSeq(name, ".") {
			at = path.Join(at, part)
			found = append(found, t.existing(at+".py", at+".pyc", at+"/__init__.py")...)
		}
	}
	return found
}

// resolveGo matches an import path's end against the folders.
func (t *target) resolveGo(importPath string) (found []*file) {
	for ok := true; ok && len(found) == 0; {
		if _, importPath, ok = strings.Cut(importPath, "/"); !ok {
			break
		}
		for _, f := range t.under(importPath + "/") {
			if f.Language == flow.Go && path.Dir(f.Path) == importPath && !strings.HasSuffix(f.Path, "_test.go") {
				found = append(found, f)
			}
		}
	}
	return found
}
