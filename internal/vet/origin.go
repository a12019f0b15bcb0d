package vet

import (
	"context"
	"time"

	"belljar/internal/vet/source"
	"belljar/internal/vet/worker"
)

// origin is what a repository, a crate's index or a model hub says of a target, beside its files.
type origin struct {
	// static says why the target is never run, or is "".
	static string
	// commit is the one that the files were taken from.
	commit      string
	licence     string
	lastRelease time.Time
	caveats     []string
	// outside reads a file by its path from the target's folder, which it lies above. It may be nil.
	outside func(relative string) []byte
}

// fetcher returns the way to fetch a kind of target that has an origin, or nil.
func (v *Vetter) fetcher(kind string) func(context.Context, *worker.Worker, *target, Request) error {
	switch kind {
	case source.KindGit:
		return v.fetchRepository
	case source.KindCrate:
		return fetchCrate
	case source.KindModel:
		return fetchModel
	}
	return nil
}

// addOrigin completes an audit with what the files alone do not say.
func (t *target) addOrigin(a *audited) {
	if t.origin.commit != "" {
		a.about.Commit = t.origin.commit
	}
	if !t.origin.lastRelease.IsZero() {
		a.about.LastRelease = t.origin.lastRelease
	}
	if a.manifest.Licence == "" {
		a.manifest.Licence = t.origin.licence
	}
	if t.Kind == source.KindModel {
		asModel(&a.Audit)
	}
}
