package tokens

import (
	"path"
	"strings"
)

const (
	rust       = "rust"
	ruby       = "ruby"
	java       = "java"
	kotlin     = "kotlin"
	csharp     = "csharp"
	clang      = "c"
	cpp        = "cpp"
	php        = "php"
	perl       = "perl"
	swift      = "swift"
	lua        = "lua"
	powershell = "powershell"
	batch      = "batch"
)

// syntax is what tells one language's tokens from another's.
type syntax struct {
	language     string
	lineComments []string
	// blockComment is an opener and a closer, and blockDoc the same for the starts of lines.
	blockComment, blockDoc [2]string
	nestedComments         bool

	escape byte
	// characters says that '…' is one character, and plainSingle that it is text without escapes.
	characters, plainSingle bool
	// multiline says that "…" may span lines.
	multiline, tripleQuotes bool
	// field opens an expression inside a string, and dollars says that $name is one too.
	field   string
	dollars bool
	heredoc string
	// backticks run a command, and patterns are /…/.
	backticks, patterns bool

	sigils string
	// concat joins strings, besides +, and arrows says that -> leads to a member.
	concat string
	arrows bool
	// function is the keyword that starts one. Without it, a type does.
	function string
	// lineEnds says that a statement needs no semicolon, ends that blocks close with `end`, and
	// bareCalls that arguments need no brackets.
	lineEnds, ends, bareCalls bool
}

// Language returns the language of a file with this name, or "" if it is not one of this package's.
func Language(name string) string { return syntaxOf(name).language }

func syntaxOf(name string) syntax {
	base := strings.ToLower(name[strings.LastIndexAny(name, `/\`)+1:])
	extension := path.Ext(base)
	if base == "rakefile" || base == "gemfile" {
		extension = ".rb"
	}
	s := syntax{lineComments: []string{"//"}, blockComment: [2]string{"/*", "*/"}, escape: '\\', characters: true}
	script := syntax{lineComments: []string{"#"}, escape: '\\', plainSingle: true, multiline: true}
	switch extension {
	case ".rs":
		s.language, s.function, s.nestedComments, s.multiline = rust, "fn", true, true
	case ".java":
		s.language, s.tripleQuotes = java, true
	case ".kt", ".kts":
		s.language, s.function, s.field = kotlin, "fun", "${"
		s.nestedComments, s.tripleQuotes, s.dollars, s.lineEnds = true, true, true, true
	case ".cs", ".csx":
		s.language, s.tripleQuotes = csharp, true
	case ".c", ".h":
		s.language, s.arrows = clang, true
	case ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx":
		s.language, s.arrows = cpp, true
	case ".swift":
		s.language, s.function, s.field = swift, "func", `\(`
		s.nestedComments, s.tripleQuotes, s.lineEnds = true, true, true
	case ".rb", ".rake", ".gemspec":
		s = script
		s.language, s.function, s.field, s.heredoc, s.sigils, s.blockDoc = ruby, "def", "#{", "<<", "$@", [2]string{"=begin", "=end"}
		s.backticks, s.patterns, s.lineEnds, s.ends, s.bareCalls = true, true, true, true, true
	case ".php", ".phtml":
		s = script
		s.lineComments, s.blockComment = []string{"//", "#"}, [2]string{"/*", "*/"}
		s.language, s.function, s.field, s.heredoc, s.sigils, s.concat = php, "function", "{$", "<<<", "$", "."
		s.backticks, s.dollars, s.arrows = true, true, true
	case ".pl", ".pm":
		s = script
		s.language, s.function, s.heredoc, s.sigils, s.concat, s.blockDoc = perl, "sub", "<<", "$@", ".", [2]string{"=", "=cut"}
		s.backticks, s.patterns, s.dollars, s.arrows, s.bareCalls = true, true, true, true, true
	case ".lua":
		s = syntax{language: lua, lineComments: []string{"--"}, escape: '\\', function: "function", concat: ".."}
		s.lineEnds, s.ends, s.bareCalls = true, true, true
	case ".ps1", ".psm1", ".psd1":
		s = script
		s.language, s.function, s.field, s.sigils, s.blockComment = powershell, "function", "$(", "$", [2]string{"<#", "#>"}
		s.escape, s.dollars, s.lineEnds = '`', true, true
	case ".bat", ".cmd":
		s.language = batch
	}
	return s
}
