package registry

import (
	"errors"
	"strings"
	"testing"
)

// demo makes a project from the ends of file names, each with an optional
// "!" if it is yanked, or "@" and its requires-python.
func demo(files string) *project {
	p := &project{Name: "demo"}
	for entry := range strings.FieldsSeq(files) {
		var f pypiFile
		entry, f.RequiresPython, _ = strings.Cut(entry, "@")
		if name, yanked := strings.CutSuffix(entry, "!"); yanked {
			entry, f.Yanked = name, "yanked"
		}
		f.URL = "demo-" + entry
		p.add(f, testBase())
	}
	return p
}

func TestPyPIPick(t *testing.T) {
	const (
		pure  = "1-py2.py3-none-any.whl"
		abi3  = "1-cp38-abi3-manylinux2014_x86_64.whl"
		exact = "1-cp311-cp311-manylinux_2_17_x86_64.whl"
		newer = "1-cp312-cp312-manylinux_2_17_x86_64.whl"
		arm   = "1-cp311-cp311-manylinux_2_17_aarch64.whl"
		musl  = "1-cp311-cp311-musllinux_1_2_x86_64.whl"
		mac   = "2-py3-none-macosx_11_0_x86_64.whl"
	)
	py := Python{Version: "3.11.7", Arch: "amd64"}
	all := strings.Join([]string{"1.tar.gz", "1.zip", pure, abi3, exact, newer, arm, musl, mac}, " ")
	for _, test := range []struct {
		files, spec string
		py          Python
		want        string // the file, or words of the error
	}{
		{all, "", py, exact},
		{all, "latest", Python{Version: "3.13.0", Arch: "amd64"}, abi3},
		{all, "", Python{Version: "3.11.0", Arch: "arm64"}, arm},
		{all, "", Python{Arch: "amd64"}, pure},
		{all, "", Python{SourceOnly: true}, "1.tar.gz"},
		{all, "2", py, mac},
		{"1.tar.gz " + newer + " " + musl, "", py, "1.tar.gz"},
		{pure + " 2.tar.gz", "", py, "2.tar.gz"},
		{pure + " 1-2-py3-none-any.whl", "", py, "1-2-py3-none-any.whl"},
		{"1.9.zip 1.10.zip 2rc1.zip 2.dev1.zip", "", py, "1.10.zip"},
		{"1.zip 1.post1.zip", "", py, "1.post1.zip"},
		{"1.zip 2rc1.zip", ">=1a1", py, "2rc1.zip"},
		{"2rc1.zip", "", py, "2rc1.zip"},
		{"1.0.zip 1.5.zip 1.6.zip 2.0.zip", "~=1.0, !=1.6.*", py, "1.5.zip"},
		{"1.zip 2.zip!", "", py, "1.zip"},
		{"1.zip 2.zip!", "2.0", py, "2.zip"},
		{"1.zip@>=3.8,!=3.9.* 2.zip@>=3.12", "", py, "1.zip"},
		{"1.zip 2.zip@nonsense", "", py, "2.zip"},
		{"2.zip!", "", py, "was yanked"},
		{"2.zip@>=3.12", "", py, `needs Python ">=3.12"`},
		{pure, "", Python{SourceOnly: true}, "source distribution"},
		{pure, "3", py, "no version that matches"},
		{pure, "^1", py, "not a version"},
		{"1.egg", "", py, "no files"},
	} {
		f, err := demo(test.files).pick(test.spec, test.py)
		if err != nil {
			errorSays(t, err, test.want)
		} else {
			equal(t, test.spec+" of "+test.files, f.Filename, "demo-"+test.want)
		}
	}
}

func TestSpecifier(t *testing.T) {
	for spec, versions := range map[string]struct{ yes, no string }{
		"==1.0":   {"1 1.0.0 1.0+cpu", "1.0.post1 1.0rc1 1!1.0"},
		"==1.1.*": {"1.1 1.1.9 1.1a1", "1.10 1"},
		"~=1.4.2": {"1.4.2 1.4.9", "1.4.1 1.5"},
		"<2":      {"1.9 1.9rc1", "2 2rc1 2.dev0"},
		">1":      {"1.0.1 1!0.1", "1 1.post1 1+cpu"},
	} {
		for _, v := range strings.Fields(versions.yes + " " + versions.no) {
			s, _ := parseSpecifier(spec)
			version, _ := parsePyVersion(v)
			equal(t, v+" in "+spec, s.allows(version), strings.Contains(" "+versions.yes+" ", " "+v+" "))
		}
	}
}

func TestExtraIndexes(t *testing.T) {
	primary, extra := newFake(t), newFake(t)
	primary.list("my-pkg", "my_pkg-2.tar.gz")
	extra.list("my-pkg", "My.Pkg-1.tar.gz", "my-pkg-plugin-9.tar.gz")
	version := func(setting string) (string, error) {
		r, err := primary.client(t, setting+"="+extra.URL+"/simple").Resolve(t.Context(), PyPI, "My_Pkg", "", Python{})
		return r.Version, err
	}
	equal(t, "uv takes the first index", must(version("UV_INDEX")), "1")
	equal(t, "requests to the next", len(primary.asked("/")), 0)
	equal(t, "pip takes the best version", must(version("PIP_EXTRA_INDEX_URL")), "2")

	extra.status("/simple/my-pkg/", 403)
	equal(t, "lacking from one", must(version("UV_INDEX")), "2")
	extra.status("/simple/my-pkg/", 500)
	_, err := version("PIP_EXTRA_INDEX_URL")
	equal(t, "one is down", errors.Is(err, ErrUnreachable), true)
}
