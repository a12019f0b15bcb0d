package agent

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"belljar/internal/guest"
)

// seeded checks a property with a fixed seed, unless -rapid.seed gives one.
func seeded(t *testing.T, property func(*rapid.T)) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		succeed(t, seed.Set("1"))
	}
	rapid.Check(t, property)
}

// slowMatch is the definition of what matchParts does.
func slowMatch(parts, names []string) bool {
	if len(parts) == 0 {
		return len(names) == 0
	}
	if parts[0] == "**" {
		return slowMatch(parts[1:], names) || len(names) > 0 && slowMatch(parts, names[1:])
	}
	if len(names) == 0 {
		return false
	}
	ok, _ := path.Match(parts[0], names[0])
	return ok && slowMatch(parts[1:], names[1:])
}

func TestGlobsKeepToTheirDefinition(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SampledFrom([]string{"**", "*", "a", "b*"}), 0, 5).Draw(t, "parts")
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "bc"}), 1, 5).Draw(t, "names")
		if got := matchParts(parts, names); got != slowMatch(parts, names) {
			t.Fatalf("got %v", got)
		}
	})
}

func FuzzGlobs(f *testing.F) {
	f.Add("src/**/*.go", "src/a/b.go")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		g, err := parseGlobs([]string{pattern})
		if err == nil && strings.Count(pattern+name, "/") < 12 && g.match(name) != slowMatch(g[0], strings.Split(name, "/")) {
			t.Errorf("%q and %q", pattern, name)
		}
	})
}

func TestFindAndReplaceAgreeWithPackageStrings(t *testing.T) {
	client, file := filesClient(t), t.TempDir()+"/file"
	seeded(t, func(t *rapid.T) {
		content := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", ".", "$1", "\n", "\r\n", "\xff", "é"})).Draw(t, "content"), "")
		search := guest.Search{Text: rapid.SampledFrom([]string{"a", "a.", "$1", "é"}).Draw(t, "text")}
		with := rapid.SampledFrom([]string{"", "$0", "a\na"}).Draw(t, "with")
		_ = os.WriteFile(file, []byte(content), 0o644)
		var got, want []int
		for i, line := range strings.Split(content, "\n") {
			if strings.Contains(line, search.Text) {
				want = append(want, i+1)
			}
		}
		matches, _, err := client.Find(t.Context(), file, guest.Find{Search: search, Limit: 1000})
		for _, m := range matches {
			got = append(got, m.Line)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("found %v, %v; want %v", got, err, want)
		}
		_, err = client.Replace(t.Context(), file, guest.Replace{Search: search, With: with, Expect: new(strings.Count(content, search.Text))})
		if data, _ := os.ReadFile(file); err != nil || string(data) != strings.ReplaceAll(content, search.Text, with) {
			t.Fatalf("got %q, %v", data, err)
		}
	})
}

func TestPagesMakeUpTheWholeList(t *testing.T) {
	client, dir := filesClient(t), t.TempDir()
	for _, name := range []string{"a/b/c", "a/b.c", "a-b/x", "a.b", "a0/\xff/y", "b"} {
		succeed(t, os.MkdirAll(dir+"/"+name, 0o755))
	}
	for depth, count := range map[int]int{1: 5, 2: 9, 3: 11} {
		whole, more, err := client.List(t.Context(), dir, guest.List{Depth: depth, Limit: count})
		if err != nil || more || len(whole) != count {
			t.Fatalf("depth %d: got %d, %v, %v", depth, len(whole), more, err)
		}
		for i, last := range whole[:count-1] {
			page, more, err := client.List(t.Context(), dir, guest.List{Depth: depth, Limit: 1, After: last.Path})
			if err != nil || len(page) != 1 || page[0].Path != whole[i+1].Path || more != (i+2 < count) {
				t.Errorf("after %q: got %v, %v, %v", last.Path, page, more, err)
			}
		}
	}
}

func TestWatchTellsASlowReaderOfItsLoss(t *testing.T) {
	client, dir, overflowed := filesClient(t), t.TempDir(), errors.New("overflowed")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := client.Watch(ctx, dir, guest.Watch{}, func(change guest.Change) error {
		if change.Op == guest.WatchOverflow {
			return overflowed
		}
		if change.Op != guest.WatchReady {
			return nil
		}
		for i := range 2 * maxQueued {
			name := fmt.Sprintf("%s/%0200d", dir, i)
			succeed(t, os.Symlink("a", name), os.Remove(name))
		}
		_, err := client.Stat(ctx, dir, guest.Stat{})
		return err
	})
	if !errors.Is(err, overflowed) {
		t.Errorf("got %v", err)
	}
}
