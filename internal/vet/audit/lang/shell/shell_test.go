package shell

import (
	"strings"
	"testing"
)

var lowerings = []struct{ src, want string }{
	{`c"ur"\l 'a b' $'\x41\101\n' "\$\a" ""`, `(command "curl" "a b" "AA\n" "$\\a" "")`},
	{`curl "$U/x" | sh -s 2>&1 >out`, `(command "sh" "-s" (keyword | (command "curl" (concat U "/x"))) (keyword > "out"))`},
	{"a $(b) `c` <(d) <in", `(command "a" (command "b") (command "c") (command "d") (keyword < "in"))`},
	{"a <<E\n$b\nE\na <<'E'\n$b\nE\na <<<c", `(command "a" (keyword << (concat b "\n"))) (command "a" (keyword << "$b\n")) (command "a" (keyword << "c"))`},
	{`a ${X:-d} ${Y%/} "$*" $1`, `(command "a" (group X "d") Y @ 1)`},
	{`export A=1 B; A+=$B; C=(a b)`, `(declare A "1") (assign += A B) (declare C (list "a" "b"))`},
	{`X=${X:-d}; a $X`, `(declare X' X) (assign X' (group X "d")) (command "a" X')`},
	{`A=1 b | c`, `(declare A "1") (command "c" (keyword | (command "b")))`},
	{`f() { local a=$1; }`, `(declare a) (declare f (func f (group) (return (assign a 1))))`},
	{`a && b || c`, `(if (command "a") (if (command "b") (command "c")))`},
	{`x=$(a || true)`, `(declare x (group (command "a") (command "true")))`},
	{`if [ $a -gt 1 ]; then b; elif [[ -f c && $d == e ]]; then f; else g; fi`,
		`(if (compare > a "1") (command "b") (if (group (command "test" "-f" "c") (compare == d "e")) (command "f") (command "g")))`},
	{`(( a + 1 >= 2 ))`, `(compare >= (group a 1) 2)`},
	{`case $a in b|c) d;; esac`, `(if a (if (group "b" "c") (command "d")))`},
	{`for a in b $c; do d; done`, `(group (declare a (group "b" c)) (command "d"))`},
	{`a | while read -r b; do :; done`,
		`(group (declare %1 (command "cat" (keyword | (command "a")))) (if (declare b (command "read" "-r" "b" (keyword | %1))) (command ":" (keyword | %1))))`},
	{`{ a; } >f`, `(command "cat" (keyword | (command "a")) (keyword > "f"))`},
	{`a ${b[$(c)]}`, `(command "a" (group b (command "c")))`},
	{`a ${(U)b}`, `(command "a" b)`},
}

func TestLines(t *testing.T) {
	root := Parse("a.sh", []byte(strings.Repeat("\n", 300_000)+"a \\\n  b |\n c")).Root
	for node, want := range map[string]int{`(command "a" "b")`: 300_001, `"b"`: 300_002, `"c"`: 300_003} {
		if got := lineOf(root, node); got != want {
			t.Errorf("%s is on line %d, want %d", node, got, want)
		}
	}
}

func TestReadsOnAfterAnError(t *testing.T) {
	for _, bad := range []string{"fi", "a 'open", "if a; then", "a )"} {
		file := Parse("a.sh", []byte("first\n"+bad+"\nlast"))
		if len(file.Gaps) == 0 || file.Gaps[0].Line != 2 || lineOf(file.Root, `(command "first")`) != 1 || lineOf(file.Root, `(command "last")`) != 3 {
			t.Errorf("%s: %v %v", bad, file.Root, file.Gaps)
		}
	}
}

func TestHostileNesting(t *testing.T) {
	for _, c := range [][4]string{
		{"", "$(", "a", ")"}, {"", "( ", "a", " )"}, {"", "a|", "a", ""}, {"", "a&&", "a", ""}, {"", "${a:-", "a", "}"},
		{"((", "a+", "a))", ""}, {"((", "a<", "a))", ""}, {"[[ ", "a && ", "a ]]", ""}, {"", "if a; then\n", "", ""},
		{"if a; then b; ", "elif a; then b; ", "fi", ""}, {"", `a""`, "", ""},
	} {
		for _, n := range []int{2000, 12_000} {
			src := []byte(c[0] + strings.Repeat(c[1], n) + c[2] + strings.Repeat(c[3], n))
			checkShape(t, src, Parse("a.sh", src))
		}
	}
}
