package source

import (
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseTarget(t *testing.T) {
	dir := files{"pkg/server.js": "", "pkg.tgz": ""}.write(t)
	t.Chdir(dir)
	for arg, want := range map[string]Target{
		"npm:left-pad":                                       {Kind: "npm", Name: "left-pad"},
		"NPM: @scope/Name@next":                              {Kind: "npm", Name: "@scope/Name", Version: "next"},
		"npm:a@^1.2 || 2":                                    {Kind: "npm", Name: "a", Version: "^1.2 || 2"},
		"pypi:Pad_Text==1.0rc1":                              {Kind: "pypi", Name: "pad-text", Version: "1.0rc1"},
		"pypi:pad@latest":                                    {Kind: "pypi", Name: "pad"},
		"oci:alpine:3":                                       {Kind: "oci", Name: "alpine:3"},
		"oci:pkg.tgz":                                        {Kind: "oci", Name: "pkg.tgz", Path: filepath.Join(dir, "pkg.tgz")},
		"crates:pad_text@1.0.0-rc.1":                         {Kind: "crates", Name: "pad_text", Version: "1.0.0-rc.1"},
		"hf:o/m@refs/pr/1":                                   {Kind: "hf", Name: "o/m", Version: "refs/pr/1"},
		"https://host.test/mcp?k=1":                          {Kind: "remote", Name: "https://host.test/mcp?k=1"},
		"http://[::1]:80/sse":                                {Kind: "remote", Name: "http://[::1]:80/sse"},
		"https://gitlab.com/api/v4/mcp":                      {Kind: "remote", Name: "https://gitlab.com/api/v4/mcp"},
		"github:o/r/p/@s/n@fix/a":                            {Kind: "git", Name: "https://github.com/o/r", Folder: "p/@s/n", Version: "fix/a"},
		"https://github.com/o/r/tree/v1/a/b/":                {Kind: "git", Name: "https://github.com/o/r", Folder: "a/b", Version: "v1"},
		"https://gitlab.com/o/g/r/-/blob/v1/a/x.md":          {Kind: "git", Name: "https://gitlab.com/o/g/r", Folder: "a", Version: "v1"},
		"https://u:secret@host.test/r.git?t=1#v1":            {Kind: "git", Name: "https://host.test/r.git", Version: "v1", Login: "u:secret"},
		"git+ssh://git:secret@host.test/r@v1#subdirectory=a": {Kind: "git", Name: "ssh://git@host.test/r", Version: "v1", Folder: "a"},
		"git@host.test:a/b.git#v1":                           {Kind: "git", Name: "git@host.test:a/b.git", Version: "v1"},
		"file:///r#v1&subdirectory=a":                        {Kind: "git", Name: "file:///r", Version: "v1", Folder: "a"},
		"pkg/":                                               {Kind: "folder", Path: filepath.Join(dir, "pkg")},
		"pkg.tgz":                                            {Kind: "archive", Path: filepath.Join(dir, "pkg.tgz")},
	} {
		got, err := ParseTarget(arg)
		must(t, err)
		equal(t, want, got)
	}
	for arg, want := range map[string]string{
		"":                         "is empty",
		"left-pad":                 "npm:left-pad or pypi:left-pad",
		"@scope/name":              "write npm:@scope/name",
		"./no-such-folder":         "no-such-folder; check the path",
		"lost.tgz":                 "lost.tgz; check the path",
		"pkg/server.js":            "give its folder, pkg",
		"ftp://u:secret@host.test": "(ftp:…) is not supported",
		"oci:":                     "is not named",
		"crates:a@1":               "not an exact version",
		"hf:a/b/c":                 "not a model's name",
		"github:o":                 "not a repository's name",
		"github:o/r/../x":          "not a path inside",
		"github:o/r@--upload-pack": "not a branch",
		"ssh://-option/r":          "names no host",
		"npm:":                     "not an npm package name",
		"npm:../x":                 "not an npm package name",
		"npm:@a/..":                "not an npm package name",
		"npm:--registry":           "not an npm package name",
		"npm:a@file:../b":          "not a version",
		"npm:a@":                   "not a version",
		"pypi:a>=1":                "without extras or a range",
		"pypi:a==1.*":              "not an exact version",
	} {
		_, err := ParseTarget(arg)
		wantError(t, err, want)
	}
}

func TestNPMTargetsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`(@[a-z]{1,5}/)?[a-z][a-z.-]{0,9}`).Draw(t, "name")
		version := rapid.StringMatching(`\d\.\d\.\d(-[a-z]{1,4})?`).Draw(t, "version")
		got, err := ParseTarget("npm:" + name + "@" + version)
		must(t, err)
		equal(t, Target{Kind: KindNPM, Name: name, Version: version}, got)
	})
}

func FuzzRegistryTargets(f *testing.F) {
	f.Add("@a/b@1.0.0")
	f.Add("a==1")
	f.Fuzz(func(t *testing.T, spec string) {
		for _, prefix := range []string{"npm:", "pypi:"} {
			got, err := ParseTarget(prefix + spec)
			if err == nil && (!filepath.IsLocal(got.Name) || strings.ContainsAny(got.Name+got.Version, "?#%:\\\n")) {
				t.Fatalf("%+v is not safe in a URL", got)
			}
		}
	})
}

func FuzzGitTargets(f *testing.F) {
	f.Add("o/r/a@v1")
	f.Add("u:p@github.com/o/r/tree/v1/a#subdirectory=b")
	f.Fuzz(func(t *testing.T, spec string) {
		for _, prefix := range []string{"github:", "https://", "git+ssh://", "git@"} {
			got, err := ParseTarget(prefix + spec)
			if err == nil && got.Kind == KindGit && (strings.HasPrefix(got.Version, "-") || got.Folder != "" && !filepath.IsLocal(got.Folder)) {
				t.Fatalf("%+v is not safe to hand to git", got)
			}
		}
	})
}

func TestNoGitTargetIsAnOptionOrLeavesItsRepository(t *testing.T) {
	piece := rapid.SampledFrom(strings.Fields("/ a .. . - --b @ # %2e %2f /tree/ #subdirectory= .git"))
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.SampledFrom([]string{"github:o/r", "https://github.com/o/r", "git+ssh://git.test/r", "git@git.test:r"}).Draw(t, "start")
		got, err := ParseTarget(start + strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "pieces"), ""))
		if err == nil && got.Kind == KindGit && (strings.HasPrefix(got.Version, "-") || got.Folder != "" && !filepath.IsLocal(got.Folder)) {
			t.Fatalf("%+v is not safe to hand to git", got)
		}
	})
}
