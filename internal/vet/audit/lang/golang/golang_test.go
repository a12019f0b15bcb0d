package golang

import (
	"strings"
	"testing"
)

const header = "package p\n"

var lowerings = []struct{ src, want string }{
	{`import ("os/exec"; x "a"; . "b"; _ "c")`, `(declare exec (import os/exec)) (declare x (import a)) (declare * (import b)) (import c)`},
	{`import ("h/go-jose/v4"; "h/yaml.v3")`, `(declare jose (import h/go-jose/v4)) (declare yaml (import h/yaml.v3))`},
	{`var a, err = f(nil, []byte("x" + y + "z"))`, `(declare a (call f nil (call []byte (concat "x" y "z")))) (declare err)`},
	{`var t = []*mcp.Tool{{Name: "a"}}`, `(declare t (list (object mcp.Tool (keyword Name "a"))))`},
	{`var m = map[string]any{"a": &T{}, b: c["d"]}`, `(declare m (object (keyword a (object T)) (group b (member d c))))`},
	{`func (s *S[T]) A(int) {}; func (S) B() {}`,
		`(declare S (object (keyword A (func A (group (declare _)) (declare s this))) (keyword B (func B (group)))))`},
	{`func f() { exec := exec.Command(); exec.Run() }`,
		`(declare f (func f (group) (declare exec'1 (call (member Command exec))) (call (member Run exec'1))))`},
	{`func f(a T) { a, b := 1, 2; _ = g(); b += a }`, `(declare f (func f (group (declare a)) (assign a 1) (declare b 2) (call g) (assign += b a)))`},
	{`func f() { if a := g(); a > 1 { go h() } else { defer i() } }`,
		`(declare f (func f (group) (scope (declare a (call g)) (if (compare > a 1) (call h) (call i)))))`},
	{`func f() { for _, v := range a { c <- v } }`, `(declare f (func f (group) (scope (declare v (index a 0)) (assign += c v))))`},
	{`func f() { switch a { case 1: g() }; select { case v := <-c: h(v) } }`,
		`(declare f (func f (group) (if a (if 1 (call g))) (scope (declare v (group c)) (call h v))))`},
	{`func f() (a T) { return b, c }`, `(declare f (func f (group) (declare a) (return (group b c)) (return a)))`},
}

func TestLinesIgnoreDirectives(t *testing.T) {
	root := Parse("a.go", []byte(header+"//line b.go:90\nvar _ = a(\n\"s\").\nb()")).Root
	for node, want := range map[string]int{`(call a "s")`: 3, `"s"`: 4, `(call (member b (call a "s")))`: 5} {
		if got := lineOf(root, node); got != want {
			t.Errorf("%s is on line %d, want %d", node, got, want)
		}
	}
}

func TestReadsOnAfterErrors(t *testing.T) {
	file := Parse("a.go", []byte(header+strings.Repeat("var a = 1 2\n", 30)+"var _ = 0\nvar _ = last()"))
	if len(file.Gaps) == 0 || file.Gaps[0].Line != 2 || lineOf(file.Root, "(call last)") != 33 {
		t.Errorf("%v %v", file.Root, file.Gaps)
	}
}

func TestHostileNesting(t *testing.T) {
	for _, c := range [][2]string{{"(", ")"}, {"!", ""}, {"a.", ""}, {"a+", ""}, {"f(", ")"}, {"T{", "}"}, {"func(){", "}"}} {
		for _, n := range []int{5000, 120_000} {
			src := []byte(header + "var _ = " + strings.Repeat(c[0], n) + "a" + strings.Repeat(c[1], n))
			checkShape(t, src, Parse("a.go", src))
		}
	}
}
