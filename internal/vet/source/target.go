package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Kinds of Target.
const (
	KindNPM     = EcosystemNPM
	KindPyPI    = EcosystemPyPI
	KindFolder  = "folder"
	KindArchive = "archive"
)

// A Target is what the user asked to have vetted.
type Target struct {
	Kind    string
	Name    string // in a registry; normalised for PyPI
	Version string // "" for the latest; for npm, also a tag or a range
	Path    string // of a folder or an archive; absolute
}

const targetForms = "give npm:NAME[@VERSION], pypi:NAME[@VERSION], a folder or an archive"

var (
	npmName     = pattern(`^(@[A-Za-z0-9~_-][\w.~-]*/[\w~-]|[A-Za-z0-9~])[\w.~-]*$`)
	npmVersion  = pattern(`^[\w^~<>=*][\w.+^~<>=*| -]*$`)
	pypiName    = pattern(`^[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$`)
	pypiVersion = pattern(`^v?[0-9][\w.+!-]*$`)
	pypiGap     = pattern(`[-_.]+`)
	scheme      = pattern(`^([A-Za-z][A-Za-z0-9+]+:|git@)`) // one letter would be a drive

	archiveExtensions = []string{".tgz", ".gz", ".tar", ".zip", ".whl", ".mcpb"}
)

const maxNameLength = 214 // npm's own limit

// ParseTarget reads a target as it is typed on the command line.
func ParseTarget(arg string) (Target, error) {
	prefix, spec, prefixed := strings.Cut(strings.TrimSpace(arg), ":")
	switch prefix = strings.ToLower(prefix); {
	case prefix == "" && !prefixed:
		return Target{}, errors.New("the target is empty; " + targetForms)
	case prefixed && prefix == KindNPM:
		return npmTarget(strings.TrimSpace(spec))
	case prefixed && prefix == KindPyPI:
		return pypiTarget(strings.TrimSpace(spec))
	}

	info, err := os.Stat(arg)
	if err != nil {
		return Target{}, noSuchTarget(arg, err)
	}
	path, err := filepath.Abs(arg)
	switch {
	case err != nil:
		return Target{}, err
	case info.IsDir():
		return Target{Kind: KindFolder, Path: path}, nil
	case !info.Mode().IsRegular():
		return Target{}, fmt.Errorf("%s is neither a folder nor a regular file; %s", arg, targetForms)
	case isCode(arg), slices.Contains([]string{".json", ".toml", ".md"}, filepath.Ext(arg)):
		return Target{}, fmt.Errorf("%s is one file of a package; give its folder, %s", arg, filepath.Dir(arg))
	}
	return Target{Kind: KindArchive, Path: path}, nil
}

func npmTarget(spec string) (Target, error) {
	t := Target{Kind: KindNPM, Name: spec}
	if at := strings.LastIndexByte(spec, '@'); at > 0 {
		t.Name, t.Version = spec[:at], spec[at+1:]
		if !npmVersion().MatchString(t.Version) {
			return Target{}, fmt.Errorf("%q is not a version, tag or range; write npm:NAME or npm:NAME@1.2.3", t.Version)
		}
	}
	if len(t.Name) > maxNameLength || !npmName().MatchString(t.Name) {
		return Target{}, fmt.Errorf("%q is not an npm package name; write npm:NAME or npm:@SCOPE/NAME, with @VERSION if you want one", t.Name)
	}
	return t, nil
}

func pypiTarget(spec string) (Target, error) {
	name, version, pinned := strings.Cut(strings.Replace(spec, "==", "@", 1), "@")
	name, version = strings.TrimSpace(name), strings.TrimSpace(version)
	if len(name) > maxNameLength || !pypiName().MatchString(name) {
		return Target{}, fmt.Errorf("%q is not a PyPI project name; write pypi:NAME or pypi:NAME@1.2.3, without extras or a range", name)
	}
	if version == "latest" {
		version = ""
	} else if pinned && !pypiVersion().MatchString(version) {
		return Target{}, fmt.Errorf("%q is not an exact version; write pypi:NAME or pypi:NAME@1.2.3", version)
	}
	return Target{Kind: KindPyPI, Name: normalPyPIName(name), Version: version}, nil
}

// normalPyPIName follows PEP 503.
func normalPyPIName(name string) string {
	return pypiGap().ReplaceAllString(strings.ToLower(name), "-")
}

// noSuchTarget guesses what was meant by an argument that is no path.
func noSuchTarget(arg string, cause error) error {
	// Only the scheme is repeated: a URL may hold a token.
	if kind := scheme().FindString(arg); kind != "" {
		return fmt.Errorf("this kind of target (%s…) is not supported; %s", kind, targetForms)
	}
	if !errors.Is(cause, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the target: %w", cause)
	}
	var guesses []string
	if !slices.Contains(archiveExtensions, strings.ToLower(filepath.Ext(arg))) {
		if _, err := npmTarget(arg); err == nil {
			guesses = append(guesses, "npm:"+arg)
		}
		if _, err := pypiTarget(arg); err == nil {
			guesses = append(guesses, "pypi:"+arg)
		}
	}
	if len(guesses) > 0 {
		return fmt.Errorf("there is no folder or archive %s; for a published package, write %s", arg, strings.Join(guesses, " or "))
	}
	return fmt.Errorf("there is no folder or archive %s; check the path", arg)
}
