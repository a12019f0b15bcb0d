package javascript

import (
	"bytes"
	"strings"
	"testing"

	"belljar/internal/vet/audit/tree"
)

var lowerings = []struct{ extension, src, want string }{
	{"js", "#!/usr/bin/env node\nreturn await f()", `(return (group (call f)))`},
	{"js", `import d, {a as b, default as c} from "m"`, `(declare d (import m)) (declare b (member a (import m))) (declare c (import m))`},
	{"js", `import * as n from "m" with {type: "json"}; import "x"; export * as y from "y"`, `(declare n (import m)) (import x) (import y)`},
	{"js", `export const a = import("m"); export {a}; export default function () {}`, `(declare a (call import "m")) (func (group))`},
	{"js", `(0, a.f)(x?.["y"]?.[z]?.())`, `(call (member f a) (call (index (member y x) z)))`},
	{"js", `new a.B(...c).d; new E`, `(member d (call (member B a) (group c))) (call E)`},
	{"js", "t`a${b}c`; `d`", `(call t (concat "a" b "c")) "d"`},
	{"js", `/[/]a\/b/g.exec(a / b / c)`, `(call (member exec (call RegExp "[/]a\\/b")) (group a b c))`},
	{"js", `if (a) /'/; else b++ / 2`, `(if a (call RegExp "'") (group b 2))`},
	{"js", `\u0065val("\x41\101\u{41}\ud83d\ude00\n")`, `(call eval "AAA😀\n")`},
	{"js", "// a\u2028b() // c\rd()", `(call b) (call d)`},
	{"js", `a + "b" + c; x += !y; a >>>= b >= c`, `(concat a "b" c) (assign += x (group y)) (assign += a (compare >= b c))`},
	{"js", `a && b && c(), x = d || e ? f : g`, `(if (group a b) (call c)) (assign x (if (group d e) f g))`},
	{"js", `switch (a) { case 1: b(); default: c }`, `(if a (group (if 1 (call b)) (group c)))`},
	{"js", `{ var a = 1 } { let b; var c = 2 }`, `(declare c) (group (declare a 1)) (scope (declare b) (assign c 2))`},
	{"js", `for (const a of b) c(a)`, `(scope (declare a (index b 0)) (call c a))`},
	{"js", `try { a } catch (e) { throw e }`, `(group (group a) (scope (declare e) (group e)))`},
	{"js", `const {a: b} = f()`, `(declare b (member a (call f)))`},
	{"js", `const {a, b = 1} = p.env`, `(declare a (member a (member env p))) (declare b (group (member b (member env p)) 1))`},
	{"js", `let [, a, ...b] = f()`, `(declare %1 (call f)) (declare a (index %1 1)) (declare b %1)`},
	{"js", `({a: b.c, [d]: e} = f)`, `(group (assign (member c b) (member a f)) (assign e (index f d)))`},
	{"js", `async ({a} = b, c = 1, ...d) => a`, `(func (group (declare %1 b) (declare c 1) (declare d)) (declare a (member a %1)) (return a))`},
	{"js", "a => {}\n(b)", `(func (group (declare a))) b`},
	{"js", `x = function f() {}; function* g() { yield /a/ }`, `(assign x (func f (group) (declare f))) (declare g (func g (group) (return (call RegExp "a"))))`},
	{"js", `x = {a, get: 1, get b() {}, ...c}`, `(assign x (object (keyword a a) (keyword get 1) (keyword b (func b (group))) (group c)))`},
	{"js", `class A extends B { #a = 1; static { c } m() { this.#a } }`, `(declare A (object B (keyword #a 1) (scope c) (keyword m (func m (group) (member #a this)))))`},
	{"js", `with (a) l: async(let, 010)`, `(group a (call async let 010))`},
	{"js", `function f(a: number) {}`, `(declare f (func f (group (declare a))))`},
	{"jsx", `<A.B c="\" d-e={f()}>it's {g} <p/></A.B>`, `(call (member B A) (object (keyword c "\\") (keyword d-e (call f))) "it's" g (group (object)))`},
	{"ts", `import type T from "t"; import {type U, v} from "m"; import w = require("w")`, `(declare v (member v (import m))) (declare w (call require "w"))`},
	{"ts", "declare const process: any; interface I<T> extends J { a(): T }\ntype U<T> = T extends `a${infer B}` ? B : never", ``},
	{"ts", `f<Map<A, B[]>>(<T>x!, y as Z[]); a < b || c > (d)`, `(call f x y) (if (compare < a b) (compare > c d))`},
	{"ts", `a < [f()] > (b)`, `(compare > (compare < a (list (call f))) b)`},
	{"ts", `a ? (b) : c => d; a ? (b): c => d : e`, `(if a b (func (group (declare c)) (return d))) (if a (func (group (declare b)) (return d)) e)`},
	{"ts", `enum E { A = 1 << 2, B } namespace N.M { export var a }`, `(declare E (object (keyword A (group 1 2)))) (scope (declare a))`},
	{"ts", `function f(): void; function f(this: T, a?: A): a is B {}`, `(declare f (func f (group (declare a))))`},
	{"ts", `@d class A { constructor(private a: T) {} }`, `(declare A (object (keyword constructor (func constructor (group (declare a)) (assign (member a this) a))))) (call d A)`},
	{"tsx", `<T,>(a?: T): T => <b/>`, `(func (group (declare a)) (return (group (object))))`},
}

