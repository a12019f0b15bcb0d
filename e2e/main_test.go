// Package e2e drives the built binary, in real sandboxes, as a person would.
//
// No test needs the internet. Fixtures aim only at .test names, at spare addresses of the sandbox's
// own subnet and at listeners that a test opened. They are embedded, so that a compiled test binary
// runs anywhere, given $BELLJAR_E2E_BINARY.
package e2e

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed testdata/*.js testdata/*.py testdata/stored/v1/*.json
var testdata embed.FS

// suite is set once, before any test.
var suite struct {
	// dir holds every file of the tests', and binary is our own copy of belljar in it.
	dir, binary string
	// path has the real Python in front of any version manager's shim, which would need its home.
	path string
}

func TestMain(m *testing.M) {
	err := setUp()
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, "cannot set up the end-to-end tests:", err)
	}
	_ = os.RemoveAll(suite.dir)
	os.Exit(code)
}

func setUp() (err error) {
	if suite.dir, err = os.MkdirTemp("", "belljar-e2e-"); err != nil {
		return err
	}
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	if err != nil {
		return fmt.Errorf("they need python3; `make e2e` installs it: %w", err)
	}
	suite.path = filepath.Dir(strings.TrimSpace(string(python))) + ":" + os.Getenv("PATH")
	suite.binary = filepath.Join(suite.dir, "belljar")
	if built := os.Getenv("BELLJAR_E2E_BINARY"); built != "" {
		data, err := os.ReadFile(built)
		if err != nil {
			return err
		}
		return os.WriteFile(suite.binary, data, 0o755)
	}
	build := exec.Command("go", "build", "-o", suite.binary, "../cmd/belljar")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return build.Run()
}

// fixture returns a file of testdata.
func fixture(name string) string {
	data, err := testdata.ReadFile("testdata/" + name)
	if err != nil {
		panic(err)
	}
	return string(data)
}
