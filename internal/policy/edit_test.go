package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEditKeepsTheUsersText(t *testing.T) {
	allow := func(p *Policy) { p.Hosts = append(p.Hosts, host("new.test")) }
	for _, c := range []struct {
		before, after string
		change        func(*Policy)
	}{
		{"# mine\nhosts:   # where\n- 'A.test'   # why\n# - b.test\n\nroots: yes\n", "# mine\nhosts:   # where\n- 'A.test'   # why\n- new.test\n# - b.test\n\nroots: yes\n", allow},
		{"hosts:\n  # - b.test\nroots: no", "hosts:\n  - new.test\n  # - b.test\nroots: no\n", allow},
		{"hosts: [a.test] # why\n", "hosts:  # why\n  - a.test\n  - new.test\n", allow},
		{"\uFEFFhosts:\r\n\t- *.a.test\r\n...\r\n", "\uFEFFhosts:\r\n\t- *.a.test\r\n\t- new.test\r\n...\r\n", allow},
		{"hosts:\n  -\n    host: a.test\n    # inner\n    ports: 22\n  - b.test\n", "hosts:\n    # inner\n  - b.test\n", func(p *Policy) { p.Hosts = p.Hosts[1:] }},
		{"roots: false # think first\n", "roots: true  # think first\n", func(p *Policy) { p.Roots = true }},
		{"tools:\n    z: '1'\n    b: 2 # seen\n    gone: 3\n", "tools:\n    z: '1'\n    b: 9  # seen\n    c: 4\n",
			func(p *Policy) { p.Tools = map[string]string{"z": "1", "b": "9", "c": "4"} }},
		{"version: 1\n\n# pinned\nlock:\n  - [a, 1, x]\n", "version: 1\nrelease: 2\n\n# pinned\nlock:\n  - [a, 1, x]\n", func(p *Policy) { p.Release = "2" }},
		{"# Vetted: old\nhosts:\n  # - a.test\n", "# Vetted: new\nhosts:\n  # - a.test\n  # - b.test\n",
			func(p *Policy) { p.Verdict, p.Unallowed = "new", []Host{host("a.test"), host("b.test")} }},
		{`{"roots": true}`, `{"roots": true}`, func(*Policy) {}},
		{`{"roots": true}`, string((&Policy{Roots: true, Hosts: []Host{host("new.test")}}).Format()), allow},
	} {
		p, err := Parse([]byte(c.before))
		must(t, err)
		c.change(p)
		got, err := rewrite([]byte(c.before), p)
		if diff := cmp.Diff(c.after, string(got)); diff != "" || err != nil {
			t.Errorf("%q: %v\n%s", c.before, err, diff)
		}
	}
}

func TestAnyEditReadsBackAndKeepsEveryComment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines, comments []string
		for i, line := range strings.SplitAfter(string(anyPolicy(t).Format()), "\n") {
			if rapid.Bool().Draw(t, "comment") {
				comments = append(comments, fmt.Sprintf("# mine %d\n", i))
				lines = append(lines, comments[len(comments)-1])
			}
			lines = append(lines, line)
		}
		want := anyPolicy(t)
		edited, err := rewrite([]byte(strings.Join(lines, "")), want)
		if err != nil {
			t.Fatal(err)
		}
		got, err := Parse(edited)
		if diff := differs(want, got, cmpopts.IgnoreFields(Host{}, "Note"), cmpopts.IgnoreFields(Credential{}, "Note")); diff != "" || err != nil {
			t.Fatalf("%v\n%s", err, diff)
		}
		if slices.ContainsFunc(comments, func(c string) bool { return !strings.Contains(string(edited), c) }) {
			t.Fatalf("a comment is lost from\n%s", edited)
		}
	})
}

func TestEditsTakeTurnsAndKeepLinkAndMode(t *testing.T) {
	file, link := filepath.Join(t.TempDir(), "new", "policy.yaml"), filepath.Join(t.TempDir(), "link")
	wantMode := func(want fs.FileMode) {
		if info, err := os.Stat(file); err != nil || info.Mode() != want {
			t.Errorf("got %v, %v, want %v", info, err, want)
		}
	}
	must(t, Save(file, &Policy{}))
	wantMode(0o600)
	must(t, os.Chmod(file, 0o664))
	must(t, os.Symlink(file, link))
	var editors sync.WaitGroup
	for i := range 8 {
		editors.Go(func() {
			if err := Edit(link, func(p *Policy) error { p.Hosts = append(p.Hosts, host(fmt.Sprint("h", i, ".test"))); return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	editors.Wait()
	wantMode(0o664)
	if p, err := Load(file); err != nil || len(p.Hosts) != 8 {
		t.Errorf("got %v, %v", p, err)
	}
}

func TestAFailedChangeLosesNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "policy.yaml")
	if _, err := Load(file); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	allow := func(p *Policy) error { p.Roots = true; return nil }
	for _, c := range []struct {
		content, want string
		change        func(*Policy) error
	}{
		{"version: 1\nrots: true", "policy.yaml:2: the key", allow},
		{"{version: 1, hosts: []} # mine", "in an editor", allow},
		{"version: 1", "no thanks", func(p *Policy) error { p.Roots = true; return errors.New("no thanks") }},
		{"version: 1", "would break it", func(p *Policy) error { p.Folders = []Folder{{Path: "here"}}; return nil }},
	} {
		must(t, os.WriteFile(file, []byte(c.content), 0o600))
		if err := Edit(file, c.change); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v", c.content, err)
		}
		if Save(file, &Policy{Memory: 1}) == nil {
			t.Error("a policy that cannot be read was saved")
		}
		if got, _ := os.ReadFile(file); string(got) != c.content {
			t.Errorf("%q became %q", c.content, got)
		}
	}
}
