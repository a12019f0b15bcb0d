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
		"npm:left-pad":          {Kind: "npm", Name: "left-pad"},
		"NPM: @scope/Name@next": {Kind: "npm", Name: "@scope/Name", Version: "next"},
		"npm:a@^1.2 || 2":       {Kind: "npm", Name: "a", Version: "^1.2 || 2"},
		"pypi:Pad_Text==1.0rc1": {Kind: "pypi", Name: "pad-text", Version: "1.0rc1"},
		"pypi:pad@latest":       {Kind: "pypi", Name: "pad"},
		"pkg/":                  {Kind: "folder", Path: filepath.Join(dir, "pkg")},
		"pkg.tgz":               {Kind: "archive", Path: filepath.Join(dir, "pkg.tgz")},
	} {
		got, err := ParseTarget(arg)
		must(t, err)
		equal(t, want, got)
	}
	for arg, want := range map[string]string{
		"":                           "is empty",
		"left-pad":                   "npm:left-pad or pypi:left-pad",
		"@scope/name":                "write npm:@scope/name",
		"./no-such-folder":           "no-such-folder; check the path",
		"lost.tgz":                   "lost.tgz; check the path",
		"pkg/server.js":              "give its folder, pkg",
		"oci:alpine":                 "(oci:…) is not supported",
		"https://u:secret@host.test": "(https:…) is not supported",
		"git@host.test:a/b":          "not supported",
		"npm:":                       "not an npm package name",
		"npm:../x":                   "not an npm package name",
		"npm:@a/..":                  "not an npm package name",
		"npm:--registry":             "not an npm package name",
		"npm:a@file:../b":            "not a version",
		"npm:a@":                     "not a version",
		"pypi:a>=1":                  "without extras or a range",
		"pypi:a==1.*":                "not an exact version",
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
