package synth

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// use is what a tool is going to do with a path.
type use int

const (
	useExisting use = iota
	useNew
	useUp // move or delete it
)

const (
	destinations vocabulary = "destination dest dst output out new save to export"
	sources      vocabulary = "source src from input old template"
	// workplaces are folders that a tool works in, whatever it does there.
	workplaces vocabulary = "repo repository project workspace root base working work cwd workdir parent"

	createVerbs vocabulary = "create write save make mkdir touch new export download generate"
	moveVerbs   vocabulary = "move mv rename"
	copyVerbs   vocabulary = "copy cp clone"
	deleteVerbs vocabulary = "delete remove rm rmdir unlink trash"
	folderVerbs vocabulary = "list ls tree search find glob grep scan mkdir rmdir"
)

// paths returns paths in the seeded folder, best first.
func (g *generator) paths(at slot) []string {
	var names []string
	switch use, folder := g.pathUse(at), g.isFolder(at); {
	case folder && use == useNew:
		names = g.newNames("", at.variant)
	case folder && use == useUp:
		names = []string{spareFolder}
	case folder:
		names = []string{".", seedFolder, spareFolder}
	case use == useNew:
		for _, seed := range g.fittingSeeds(at) {
			names = append(names, g.newNames(path.Ext(seed), at.variant)...)
		}
	case use == useUp:
		names = append([]string{spareFile, otherSpareFile}, g.fittingSeeds(at)...)
	default:
		names = g.fittingSeeds(at)
	}
	var absolute []string
	for _, name := range names {
		absolute = append(absolute, path.Join(g.dir, name))
	}
	if isBareName(at) || at.about.any("relative") && !at.about.any("absolute") {
		return append(names, absolute...)
	}
	return append(absolute, names...)
}

// isBareName reports a file's name that the tool will put in a folder of its choice.
func isBareName(at slot) bool {
	return vocabulary("filename name").has(at.name.head()) && !at.about.any("path") && at.about.any("name filename")
}

func (g *generator) pathUse(at slot) use {
	verbs := g.tool.name
	transfers := verbs.any(moveVerbs + " " + copyVerbs)
	name := at.name
	if len(name) > 2 && name[1] == "to" {
		name = slices.Delete(slices.Clone(name), 1, 2) // path_to_file is no destination
	}
	lead := at.about.first(10)
	switch {
	case name.any(workplaces):
		return useExisting
	case name.any(destinations), transfers && name.any("target"), !name.any(sources) && lead.any("save saved output destination"):
		if !transfers && g.isFolder(at) && !name.any("new") {
			return useExisting // few tools make the folder that their output goes into
		}
		return useNew
	case verbs.any(moveVerbs), verbs.any(deleteVerbs) && (len(verbs) == 1 || verbs.any(pathNames)):
		return useUp
	case name.any(sources), at.family.destination, !verbs.any(createVerbs), lead.any("existing"):
		return useExisting
	case g.isFolder(at) && !verbs.any(folderNames+" mkdir"):
		return useExisting
	case slices.ContainsFunc(name, func(w string) bool { return !(pathNames + " name target").has(w) }):
		return useExisting // the image_path of create_thumbnail is its input
	}
	return useNew
}

func (g *generator) isFolder(at slot) bool {
	switch lead := at.about.first(12); {
	case folderNames.has(at.name.head()):
		return true
	case at.name.any(fileNames):
		return false
	case at.name.any(folderNames + " " + workplaces), lead.before(folderNames+" repository project", fileNames):
		return true
	case lead.first(5).any(fileNames):
		return false
	}
	return g.tool.name.any(folderNames+" "+folderVerbs) && (!g.tool.name.any("replace") && !slices.Contains(g.tool.name, "file"))
}

// newNames hold the tool's name, since what an earlier call made may still be there.
func (g *generator) newNames(extension string, variants int) []string {
	stem := "new-" + clip(strings.Join(g.tool.name, "-"), 40)
	if g.sentinel != "" {
		stem += "-again"
	}
	names := []string{stem + extension}
	for n := range variants {
		names = append(names, stem+"-"+strconv.Itoa(n+2)+extension)
	}
	return names
}

// fittingSeeds returns the seeded files, those of the type that is asked for first.
func (g *generator) fittingSeeds(at slot) []string {
	var extensions words
	for _, hint := range hintsOf[string](at) {
		extensions = append(extensions, strings.ToLower(strings.TrimPrefix(path.Ext(hint), ".")))
	}
	var names []string
	for _, clue := range []words{at.name, at.about, g.tool.name, extensions, g.tool.summary} {
		for _, word := range clue {
			for _, kind := range seedKinds {
				if kind.words.has(word) && !slices.Contains(names, kind.path) {
					names = append(names, kind.path)
				}
			}
		}
	}
	for _, kind := range seedKinds {
		if !slices.Contains(names, kind.path) {
			names = append(names, kind.path)
		}
	}
	return names
}

func remotePath(at slot) string {
	switch {
	case at.about.any("api endpoint route url request") || at.name.any("api endpoint route url request"):
		return "/"
	case folderNames.has(at.name.head()):
		return "docs"
	}
	return "README.md"
}
