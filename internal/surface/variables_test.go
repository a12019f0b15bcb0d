package surface

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"belljar/internal/text"
)

const variableName = `BELLJAR_[A-Z0-9_]+`

func TestSurfaceOfTheEnvironment(t *testing.T) {
	// Belljar sets this one for itself.
	const private = "BELLJAR_GUEST_INIT"
	var facts []string
	add := func(reader string, names []string) {
		for _, name := range names {
			if name != private {
				facts = append(facts, reader+" reads "+name)
			}
		}
	}
	add("belljar", goVariables(sources(".go", "cmd", "internal")))
	add("the Go SDK", goVariables(sources(".go", "client")))
	add("the Python SDK", matches(`environ\.get\("(`+variableName+`)"`, sources(".py", "sdk/python/src")))
	add("the interpreter", matches(`environ\.get\("(`+variableName+`)"`, sources(".py", "internal/guest/kernel")))
	add("the plugin", matches(`\$\{?(`+variableName+`)`, sources(".sh", "integrations/claude-code")))
	Hold(t, "variables", facts)
}

// sources reads the product's files with an ending, below some folders of the module.
func sources(ending string, folders ...string) (contents []string) {
	module := os.DirFS("../..")
	for _, folder := range folders {
		must(0, fs.WalkDir(module, folder, func(name string, _ fs.DirEntry, err error) error {
			if path.Base(name) == "testdata" || text.Within(name, "internal/surface", "internal/cluster/rig") {
				return fs.SkipDir
			}
			if strings.HasSuffix(name, ending) && !strings.HasSuffix(name, "_test.go") {
				contents = append(contents, string(must(fs.ReadFile(module, name))))
			}
			return err
		}))
	}
	return contents
}

func matches(pattern string, contents []string) (names []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(strings.Join(contents, "\n"), -1) {
		names = append(names, match[1])
	}
	return names
}

// goVariables finds the names that are a call's one argument, as they are or by a constant given to Getenv.
// A name in a message, or one that is only set for a child, does not count.
func goVariables(contents []string) (names []string) {
	whole := regexp.MustCompile("^" + variableName + "$")
	literal := func(e ast.Expr) (name string, ok bool) {
		if l, is := e.(*ast.BasicLit); is {
			name, _ = strconv.Unquote(l.Value)
		}
		return name, whole.MatchString(name)
	}
	constants, looked := map[string]string{}, map[string]bool{}
	for _, content := range contents {
		if !strings.Contains(content, "BELLJAR_") && !strings.Contains(content, "Getenv") {
			continue
		}
		for node := range ast.Preorder(must(parser.ParseFile(token.NewFileSet(), "", content, parser.SkipObjectResolution))) {
			switch n := node.(type) {
			case *ast.ValueSpec:
				for i, value := range n.Values {
					if name, ok := literal(value); ok {
						constants[name] = n.Names[i].Name
					}
				}
			case *ast.CallExpr:
				if len(n.Args) != 1 {
					break
				}
				if name, ok := literal(n.Args[0]); ok {
					names = append(names, name)
				} else if lastName(n.Fun) == "Getenv" {
					looked[lastName(n.Args[0])] = true
				}
			}
		}
	}
	for name, constant := range constants {
		if looked[constant] {
			names = append(names, name)
		}
	}
	return names
}

func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.Ident:
		return e.Name
	}
	return ""
}

func TestAVariableCountsOnlyWhereItIsRead(t *testing.T) {
	got := goVariables([]string{`package a
		const read, unread = "BELLJAR_B", "BELLJAR_C"
		var _ = []any{os.Getenv("BELLJAR_A"), os.Getenv(a.read), quote(unread), errors.New("BELLJAR_D is odd"), "BELLJAR_E", set("BELLJAR_F", "")}`})
	if !slices.Equal(got, []string{"BELLJAR_A", "BELLJAR_B"}) {
		t.Errorf("got %q", got)
	}
}
