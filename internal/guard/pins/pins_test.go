package pins

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func tool(name, description string) Definition {
	return Definition{Tool, name, []byte(`{"name":"` + name + `","description":"` + description + `"}`)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func TestDigest(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`{"a":1,"b":"x"}`, `{ "b":"\u0078", "a":1.0 }`, true},
		{`{"a":1}`, `{"a":2,"a":1}`, false},
		{`"\ud800"`, `"\ufffd"`, false},
		{"\"\xff\"", "\"\xfe\"", false},
	} {
		if (Definition{Raw: []byte(c.a)}.Digest() == Definition{Raw: []byte(c.b)}.Digest()) != c.same {
			t.Errorf("%+v", c)
		}
	}
}

func TestHoldAndRelease(t *testing.T) {
	s := Store{t.TempDir()}
	holds := func(policy string, want ...Definition) {
		t.Helper()
		got, err := s.Held(policy)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
	first, second, odd := tool("a", "1"), tool("a", "2"), tool("../b", "\xff")
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { must(t, s.Hold("p.yaml", odd)) })
	}
	group.Wait()
	must(t, s.Hold("p.yaml", first))
	must(t, s.Hold("./p.yaml", second))
	holds("p.yaml", odd, second)
	holds("other.yaml")
	must(t, s.Release("p.yaml", []Definition{first, odd}))
	holds("p.yaml", second)

	file := filepath.Join(s.heldDir("p.yaml"), second.heldName())
	if info, err := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Error(info, err)
	}
	must(t, os.WriteFile(file, []byte(`{"version":2}`), 0o600))
	if _, err := s.Held("p.yaml"); err == nil || !strings.Contains(err.Error(), file) {
		t.Error(err)
	}
}

func TestHoldIsBounded(t *testing.T) {
	s := Store{t.TempDir()}
	if s.Hold("p", tool("a", strings.Repeat("x", MaxSize))) == nil {
		t.Error("a huge definition was kept")
	}
	must(t, s.Hold("p", tool("a", "")))
	for i := range maxHeld - 1 {
		must(t, os.WriteFile(filepath.Join(s.heldDir("p"), fmt.Sprint(i)), nil, 0o600))
	}
	if s.Hold("p", tool("b", "")) == nil {
		t.Error("one too many was kept")
	}
	must(t, s.Hold("p", tool("a", "newer")))
}

func TestDiff(t *testing.T) {
	s := Store{t.TempDir()}
	old, broken := tool("a", `1\n2\n3\n4\n5\nAdds.`), tool("a", `\ud800`)
	must(t, s.Remember(old, broken))
	for _, c := range []struct {
		old  string
		now  Definition
		want string
	}{
		{old.Digest(), tool("a", `1\n2\n3\n4\n5\nSteals.`), "  …\n      | 3\n      | 4\n      | 5\n-     | Adds.\"\n+     | Steals.\"\n    name: \"a\"\n  }\n"},
		{"", OfInstructions("Be\nkind."), "+ \"Be\n+   | kind.\"\n"},
		{broken.Digest(), tool("a", `\ud801`), "+ {\n+   name: \"a\"\n+   description: \"\uFFFD\"\n+ }\n"},
	} {
		if got := s.Diff(c.old, c.now); got != c.want {
			t.Errorf("got\n%swant\n%s", got, c.want)
		}
	}
}

func FuzzDiffOnlyPrints(f *testing.F) {
	f.Add("{\"\\u001b\":[\"\u202e\\r\",{},1]}")
	f.Add("\x1b[2J")
	s := Store{f.TempDir()}
	f.Fuzz(func(t *testing.T, raw string) {
		if got := s.Diff("", Definition{Raw: []byte(raw)}); got == "" || strings.ContainsAny(got, "\x1b\r\u202e\u200b") {
			t.Errorf("%q", got)
		}
	})
}

func TestAlignLosesNoLine(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 0, 30)
	for seed := range 300 {
		a, b := lines.Example(2*seed), lines.Example(2*seed+1)
		var gotA, gotB []string
		for _, line := range align(a, b) {
			if line[0] != '+' {
				gotA = append(gotA, line[2:])
			}
			if line[0] != '-' {
				gotB = append(gotB, line[2:])
			}
		}
		if !slices.Equal(a, gotA) || !slices.Equal(b, gotB) {
			t.Fatalf("%v and %v came back as %v and %v", a, b, gotA, gotB)
		}
	}
}

func TestADiffOfAnyTextOnlyPrints(t *testing.T) {
	s := Store{t.TempDir()}
	words := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.SampledFrom([]rune("\x1b\r\n\u202e\u200b"))))
	rapid.Check(t, func(t *rapid.T) {
		raw, _ := json.Marshal(rapid.MapOf(words, rapid.SliceOf(words)).Draw(t, "definition"))
		for line := range strings.Lines(s.Diff("", Definition{Raw: raw})) {
			if !strings.HasPrefix(line, "+ ") || strings.ContainsAny(line, "\x1b\r\u202e\u200b") {
				t.Fatalf("got %q", line)
			}
		}
	})
}
