package registry

import (
	"fmt"
	"testing"
)

func TestLikelyNPM(t *testing.T) {
	f := newFake(t)
	f.publish("root", `"dependencies":{"cycle":"^1","alias":"npm:real@1","missing":"1"},"optionalDependencies":{"mac":"1"}`)
	f.publish("cycle", `"dependencies":{"root":"~1.0"}`)
	f.publish("mac", `"os":["darwin"]`)
	f.publish("real")
	got := f.client(t).Likely(t.Context(), NPM, map[string]string{"root": "^1"}, Python{})
	equal(t, "releases", fmt.Sprint(got), "[npm:cycle@1.0.0 npm:real@1.0.0 npm:root@1.0.0]")
	equal(t, "tarballs", len(f.asked("/tarballs/")), 0)
}

func TestLikelyPyPI(t *testing.T) {
	f := newFake(t)
	f.serve("/simple/root/", "text/html", `<a href="/files/root-1-py3-none-any.whl" data-core-metadata="true"></a>`)
	f.serve("/files/root-1-py3-none-any.whl.metadata", "text/plain", "Name: root\r\nRequires-Dist: Deep[x] (<2)\r\nRequires-Dist: direct\r\n"+
		"Requires-Dist: root\r\nRequires-Dist: marked; extra == 'x'\r\n\r\nRequires-Dist: marked\r\n")
	for _, name := range []string{"deep", "direct", "marked"} {
		f.list(name, name+"-1.tar.gz", name+"-2.tar.gz")
	}
	got := f.client(t).Likely(t.Context(), PyPI, map[string]string{"root": "", "Direct": "<2", "missing": "", "../x": ""}, Python{})
	equal(t, "releases", fmt.Sprint(got), "[pypi:deep@1 pypi:direct@1 pypi:root@1]")
	equal(t, "files", len(f.asked("/files/")), 1)
}

func FuzzRequiresDist(f *testing.F) {
	f.Add("Requires-Dist: a[b] (>=1)\nRequires-Dist: c; d\n\n")
	f.Fuzz(func(t *testing.T, metadata string) {
		for name := range parseRequiresDist(metadata) {
			if !validPyPIName(name) {
				t.Errorf("took %q for a name", name)
			}
		}
	})
}
