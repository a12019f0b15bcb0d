package python

import (
	"bytes"
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/internal/vet/audit/tree"
)

func TestMain(m *testing.M) {
	// A fixed seed keeps a run repeatable. -rapid.seed on the command line still wins.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var lowerings = []struct{ src, want string }{
	{`import a.b, c.d as e, f`, `(declare a (import a)) (import a.b) (declare e (import c.d)) (declare f (import f))`},
	{`from m.n import (x as y, z,); from . import a; from ..b import *`, `(declare y (member x (import m.n))) (declare z (member z (import m.n))) (declare a (member a (import .))) (declare * (import ..b))`},
	{`x = a + b + "c" + d; x += 1; o.k = o["k"] = x[1:2]`, `(declare x (concat a b "c" d)) (assign += x 1) (declare %1 (index x (list 1 2))) (assign (member k o) %1) (assign (index o "k") %1)`},
	{`a, b = 1, -2; (c, *d) = e`, `(declare a 1) (declare b -2) (declare %1 e) (declare c (index %1 0)) (declare d (index %1 (list 1)))`},
	{`x = "%s" % y if a is not None else home / ".ssh"`, `(declare x (if (compare != a null) (concat "%s" y) (concat home "/" ".ssh")))`},
	{`a not in b or not c < 1`, `(group (group (compare in a b)) (group (compare < c 1)))`},
	{`f(a, *b, k=True, **c)`, `(call f a (group b) (keyword k true) (group c))`},
	{`{"k": v, k: 1, **o}; {1}; (); (1,)`, `(object (keyword k v) (group k 1) (group o)) (list 1) (list) (list 1)`},
	{`'a' "\x41\101\u00e9\N{latin small letter e}\q" r'\n\'' b'\u0041'`, `"aAAée\\q\\n\\'\\u0041"`},
	{"'''a\r\nb\\\nc'''", `"a\nbc"`},
	{`f"a{{{b!r:>{w}}}}{f"{c["k"]}"}" 'd' t"{e=}"`, `(concat "a{" b w "}" (concat (index c "k")) "d" e)`},
	{`ｅｘｅｃ(1if x else 0or y)`, `(call exec (if x 1 (group 0 y)))`},
	{`[y := f(x) for x in xs if x]`, `(scope (declare x (index xs 0)) (if (group x) (list (group (assign y (call f x)) y)))) (declare y)`},
	{`if (n := f()): pass`, `(if (group (declare n (call f)) n))`},
	{"def f[T](a: int, /, b: Annotated[str, F(d='x')] = 1, *c, open=open) -> T:\n\t'doc'\n\tglobal g\n\tg = h = 1\n\tyield a", `(declare %1 open) (declare f (func f (group (declare a) (declare b (group (index Annotated (list str (call F (keyword d "x")))) 1)) (declare c) (declare open %1)) "doc" (declare %2 1) (assign g %2) (declare h %2) (return a)))`},
	{"@app.tool()\nasync def f(): return await g()", `(declare f (func f (group) (return (group (call g))))) (call (call (member tool app)) f)`},
	{"lambda a, b=1: a", `(func (group (declare a) (declare b 1)) (return a))`},
	{"class A(B, metaclass=M):\n  'doc'\n  e = exec\n  e(1)\n  def open(self, p): self.x = open(p)\n  @staticmethod\n  def s(a): pass", `(declare A (object "doc" B (group M) (keyword e exec) (call (member e A) 1) (keyword open (func open (group (declare p)) (declare self this) (assign (member x self) (call open p)))) (keyword s (func s (group (declare a)))) (call staticmethod (member s A))))`},
	{"class A: pass\ndef f(a: A, b: B): pass", `(declare A (object)) (declare f (func f (group (declare a (group A)) (declare b))))`},
	{"x: run() = 1\ny: int", `(declare x (group (call run) 1))`},
	{"if a: b\nelif c: d\nelse:\n\f  e \\\n  (1)", `(if a b (if c d (call e 1)))`},
	{"for k in d: a\nelse: b\nwhile c: break", `(group (declare k (index d 0)) a b) (group c)`},
	{"with (a as b, c): d\nwith (e) as f: g", `(group (declare b a) c d) (group (declare f e) g)`},
	{"try: a\nexcept* E as e: b\nexcept F, G: raise H from e\nfinally: c", `(group a (declare e E) b (list F G) (group H e) c)`},
	{"match m:\n  case {'k': [a, *_]} | P(x=c.D) if g: h\nmatch(1)", `(group (declare %1 m) (if (group %1 (compare == %1 "k") (declare a %1) g) h)) (call match 1)`},
	{"type T[K] = list[K]\ntype(a)", `(declare T (index list K)) (call type a)`},
	{"print >>f, 'a', `b`,\nexec 'c' in d\nprint 07L <> 1", `(call print "a" (call repr b) (keyword file f)) (call exec "c" d) (call print (compare != 07L 1))`},
	{"def f(a, (b, c)): pass", `(declare f (func f (group (declare a) (declare %1)) (declare %2 %1) (declare b (index %2 0)) (declare c (index %2 1))))`},
	{"[a for a in lambda: 1, lambda: 2 if a]", `(scope (declare a (index (list (func (group) (return 1)) (func (group) (return 2))) 0)) (if (group a) (list a)))`},
	{"# a\rexec(b)", `(call exec b)`},
}

