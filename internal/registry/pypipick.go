package registry

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

type candidate struct {
	pypiFile
	version pyVersion
	sdist   bool
	rank    int // of a wheel; 0 if it does not fit
	build   int
}

// pick returns the file that pip would install or, if none fits the platform, any wheel.
func (p *project) pick(want string, py Python) (pypiFile, error) {
	if want == "latest" {
		want = ""
	}
	spec, ok := parseSpecifier(want)
	if !ok {
		return pypiFile{}, fmt.Errorf("%.80q is not a version or a specifier for pypi:%s. Write one like 1.2.3 or >=1.2,<2", want, p.Name)
	}
	python, known := parsePyVersion(strings.TrimSuffix(py.Version, "+"))
	minor := -1
	if known && len(python.numbers) > 2 {
		minor = python.numbers[2]
	}
	left := p.candidates(spec, minor, py.Arch)
	if len(left) == 0 && len(spec) == 0 {
		return pypiFile{}, fail(ErrNotFound, "pypi:%s has no files to install. Check the spelling", p.Name)
	}
	if len(left) == 0 {
		return pypiFile{}, fail(ErrNotFound, "pypi:%s has no version that matches %.80q. Run `pip index versions %[1]s` to list them", p.Name, want)
	}
	if left = keep(left, func(c candidate) bool { return c.Yanked == "" || spec.pins() }); len(left) == 0 {
		return pypiFile{}, fail(ErrNotFound, "every matching version of pypi:%s was yanked. Name an exact version to get it all the same", p.Name)
	}
	needs := left[len(left)-1].RequiresPython
	if left = keep(left, func(c candidate) bool { return !known || acceptsPython(c.RequiresPython, python) }); len(left) == 0 {
		return pypiFile{}, fail(ErrNotFound, "pypi:%s needs Python %.80q, and this is %s. Put such a Python on PATH, or name another version", p.Name, needs, py.Version)
	}
	if left = keep(left, func(c candidate) bool { return c.sdist || !py.SourceOnly }); len(left) == 0 {
		return pypiFile{}, fail(ErrNotFound, "pypi:%s has no matching source distribution. Use a wheel instead", p.Name)
	}
	left = prefer(left, func(c candidate) bool { return c.sdist || c.rank > 0 })
	left = prefer(left, func(c candidate) bool { return c.Yanked == "" })
	left = prefer(left, func(c candidate) bool { return !c.version.pre || spec.invitesPre() })
	return slices.MaxFunc(left, compareCandidates).pypiFile, nil
}

func (p *project) candidates(spec specifier, minor int, arch string) []candidate {
	var all []candidate
	for _, f := range p.Files {
		if v, ok := parsePyVersion(f.Version); ok && spec.allows(v) {
			w, isWheel := parseWheel(f.Filename)
			all = append(all, candidate{f, v, !isWheel, w.rank(minor, arch), w.build})
		}
	}
	return all
}

func compareCandidates(a, b candidate) int {
	// Of source distributions, a .tar.gz is the standard and the surest to unpack.
	standard := func(c candidate) int { return strings.Count(c.Filename, ".tar.gz") }
	return cmp.Or(
		a.version.public.Compare(b.version.public),
		cmp.Compare(a.version.local, b.version.local),
		cmp.Compare(a.rank, b.rank),
		cmp.Compare(a.build, b.build),
		cmp.Compare(standard(a), standard(b)),
		cmp.Compare(a.Filename, b.Filename),
	)
}

// acceptsPython ignores, as pip does, a requirement that it cannot read.
func acceptsPython(requires string, python pyVersion) bool {
	spec, ok := parseSpecifier(requires)
	python.public, python.pre = python.base, false
	return !ok || spec.allows(python)
}

func keep(all []candidate, wanted func(candidate) bool) []candidate {
	return slices.DeleteFunc(all, func(c candidate) bool { return !wanted(c) })
}

// prefer is keep, unless that would leave nothing.
func prefer(all []candidate, wanted func(candidate) bool) []candidate {
	if !slices.ContainsFunc(all, wanted) {
		return all
	}
	return keep(all, wanted)
}
