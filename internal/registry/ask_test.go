package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"
)

// fakePackageManager is what the test binary does when it is named npm or python3.
func fakePackageManager() {
	if len(must(os.ReadDir("."))) > 0 || os.Getenv("npm_config_registry") != "" {
		os.Exit(1)
	}
	if slices.Contains(os.Args, "globalconfig") {
		fmt.Println(filepath.Join(os.Getenv("HOME"), "global-npmrc"))
		return
	}
	fmt.Printf("a shim's warning\r\n%s\r\n", os.Getenv("DEFAULT"))
}

func installFake(t *testing.T, program string) (pathVar string) {
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	dir := t.TempDir()
	if err := os.Symlink(must(os.Executable()), filepath.Join(dir, program)); err != nil {
		t.Fatal(err)
	}
	return "PATH=" + dir
}

func TestDefaultIsAskedForAndKeptForADay(t *testing.T) {
	for eco, program := range map[Ecosystem]string{NPM: "npm", PyPI: "python3"} {
		dir, path := t.TempDir(), installFake(t, program)
		hosts := func(answer string) []string {
			return newClient(t, dir, path, "DEFAULT=https://"+answer).Hosts(t.Context(), eco)
		}
		equal(t, "asked", hosts("first.test"), []string{"first.test"})
		equal(t, "kept", hosts("second.test"), []string{"first.test"})
		age(t, dir, 25*time.Hour)
		equal(t, "asked again", hosts("third.test"), []string{"third.test"})
	}
}

func age(t *testing.T, dir string, by time.Duration) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "cache/registry/metadata/*"))) {
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-by)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestHosts(t *testing.T) {
	f, dir := newFake(t), t.TempDir()
	f.publishAt("a", "https://Files.test:8443/a.tgz")
	writeFile(t, dir, "global-npmrc", "@acme:registry=https://acme.test/npm")
	c := newClient(t, dir, installFake(t, "npm"), "DEFAULT=https://default.test/", "npm_config_registry="+f.URL)
	must(c.File(t.Context(), NPM, "a", "1.0.0"))
	equal(t, "hosts", c.Hosts(t.Context(), NPM), []string{"127.0.0.1", "acme.test", "default.test", "files.test"})
}

func TestMirrorStandsInForTheDefaultRegistry(t *testing.T) {
	f := newFake(t)
	f.publishAt("a", "https://default.test/a/-/a-1.0.0.tgz")
	f.serve("/a/-/a-1.0.0.tgz", "", "a")
	c := f.client(t, installFake(t, "npm"), "DEFAULT=https://default.test/")
	from := must(c.locate(t.Context(), must(c.File(t.Context(), NPM, "a", "1.0.0"))))
	equal(t, "address", from.url, f.URL+"/a/-/a-1.0.0.tgz")
}

func TestNoPackageManager(t *testing.T) {
	c := newClient(t, t.TempDir())
	_, err := fetch(t, c, NPM, "a")
	errorSays(t, err, "set npm_config_registry")
	_, err = fetch(t, c, PyPI, "a")
	errorSays(t, err, "set PIP_INDEX_URL")
	equal(t, "hosts", c.Hosts(t.Context(), NPM), nil)
}
