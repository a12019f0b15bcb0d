package install

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/report"
)

// ErrLock means that the registry does not give the dependencies that a lock lists.
var ErrLock = errors.New("its dependencies differ from the lock")

// Lock is the dependencies of an earlier installation. The package manager still picks, but is
// offered no other version of them. A nil Lock allows all.
type Lock struct {
	dependencies []report.Dependency
	byName       map[string][]string
	// spare lets some of them go unused.
	spare bool
}

// NewLock makes a lock. With spare, an installation need not use all of it.
func NewLock(dependencies []report.Dependency, spare bool) *Lock {
	l := &Lock{dependencies, map[string][]string{}, spare}
	for _, d := range dependencies {
		l.byName[foldName(d.Name)] = append(l.byName[foldName(d.Name)], d.Version)
	}
	return l
}

// foldName gives the spellings of a Python project's name one form.
func foldName(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", "-"), ".", "-"))
}

func (l *Lock) versions(name string) []string {
	if l == nil {
		return nil
	}
	return l.byName[foldName(name)]
}

// offers leaves free what the lock does not name: another platform's packages, and tools for a build.
func (l *Lock) offers(name, version string) bool {
	versions := l.versions(name)
	return len(versions) == 0 || slices.Contains(versions, version)
}

// check holds what was laid down against the lock.
func (l *Lock) check(got []report.Dependency) error {
	if l == nil {
		return nil
	}
	var differences []string
	has := func(list []report.Dependency, d report.Dependency) bool {
		return slices.ContainsFunc(list, func(other report.Dependency) bool { return other.Name == d.Name && other.Version == d.Version })
	}
	for _, d := range got {
		if !has(l.dependencies, d) {
			differences = append(differences, d.Name+"@"+d.Version+" is not in it")
		} else if !slices.Contains(l.dependencies, d) {
			differences = append(differences, d.Name+"@"+d.Version+" has another digest")
		}
	}
	for _, d := range l.dependencies {
		if !l.spare && !has(got, d) {
			differences = append(differences, d.Name+"@"+d.Version+" would not be installed")
		}
	}
	if len(differences) > 0 {
		return fmt.Errorf("%w: %s", ErrLock, text.List(differences, 3))
	}
	return nil
}
