package unpack

import (
	"path"
	"strings"
)

// NPM lays a package's tarball down in dst as npm does: without the first component of each path,
// whatever it is, without links or empty folders, and with .gitignore renamed to .npmignore.
//
// Calls may run at once, also where one dst lies inside another, so a failed call removes nothing.
// Linking the package's bins, which also makes them executable, is left to the caller.
func NPM(file, dst string, lim Limits) (Result, error) {
	result, err := unpackNPM(file, dst, lim.orDefault())
	return result, cannotUnpack(file, err)
}

func unpackNPM(file, dst string, lim Limits) (Result, error) {
	a, err := openArchive(file, lim)
	if err != nil {
		return Result{}, err
	}
	defer a.Close()
	t, err := openTree(dst, lim)
	if err != nil {
		return Result{}, err
	}
	defer t.close()

	t.Digest = a.digest
	census := newCensus(lim)
	hasNPMIgnore := map[string]bool{}
	err = a.walk(func(e entry) error {
		if _, err := census.admit(e); err != nil {
			return err
		}
		// To npm, a leading "." is a component like any other.
		_, rest, _ := strings.Cut(e.name, "/")
		name := path.Clean("./" + rest)
		if name == "." || e.mode.IsDir() {
			return nil
		}
		if why := e.irregular(); why != "" {
			t.leaveOut(name, why)
			return nil
		}
		switch folder, base := path.Split(name); base {
		case ".npmignore":
			hasNPMIgnore[folder] = true
		case ".gitignore":
			if hasNPMIgnore[folder] {
				return nil
			}
			name = folder + ".npmignore"
		}
		return t.copy(name, e)
	})
	if err != nil {
		return Result{}, err
	}
	return t.Result, nil
}
