package cli

import (
	"flag"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
)

// TestMain fixes the seed of the property tests. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestParseMount(t *testing.T) {
	here, _ := filepath.Abs(".")
	for arg, want := range map[string]sandbox.Mount{
		"/a":          {Source: "/a", Path: "/a"},
		"/a:rw":       {Source: "/a", Path: "/a", Writable: true},
		".:/work/:ro": {Source: here, Path: "/work"},
		"rw:/devices": {Source: here + "/rw", Path: "/devices"},
	} {
		if got, err := parseMount(arg); !reflect.DeepEqual(got, want) || err != nil {
			t.Errorf("%q: got %v, %v", arg, got, err)
		}
	}
	for _, arg := range []string{"", ":rw", "/", "a:", "a:work", "a:/b:wr", "a:/b:/c:rw", "a:/proc/1", "a://dev", "a:/b/../.belljar/agent"} {
		if got, err := parseMount(arg); err == nil {
			t.Errorf("%q: got %v", arg, got)
		}
	}
}

func checkMount(t rapid.TB, arg string) {
	m, err := parseMount(arg)
	if err != nil {
		return
	}
	reserved := slices.ContainsFunc([]string{"//", "/proc/", "/sys/", "/dev/", "/.belljar/"}, func(p string) bool { return strings.HasPrefix(m.Path+"/", p) })
	if reserved || m.Path != path.Join("/", m.Path) || !filepath.IsAbs(m.Source) || m.Writable != strings.HasSuffix(arg, ":rw") {
		t.Errorf("%q: got %v", arg, m)
	}
}

func TestAnyMount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkMount(t, rapid.StringMatching(`[a./]{0,2}:?(/|/\.\.|/a|/dev|/\.belljar){0,4}(:rw|:ro|:)?`).Draw(t, "mount"))
	})
}

func FuzzParseMount(f *testing.F) {
	f.Add(".:/work/../dev:rw")
	f.Fuzz(func(t *testing.T, arg string) { checkMount(t, arg) })
}

func TestOnlyNamedVariablesArePassedIn(t *testing.T) {
	t.Setenv("MINE", "a=b")
	_, env, err := runOptions{memory: "1G", env: []string{"MINE", "A=1", "A=", "HOME=/work"}}.spec()
	if got := guest.WithEnv([]string{"HOME=/home/user", "AB=1"}, env...); err != nil || !slices.Equal(got, []string{"AB=1", "MINE=a=b", "A=", "HOME=/work"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for want, o := range map[string]runOptions{
		"--memory":         {memory: "lots"},
		"--timeout":        {memory: "1G", timeout: -1},
		"--mount":          {memory: "1G", mounts: []string{filepath.Join(t.TempDir(), "missing")}},
		"--env needs":      {memory: "1G", env: []string{"=a"}},
		"no such variable": {memory: "1G", env: []string{"BELLJAR_NEVER_SET"}},
	} {
		if _, _, err := o.spec(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}
