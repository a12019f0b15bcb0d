package git

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/internal/api"
)

func TestAStatusKeepsAnyName(t *testing.T) {
	name := rapid.StringMatching(`[a-z #?12u\n\té-]{1,12}`)
	rapid.Check(t, func(t *rapid.T) {
		out, want := "# branch.oid abc\x00# branch.head main\x00# branch.upstream origin/main\x00# branch.ab +2 -3\x00", []api.GitFile{}
		for _, path := range rapid.SliceOf(name).Draw(t, "paths") {
			from := name.Draw(t, "from")
			kind := rapid.IntRange(0, 3).Draw(t, "kind")
			out += []string{"? " + path, "1 AM N... 0 1 1 a b " + path, "2 R. N... 1 1 1 a b R100 " + path + "\x00" + from, "u UU N... 1 1 1 1 a b c " + path}[kind] + "\x00"
			want = append(want, []api.GitFile{
				{Path: path, Unstaged: "untracked"}, {Path: path, Staged: "added", Unstaged: "modified"},
				{Path: path, From: from, Staged: "renamed"}, {Path: path, Unstaged: "conflicted"},
			}[kind])
		}
		if got := parseStatus(out); !slices.Equal(got.Files, want) || got.Commit != "abc" || got.Branch != "main" || got.Ahead != 2 || got.Behind != 3 {
			t.Fatalf("got %+v", got)
		}
		if part := parseStatus(out[:rapid.IntRange(0, len(out)).Draw(t, "cut")]).Files; !slices.Equal(part, want[:len(part)]) {
			t.Fatalf("output that was cut short gave %+v", part)
		}
	})
}

func TestALongStatusSaysThatItIsCut(t *testing.T) {
	for _, n := range []int{maxListed, maxListed + 1} {
		if got := parseStatus(strings.Repeat("? a\x00", n)); len(got.Files) != maxListed || got.Truncated != (n > maxListed) {
			t.Errorf("of %d files: %d, truncated %v", n, len(got.Files), got.Truncated)
		}
	}
}

func TestBranchesComeBackWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`(refs/remotes/)?[a-z/é]{1,9}`).Draw(t, "name")
		got := parseBranches("refs/heads/" + name + "\x00a\x00*\x00o/x\x00\nrefs/remotes/o/HEAD\x00b\x00 \x00\x00refs/remotes/o/x\nrefs/remotes/o/x\x00b\x00 \x00\x00\n")
		if !slices.Equal(got, []api.GitBranch{{Name: name, Commit: "a", Current: true, Upstream: "o/x"}, {Name: "o/x", Commit: "b", Remote: true}}) {
			t.Fatalf("got %+v", got)
		}
	})
}

func FuzzOutput(f *testing.F) {
	f.Add("# branch.ab +1 -2\x002 R. N... 1 1 1 a b R100 x\x00y\x00")
	f.Add("refs/heads/a\x00b\x00*\x00\x00\nfatal: \x1b[2J")
	f.Fuzz(func(t *testing.T, out string) {
		for _, file := range parseStatus(out).Files {
			if !strings.Contains(out, file.Path+"\x00") {
				t.Errorf("%q is not in the output", file.Path)
			}
		}
		parseBranches(out)
		if message := failure(out, out).Error(); strings.ContainsAny(message, "\x1b\n\r") || len(message) > 8000 {
			t.Errorf("the error is %q", message)
		}
	})
}

func TestWordsThatGitCouldMisreadAreRefused(t *testing.T) {
	for name, good := range map[string]bool{"main": true, "fix/a-1+é": true, "": false, "-f": false, "+main": false, "a:b": false, "@{-1}": false, "a\nb": false} {
		if err := checkBranch(name); (err == nil) != good {
			t.Errorf("the branch %q: %v", name, err)
		}
	}
	for remote, good := range map[string]bool{
		"origin": true, "git@git.test:a/b.git": true, "https://me@git.test/a": true, "../a b": true,
		"--upload-pack=sesame": false, "https://me:sesame@git.test/a": false, "https://me:sesame%@git.test": false,
	} {
		if err := checkRemote(remote); (err == nil) != good || err != nil && strings.Contains(err.Error(), "sesame") {
			t.Errorf("the remote %q: %v", remote, err)
		}
	}
	for address, want := range map[string]string{"https://git.test/a/b.git/": "b", "git@git.test:b": "b", "/a/b/.git": "b", "..": ""} {
		if got, _ := folderFor(address); got != want {
			t.Errorf("%s goes into %q", address, got)
		}
	}
}