func lowered(file tree.File) string {
	return strings.TrimSuffix(strings.TrimPrefix(file.Root.String(), "(scope "), ")")
}

func TestParse(t *testing.T) {
	for _, c := range lowerings {
		if file := check(t, []byte(c.src)); lowered(file) != c.want || len(file.Gaps) > 0 {
			t.Errorf("%s\n got %s %v\nwant %s", c.src, lowered(file), file.Gaps, c.want)
		}
	}
}

func TestLines(t *testing.T) {
	kids := Parse("a.py", []byte("'''\r\n'''; f()\n\n# c\n(g()\n  .h())")).Root.Kids
	if f, h := kids[1], kids[2]; f.Line != 2 || f.Column != 5 || h.Line != 6 || h.Kids[0].Kids[0].Line != 5 {
		t.Errorf("f and h are at %v and %v", placeOf(f), placeOf(h))
	}
}

func TestAGapCostsOneStatement(t *testing.T) {
	for _, c := range []struct {
		src  string
		line int
	}{
		{"a = = 1\nkept()", 1},
		{"a\nb = 'open\nkept()", 2},
		{"f(a,\nkept()", 1},
		{"def f(?):\n  kept()", 1},
		{"if a: kept()\nelif ?: b\nelse: c", 2},
		{"@a\nkept()", 1},
		{"f'{a\nimport b; kept()", 1},
		{"\n# coding: utf-7\nkept()", 2},
		{strings.Repeat("(", 5000) + strings.Repeat(")", 5000) + "\nkept()", 1},
		{"a" + strings.Repeat(".b()", 5000) + "\nkept()", 1},
	} {
		file := check(t, []byte(c.src))
		if len(file.Gaps) != 1 || file.Gaps[0].Line != c.line || !strings.Contains(lowered(file), "(call kept)") {
			t.Errorf("%.40q gives %.200s, with the gaps %v", c.src, lowered(file), file.Gaps)
		}
	}
}

func TestLongChainsAreFlat(t *testing.T) {
	for _, src := range []string{"a" + strings.Repeat(" + a", 5000), "if a: b\n" + strings.Repeat("elif a: b\n", 5000)} {
		if file := check(t, []byte(src)); len(file.Gaps) > 0 {
			t.Errorf("%.20q has the gaps %v", src, file.Gaps)
		}
	}
}

func TestAnyTokensGiveASoundTree(t *testing.T) {
	fragments := append(strings.Fields(`( ) [ ] { } " ' """ f" f' rb" \ \N{ # : := = += , ; . * ** - @ ! a 1 -> if else elif for in def class
		lambda with as match case import from global try except yield not print exec async await type`), " ", " ", " ", "\n", "\n  ", "\r")
	rapid.Check(t, func(t *rapid.T) {
		// Starting from a valid program reaches further than tokens alone do.
		src := rapid.SampledFrom(lowerings).Draw(t, "program").src
		for _, fragment := range rapid.SliceOfN(rapid.SampledFrom(fragments), 0, 8).Draw(t, "fragments") {
			at := rapid.IntRange(0, len(src)).Draw(t, "at")
			src = src[:at] + fragment + src[at:]
		}
		check(t, []byte(src))
	})
}

func TestQuotedTextComesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.String().Draw(t, "text")
		if got := check(t, []byte(strconv.QuoteToASCII(want))).Root.Kids[0].Text; got != want {
			t.Fatalf("got %q", got)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, c := range lowerings {
		f.Add([]byte(c.src))
	}
	f.Fuzz(func(t *testing.T, src []byte) { check(t, src) })
}

// check parses src, and holds the result to what the tree promises.
func check(t rapid.TB, src []byte) tree.File {
	t.Helper()
	file := Parse("a.py", src)
	lines, seen := bytes.Count(src, []byte("\n"))+1, map[*tree.Node]bool{}
	var walk func(n *tree.Node, depth int)
	walk = func(n *tree.Node, depth int) {
		if n == nil || seen[n] || depth > tree.MaxDepth || n.Line < 1 || int(n.Line) > lines || n.Column < 0 {
			t.Fatalf("%.200q: a node at depth %d is nil, shared, too deep or out of the file", src, depth)
		}
		seen[n] = true
		sound := true
		switch n.Kind {
		case tree.Member, tree.Keyword:
			sound = len(n.Kids) == 1
		case tree.Assign, tree.Index, tree.Compare:
			sound = len(n.Kids) == 2
		case tree.Call, tree.If, tree.Command:
			sound = len(n.Kids) > 0
		case tree.Func:
			sound = len(n.Kids) > 0 && n.Kids[0].Kind == tree.Group
		}
		if !sound {
			t.Fatalf("%.200q: a %v has the wrong kids", src, n.Kind)
		}
		for _, kid := range n.Kids {
			walk(kid, depth+1)
		}
	}
	walk(file.Root, 1)
	for _, gap := range file.Gaps {
		if gap.Line < 1 || gap.Line > lines {
			t.Fatalf("%.200q: %v is out of the file", src, gap)
		}
	}
	return file
}
