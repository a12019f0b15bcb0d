package synth

import (
	"slices"
	"strings"
)

// role is a meaning of a string that counts for more than its examples.
type role int

const (
	roleNone role = iota
	roleURL
	roleHost
	rolePath
	roleFileURL
	roleRemotePath // inside a remote repository or API
	roleOldText    // what an edit replaces
)

const (
	urlFormats vocabulary = "uri url iri"
	urlNames   vocabulary = "url uri href link website webpage webhook homepage"
	urlWords   vocabulary = "url uri"
	// mayBeURL are names of a URL only if the description says so.
	mayBeURL  vocabulary = "endpoint source src target address location site page image input resource feed remote origin callback server proxy repo repository file path data document video audio base destination"
	hostNames vocabulary = "host hostname domain fqdn"

	fileNames   vocabulary = "file filename filepath pathname"
	folderNames vocabulary = "dir directory directories dirname dirpath folder cwd workdir"
	pathNames              = "path " + fileNames + " " + folderNames
	// mayBePath are names of a path only if the description or the tool's name says so.
	mayBePath vocabulary = "source src destination dest dst target from to input output out location root workspace project repo repository image document"
	// notFiles are kinds of path that have nothing to do with files.
	notFiles  vocabulary = "x xpath jsonpath jmespath pointer selector property field key dot dotted notation svg derivation"
	elsewhere vocabulary = "api endpoint url remote bucket s3 route request http github gitlab dropbox drive cloud"
	// remoteOwners are arguments that place their siblings' paths on a server.
	remoteOwners vocabulary = "owner bucket org organization"
	remoteStores vocabulary = "repo repository project drive site"

	editVerbs vocabulary = "edit replace patch substitute"
	textNames vocabulary = "text string str content"
)

// family is what the names around a slot say about it.
type family struct {
	remote      bool // paths are on some server
	path        bool // one of them is a path
	destination bool // one of them says where the output goes
}

func (f family) with(names []string) family {
	var method, headers bool
	for _, name := range names {
		w := splitWords(clip(name, maxName))
		head := w.head()
		f.remote = f.remote || len(w) > 0 && remoteOwners.has(w[0]) && !pathNames.has(head) ||
			len(w) == 2 && remoteStores.has(w[0]) && vocabulary("id slug").has(head)
		f.path = f.path || pathNames.has(head)
		f.destination = f.destination || w.any(destinations) && (len(w) == 1 || pathNames.has(head))
		method, headers = method || name == "method", headers || vocabulary("header body").has(head)
	}
	f.remote = f.remote || method && headers
	return f
}

func (g *generator) roleOf(sh shape, at slot) role {
	head, format := at.name.head(), sh.format()
	switch {
	case sh.enum() != nil:
		return roleNone
	case urlWords.has(head) && strings.Contains(at.description, "file://") && !strings.Contains(at.description, "http"):
		return roleFileURL
	case isURL(sh, at):
		return roleURL
	case format == "hostname" || format == "idn-hostname" || format == "" && hostNames.has(head),
		head == "name" && len(at.name) == 2 && hostNames.has(at.name[0]):
		return roleHost
	case g.isPath(format, at):
		if isRemote(at) {
			return roleRemotePath
		}
		return rolePath
	case at.family.path && at.name.any("old original") && (len(at.name) == 1 || at.name.any(textNames)),
		at.family.path && g.tool.name.any(editVerbs) && at.name.any("search find pattern needle"):
		return roleOldText
	}
	return roleNone
}

func isURL(sh shape, at slot) bool {
	head := at.name.head()
	hints := slices.Concat(hintsOf[string](at), proseExamples(at.description))
	switch {
	case urlFormats.has(sh.format()), slices.ContainsFunc(hints, isWebURL) && !hostNames.has(head):
		return true
	case slices.ContainsFunc(sh, func(s *schema) bool { return strings.HasPrefix(strings.TrimLeft(s.pattern, "^(?:"), "http") }):
		return true
	case vocabulary("uri").has(head) && len(hints) > 0 && strings.Contains(hints[0], ":"):
		return false // an identifier in a scheme of the server's own
	case urlNames.has(head):
		return true
	case hostNames.has(head):
		return false
	case mayBeURL.has(head):
		// In "the path part of the URL", the URL is not the subject.
		return at.about.first(8).any(urlWords) && (at.about.before(urlWords, "path") || at.about.first(8).any("or"))
	}
	lead := at.about.first(3)
	return lead.any(urlWords) && lead.before(urlWords, "of for from in") && !at.about.first(4).any("pattern slug path parameter encoded safe friendly filter") &&
		!vocabulary("pattern filter slug regex glob").has(head)
}

func isRemote(at slot) bool {
	if at.name.any("local") || at.about.first(6).any("local") {
		return false
	}
	return at.family.remote || at.name.any(elsewhere) || at.about.first(12).any(elsewhere) && !at.about.any("local absolute")
}

func isWebURL(s string) bool {
	return (strings.HasPrefix(s, "https://") || strings.HasPrefix(s, "http://")) && !strings.Contains(s, " ")
}

func (g *generator) isPath(format string, at slot) bool {
	head, lead := at.name.head(), at.about.first(8)
	switch {
	case vocabulary("path file-path directory-path").has(format):
		return true
	case format != "" || at.name.any(notFiles) && !at.name.any(fileNames) || lead.any("base64"):
		return false
	case head == "path" && at.name.any("json") && !lead.any(fileNames), lead.any(notFiles) && !lead.any(fileNames+" "+folderNames):
		return false
	case pathNames.has(head):
		return !lead.before("id", "path name")
	case head == "name":
		return len(at.name) > 1 && pathNames.has(at.name[len(at.name)-2])
	case mayBePath.has(head):
		if len(lead) == 0 {
			return g.tool.name.any(pathNames) && !remoteStores.has(head)
		}
		return lead.any("path "+folderNames) || lead.first(3).any(fileNames)
	}
	return at.about.first(3).before("path", "of for from in")
}
