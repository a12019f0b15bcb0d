package vet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"belljar/internal/image"
	"belljar/internal/vet/install"
	"belljar/internal/vet/source"
	"belljar/internal/vet/worker"
	"belljar/report"
)

// Fetched is a target that has been fetched, to be installed for daily use.
type Fetched struct {
	report.Target
	vetter  *Vetter
	worker  *worker.Worker
	target  *target
	request Request
}

// Fetch gets as far as a target's digest. The caller closes the result.
func (v *Vetter) Fetch(ctx context.Context, request Request) (*Fetched, error) {
	w, err := worker.Start(v.Scratch)
	if err != nil {
		return nil, err
	}
	if request.Progress == nil {
		request.Progress = func(string) {}
	}
	t, err := v.fetch(ctx, w, request)
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return &Fetched{t.Target, v, w, t, request}, nil
}

// Close removes what was fetched.
func (f *Fetched) Close() error { return f.worker.Close() }

// Laid is a target that is ready to start.
type Laid struct {
	// Container is set for an image. A package is in Dir, as the layer for install.AppPath.
	Container *image.Container
	Dir       string `json:"-"`
	// Command is the likeliest way to start a package, and Path is the folder of its programs.
	Command []string
	Path    string
	// Setbacks are hooks and builds that failed.
	Setbacks []string
}

// Lay installs the target, with its hooks run in a sealed sandbox. Dir lasts until Close.
func (f *Fetched) Lay(ctx context.Context, lock *install.Lock) (Laid, error) {
	v, w, t := f.vetter, f.worker, f.target
	laid := Laid{Dir: filepath.Join(w.Dir(), "layers")}
	if err := os.MkdirAll(laid.Dir+install.AppPath, 0o755); err != nil {
		return laid, err
	}
	if t.image != nil {
		laid.Container = &t.image.Container
		return laid, nil
	}
	if err := t.open(ctx, w); err != nil {
		return laid, err
	}
	if err := t.describe(ctx, w); err != nil {
		return laid, err
	}
	if err := t.pick(f.request.Program); err != nil {
		return laid, err
	}
	installer := &install.Installer{
		Runtime: v.Runtime, Image: v.Image, Registry: v.Registry, Worker: w, Layers: laid.Dir, Lock: lock, Progress: f.request.Progress,
	}
	installed, err := installer.InstallToKeep(ctx, t.dir, t.pkg)
	if err != nil {
		return laid, fmt.Errorf("cannot install %s: %w", t.label, err)
	}
	if laid.Path, laid.Setbacks = installed.Path, installed.Setbacks; len(installed.Commands) > 0 {
		laid.Command = installed.Commands[0].Argv
	}
	return laid, nil
}

// Digest finds a target's digest, as a report would give it, without running anything.
func (v *Vetter) Digest(ctx context.Context, asked source.Target) (string, error) {
	if asked.Kind == source.KindRemote {
		return remoteDigest(ctx, Request{Target: asked})
	}
	f, err := v.Fetch(ctx, Request{Target: asked})
	if err != nil {
		return "", err
	}
	return f.Digest, f.Close()
}
