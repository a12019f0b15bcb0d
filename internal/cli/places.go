package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"belljar/internal/homedir"
)

// release is set by the Makefile.
var release = "unreleased"

func version() string { return release }

// build tells this binary from any other, released or not.
func build() string {
	self, _ := os.Executable()
	if info, err := os.Stat(self); err == nil {
		return fmt.Sprint(release, info.Size(), info.ModTime().UnixNano())
	}
	return release
}

// homeDir holds what is the user's own: the signing key and the results.
func homeDir() (string, error) { return homedir.Find() }

// cacheDir holds what can be fetched or worked out again. It is "" where there is no such folder.
func cacheDir() string {
	base, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	dir := filepath.Join(base, "belljar")
	if os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	return dir
}

// scratchDir holds the files of runs under way. The temporary folder is only the fallback, since
// it is often in memory, or forbids running programs.
func scratchDir() string {
	if cache := cacheDir(); cache != "" {
		return filepath.Join(cache, "running")
	}
	return ""
}

// ownPath is this program's absolute path. That of a link on $PATH is better, since it outlasts an upgrade.
func ownPath() string {
	self, _ := os.Executable()
	if link, err := exec.LookPath("belljar"); err == nil && filepath.IsAbs(link) {
		if real, _ := filepath.EvalSymlinks(link); real == self {
			return link
		}
	}
	return self
}

// imagesDir holds unpacked container images. It is "" where there is no cache.
func imagesDir() string {
	if cache := cacheDir(); cache != "" {
		return filepath.Join(cache, "images")
	}
	return ""
}
