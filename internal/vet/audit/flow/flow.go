// Package flow resolves names and follows values through one file's tree, and states what the code
// does as facts. It is pure.
//
// A variable holds all that is ever stored in it, so the order of statements does not matter, and
// the file is walked until nothing more is learned. A function is summed up by where its parameters
// go, so that what one caller passes in is never taken for another's. A call that is neither in
// the file nor in our tables passes nothing on: we would rather miss a flow than invent one.
package flow

import (
	"slices"
	"strings"

	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/audit/lang/golang"
	"belljar/internal/vet/audit/lang/javascript"
	"belljar/internal/vet/audit/lang/python"
	"belljar/internal/vet/audit/lang/shell"
	"belljar/internal/vet/audit/lang/tokens"
	"belljar/internal/vet/audit/tree"
)

// The languages with parsers of their own. Any other is read by its tokens.
const (
	JavaScript = "javascript"
	TypeScript = "typescript"
	Python     = "python"
	Go         = "go"
	Shell      = "shell"
)

// Parses says whether a language has a parser of its own.
func Parses(language string) bool {
	return slices.Contains([]string{JavaScript, TypeScript, Python, Go, Shell}, language)
}

// Parse lowers a file to the common tree.
func Parse(language, name string, src []byte) tree.File {
	switch language {
	case JavaScript, TypeScript:
		return javascript.Parse(name, src)
	case Python:
		return python.Parse(name, src)
	case Go:
		return golang.Parse(name, src)
	case Shell:
		return shell.Parse(name, src)
	}
	return tokens.Parse(name, src)
}

const (
	// maxPasses bounds how many times a value can be carried backwards through a file.
	maxPasses = 4
	// maxNesting bounds code inside strings inside code.
	maxNesting = 3
)

// analysis is one file's.
type analysis struct {
	language string
	apis     map[string]api
	nesting  int

	// scopes holds each scope's variables, in the order of the walk, from one pass to the next.
	scopes    []*scope
	nextScope int
	visible   map[string][]*variable
	// globals holds what is assigned without a declaration.
	globals map[string]*variable
	// starred lists the modules whose names were all imported.
	starred []string
	objects map[*tree.Node]*object
	this    *object
	frame   *frame
	// downloads maps a path that a download was saved at to where it came from.
	downloads map[string]*origin
	nested    map[nestedKey][]facts.Fact
	// modules holds those that the file loads.
	modules map[string]bool

	pass int
	// learned is set when a pass finds out something that an earlier part of it may have needed.
	learned bool
	// engaged is set once the file names anything from which an effect can be reached. Most never
	// do, and one pass tells all about them.
	engaged bool
	// effects counts the acts met so far, and exits the ways out.
	effects, exits int
	generated      int
	facts          []facts.Fact
	stated         map[facts.Fact]bool
}

// Analyze returns the facts of a file, each once.
func Analyze(language string, root *tree.Node) []facts.Fact {
	return newAnalysis(language, 0).run(root)
}

func newAnalysis(language string, nesting int) *analysis {
	if language == TypeScript {
		language = JavaScript
	}
	return &analysis{
		language: language, apis: apisOf(language), nesting: nesting, engaged: language == Shell,
		visible: map[string][]*variable{}, globals: map[string]*variable{}, objects: map[*tree.Node]*object{},
		downloads: map[string]*origin{}, nested: map[nestedKey][]facts.Fact{}, modules: map[string]bool{},
	}
}

// generatedNames is how many names like _0x3fa2 show that an obfuscator has been at work.
const generatedNames = 12

func (a *analysis) run(root *tree.Node) []facts.Fact {
	for ; a.pass == 0 || a.learned && a.engaged && a.pass < maxPasses; a.pass++ {
		a.learned, a.nextScope, a.generated = false, 0, 0
		a.facts, a.stated = nil, map[facts.Fact]bool{}
		a.inFrame(&function{}, func() { a.eval(root) })
	}
	return a.facts
}

func (a *analysis) state(at *tree.Node, fact facts.Fact) {
	fact.Line, fact.Column = int(at.Line), int(at.Column)
	key := fact
	if key.Column = 0; fact.Kind == facts.Mentions || fact.Kind == facts.Loads {
		key.Line = 0
	}
	if !a.stated[key] {
		a.stated[key] = true
		a.facts = append(a.facts, fact)
	}
}

type nestedKey struct {
	language, code string
	taint          taint
}

// holeName stands, in code inside a string, for the parts that are not fixed.
const holeName = "belljar_hole"

// analyzeString states the facts of code that is held in a string, as facts of the place that runs it.
func (a *analysis) analyzeString(at *tree.Node, language string, code value, adjust func(*facts.Fact)) {
	if a.nesting == maxNesting {
		return
	}
	key := nestedKey{language, code.text, code.taint}
	found, known := a.nested[key]
	if !known {
		inner, filler := newAnalysis(language, a.nesting+1), holeName
		inner.downloads = a.downloads // One command may save what the next one runs.
		// Only what is sent matters of a part: a downloaded word in a command is not a downloaded command.
		inner.globals[holeName] = &variable{value: value{taint: code.taint & secrets, origin: code.origin}}
		if language == Shell {
			filler = "${" + holeName + "}"
		}
		found = inner.run(Parse(language, "string", []byte(strings.ReplaceAll(code.text, hole, filler))).Root)
		a.nested[key] = found
	}
	for _, fact := range found {
		if adjust != nil {
			adjust(&fact)
		}
		a.state(at, fact)
	}
}