// checkPlaces looks up each name in the source, at the place that its node gives.
func checkPlaces(t *testing.T, name string, src []byte, file tree.File) {
	lines := bytes.Split(src, []byte("\n"))
	var walk func(n *tree.Node)
	walk = func(n *tree.Node) {
		made := n.Text == "RegExp" || n.Text == "this" || strings.HasPrefix(n.Text, "%")
		if (n.Kind == tree.Name || n.Kind == tree.Member) && !made {
			rest := lines[n.Line-1][n.Column:]
			hoisted := bytes.HasPrefix(rest, []byte("function")) || bytes.HasPrefix(rest, []byte("async"))
			if !hoisted && !bytes.HasPrefix(rest, []byte(n.Text)) && !bytes.ContainsAny(rest[:min(1, len(rest))], "\"'`@\\") {
				t.Errorf("%s:%d:%d is not %s", name, n.Line, n.Column, n.Text)
			}
		}
		for _, kid := range n.Kids {
			walk(kid)
		}
	}
	walk(file.Root)
}

func TestLines(t *testing.T) {
	src := []byte("interface A {\r\n  eval: string\r\n}\n/* eval(x)\n*/ const t: A = `\n${u}`;\n" +
		"eval<A>(x)\nfetch(\n  'url')\n  .then(f);\n" + strings.Repeat("a.b(c),", 1000) + "\nlast()")
	file := Parse("a.ts", src)
	checkPlaces(t, "a.ts", src, file)
	for node, want := range map[string]int{
		`u`: 6, `(call eval x)`: 7, `(call fetch "url")`: 8, `"url"`: 9,
		`(call (member then (call fetch "url")) f)`: 10, `(call last)`: 12,
	} {
		if got := lineOf(file.Root, node); got != want {
			t.Errorf("%s is on line %d, want %d", node, got, want)
		}
	}
}

func TestReadsOnAfterAnError(t *testing.T) {
	for _, bad := range []string{"a b c", "f(;", "}", "'open", "x = {a b}", "/open", "a <!-- b"} {
		file := Parse("a.js", []byte("first();\n"+bad+"\nlast()"))
		if len(file.Gaps) == 0 || file.Gaps[0].Line != 2 || lineOf(file.Root, "(call first)") != 1 || lineOf(file.Root, "(call last)") != 3 {
			t.Errorf("%s: %v %v", bad, file.Root, file.Gaps)
		}
	}
}

func TestLongChainsAreFlat(t *testing.T) {
	for _, link := range []string{"a+", "a,", "a&&", "a*"} {
		if file := Parse("a.js", []byte("x=("+strings.Repeat(link, 50_000)+"a)")); len(file.Gaps) > 0 {
			t.Errorf("%s: %v", link, file.Gaps)
		}
	}
}

func TestHostileNesting(t *testing.T) {
	for _, piece := range []string{
		"(", "[", "{", "!", "a=", "a.", "a()", "a=>", "new ", "if(a)", "`${", "<a>", "<a b=", "a<", "a<(", "a<<", "@", "@(", "/[",
		"x={a:", "let[", "class A extends ", "function f(){", "function f(a=", "a?(b):c=>", "(a):", "a as ", "let a:()=>",
		"export ", "declare ", "{let a;var b;", "[a]=", "namespace a{",
	} {
		src := []byte(strings.Repeat(piece, 4000))
		for _, name := range []string{"a.js", "a.ts"} {
			checkShape(t, src, Parse(name, src))
		}
	}
}
