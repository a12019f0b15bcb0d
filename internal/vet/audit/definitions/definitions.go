// Package definitions finds what an MCP server's source would tell an agent: its tools, prompts,
// resources and instructions. It works on the common tree, so it knows shapes and not languages.
package definitions

import (
	"slices"
	"strings"

	"belljar/internal/vet/audit/tree"
)

// The kinds of Definition.
const (
	Tool         = "tool"
	Prompt       = "prompt"
	Resource     = "resource"
	Instructions = "instructions"
)

// Definition is one thing that a server announces. In its texts, a part that is only known at run
// time is "…", and alternatives are on lines of their own.
type Definition struct {
	Kind string
	// Name is empty for instructions. A name that is imported is given as its constant is spelled.
	Name, Description string
	// Parameters is every description in its schema or signature.
	Parameters []string
	// ReadOnly and Destructive are its annotations, and nil where it has none.
	ReadOnly, Destructive *bool
	Line                  int
}

// Find returns a file's definitions in the order of their lines, without repeats.
func Find(root *tree.Node) []Definition {
	if root == nil {
		return nil
	}
	f := &finder{resolver: newResolver(root), seen: map[identity]bool{}}
	f.walk(value{root, f.file}, "")
	slices.SortStableFunc(f.found, func(a, b Definition) int { return a.Line - b.Line })
	return f.found
}

type finder struct {
	*resolver
	found []Definition
	seen  map[identity]bool
}

type identity struct{ kind, name, description, parameters string }

// walk looks for definitions in v. label is the name that v is stored under or passed to, which
// tells a table of tools from a table of commands.
func (f *finder) walk(v value, label string) {
	switch v.Kind {
	case tree.Object:
		f.refill()
		f.object(v, label)
		f.table(v, label)
	case tree.Call:
		f.refill()
		f.call(v)
		if name := calleeLabel(v.Kids[0]); name != "freeze" {
			label = name
		}
	case tree.Keyword, tree.Declare:
		// The entries of a table are labelled as the table is.
		if v.Kind == tree.Declare || kindOf(label) == "" || len(v.Kids) == 0 || v.Kids[0].Kind != tree.Object {
			label = v.Text
		}
	case tree.Assign:
		label = v.Kids[0].Text
	case tree.Func:
		if v.Text != "" {
			label = v.Text
		}
	}
	inner := f.inside(v)
	for _, kid := range v.Kids {
		if len(kid.Kids) > 0 {
			f.walk(value{kid, inner}, label)
		}
	}
}

func calleeLabel(callee *tree.Node) string {
	if callee.Kind == tree.Call && len(callee.Kids) == 2 && callee.Kids[0].Text == "require" {
		return callee.Kids[1].Text
	}
	return calleeName(callee)
}

// calleeName is the last name in a callee. Compilers write (0, lib.name)(…).
func calleeName(callee *tree.Node) string {
	for callee.Kind == tree.Group && len(callee.Kids) > 0 {
		callee = callee.Kids[len(callee.Kids)-1]
	}
	if callee.Kind != tree.Name && callee.Kind != tree.Member {
		return ""
	}
	return callee.Text
}

// kindOf returns the kind of definition that a label speaks of, if any.
func kindOf(label string) string {
	for _, kind := range [...]string{Prompt, Resource, Tool} {
		if mentions(label, kind) {
			return kind
		}
	}
	return ""
}

func mentions(label string, words ...string) bool {
	label = strings.ToLower(label[:min(len(label), maxName)])
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(label, word) })
}

// maxName is the longest name that MCP allows a tool.
const maxName = 128

func (f *finder) add(d Definition) {
	d.Description = strings.TrimSpace(d.Description)
	if d.Name == "" && d.Description == "" {
		return
	}
	if id := (identity{d.Kind, d.Name, d.Description, strings.Join(d.Parameters, "\x00")}); !f.seen[id] {
		f.seen[id] = true
		f.found = append(f.found, d)
	}
}

// name returns the name that v gives, or "" if it is decided at run time.
func (f *finder) name(v value) string {
	name, _, _ := strings.Cut(f.text(v), "\n")
	if name != "" || v.Node == nil {
		return name
	}
	if (v.Kind == tree.Name || v.Kind == tree.Member) && f.imported(v) && (isConstant(v.Text) || mentions(v.Text, "toolname")) {
		return v.Text
	}
	if v.Kind == tree.Member && v.Text == "value" {
		return f.name(v.kid(0))
	}
	return ""
}

func isConstant(name string) bool { return name != "" && 'A' <= name[0] && name[0] <= 'Z' }

// fill completes d from the fields of an object, or the named arguments of a call.
func (f *finder) fill(d *Definition, config value) {
	if name := f.name(f.field(config, "name")); name != "" {
		d.Name = name
	}
	if description := f.text(f.field(config, "description")); description != "" {
		d.Description = description
	} else if d.Description == "" {
		d.Description = f.text(f.result(f.resolve(f.field(config, "getdescription"))))
	}
	for _, key := range [...]string{"inputschema", "parameters", "parametersschema", "schema", "input", "argsschema", "arguments", "args", "params", "outputschema"} {
		f.describe(d, f.field(config, key))
	}
	f.annotate(d, config)
	f.annotate(d, f.field(config, "annotations"))
}

func (f *finder) annotate(d *Definition, annotations value) {
	if hint := f.truth(f.field(annotations, "readonlyhint")); hint != nil {
		d.ReadOnly = hint
	}
	if hint := f.truth(f.field(annotations, "destructivehint")); hint != nil {
		d.Destructive = hint
	}
}

func (f *finder) truth(v value) *bool {
	if v.Node != nil && v.Kind == tree.Group && len(v.Kids) == 1 && (v.Kids[0].Text == "0" || v.Kids[0].Text == "1") {
		return new(v.Kids[0].Text == "0") // A minifier's !0 and !1.
	}
	if v.Node != nil && v.Kind == tree.Call && len(v.Kids) == 2 && mentions(calleeName(v.Kids[0]), "ptr", "bool", "some", "new") {
		v = v.kid(1)
	}
	if v = f.resolve(v); v.is(tree.Number) && (v.Text == "true" || v.Text == "false") {
		return new(v.Text == "true")
	}
	return nil
}
