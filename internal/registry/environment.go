package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// environment is where settings are found.
type environment struct {
	vars []string
	root string // put before system-wide paths; set only by tests
}

func (e environment) lookup(name string) (string, bool) {
	for _, pair := range slices.Backward(e.vars) {
		key, value, _ := strings.Cut(pair, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// get returns the first of the variables that is not empty.
func (e environment) get(names ...string) string {
	for _, name := range names {
		if value, _ := e.lookup(name); value != "" {
			return value
		}
	}
	return ""
}

func (e environment) home() string { return e.get("HOME", "USERPROFILE") }

func (e environment) system(path string) string { return e.root + path }

// expandHome replaces a leading tilde.
func (e environment) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return under(e.home(), rest)
	}
	return path
}

// lookPath finds a program, or returns "". It ignores relative entries of PATH,
// which would lead into the current folder.
func (e environment) lookPath(name string) string {
	for _, dir := range filepath.SplitList(e.get("PATH")) {
		if filepath.IsAbs(dir) {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return path
			}
		}
	}
	return ""
}

// under joins a path to dir. If dir is unset or relative it returns "", and
// not a path in the current folder.
func under(dir string, elems ...string) string {
	if !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Join(dir, filepath.Join(elems...))
}

// readSettings returns a file's text with plain line ends and no byte order
// mark. As for npm and pip, a file that is missing or not ours to read is empty.
func readSettings(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("cannot read registry settings: %w", err)
	}
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n"), nil
}
