package registry

import (
	"path"
	"strings"
)

// route is all that is taken from a guest's request.
type route struct {
	eco      Ecosystem
	name     string
	file     string // an npm version or a PyPI file name; "" for the package's list
	metadata bool   // the file's core metadata is wanted, not the file
}

// parseRoute reads a decoded path, in which @scope%2fname is already @scope/name.
func parseRoute(p string) (r route, ok bool) {
	if rest, ok := strings.CutPrefix(p, "/npm/"); ok {
		return parseNPMRoute(rest)
	}
	if rest, ok := strings.CutPrefix(p, "/pypi/simple/"); ok {
		r = route{eco: PyPI, name: strings.TrimSuffix(rest, "/")}
		return r, validPyPIName(r.name)
	}
	if rest, ok := strings.CutPrefix(p, "/pypi/files/"); ok {
		r.eco = PyPI
		r.name, r.file, _ = strings.Cut(rest, "/")
		r.file, r.metadata = strings.CutSuffix(r.file, ".metadata")
		return r, validPyPIName(r.name) && validFilePart(r.file)
	}
	return r, false
}

func parseNPMRoute(p string) (route, bool) {
	dir, file := path.Split(p)
	name, isTarball := strings.CutSuffix(dir, "/-/")
	if !isTarball {
		return route{eco: NPM, name: p}, validNPMName(p)
	}
	version := strings.TrimSuffix(strings.TrimPrefix(file, path.Base(name)+"-"), ".tgz")
	ok := validNPMName(name) && validFilePart(version) && file == tarballName(name, version)
	return route{eco: NPM, name: name, file: version}, ok
}
