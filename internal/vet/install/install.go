// Package install lays a target and its dependencies down as a read-only layer for its sandbox.
//
// The work is split so that the target's code never has a way out:
//
//   - npm or pip picks the versions, in a sandbox of its own that can reach the registry proxy
//     and runs nothing of the target's. An ordinary graph of npm's needs no sandbox.
//   - We download and check the files, and the worker unpacks them.
//   - Hooks and builds run in the target's sandbox, whose gateway has no registry.
package install

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"belljar/internal/guest"
	"belljar/internal/image"
	"belljar/internal/registry"
	"belljar/internal/sandbox"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/source"
	"belljar/internal/vet/unpack"
	"belljar/internal/vet/worker"
	"belljar/report"
)

// AppPath is where the guest finds what was installed.
const AppPath = "/app"

// Limits of one installation.
const (
	maxPackages = 5000
	maxBuilds   = 8
	maxBytes    = 8 << 30
	maxFiles    = 500_000
	downloads   = 16
)

func buildPath(i int) string { return "/build/" + strconv.Itoa(i) }

// Overlays lists the overlays that the target's sandbox must have.
func Overlays() []string {
	paths := []string{AppPath}
	for i := range maxBuilds {
		paths = append(paths, buildPath(i))
	}
	return paths
}

// Guest is the target's sandbox.
type Guest interface {
	Overlay(ctx context.Context, path string) error
	// Install runs and watches a command, whose Env is added to the guest's. A command that fails
	// gives a *Failure.
	Install(ctx context.Context, what string, command guest.Command, stdout io.Writer) error
}

// Failure is a target that cannot be installed. That is a result, where an error is our own.
type Failure struct{ Reason, Detail string }

func (f *Failure) Error() string { return f.Detail }

func failed(format string, args ...any) error {
	return &Failure{evidence.InstallFailed, fmt.Sprintf(format, args...)}
}

// Installer installs one target.
type Installer struct {
	Runtime  sandbox.Runtime
	Image    image.Image
	Registry *registry.Client
	Worker   *worker.Worker
	// Layers is the host folder behind the target's overlays.
	Layers string
	// Lock holds the dependencies to the ones that it lists. Default: the newest that fit.
	Lock     *Lock
	Picks    Picks
	Progress func(string)

	bytes, files atomic.Int64
	builds       int
	resolver     *resolver
	// wheels are the dependencies that were built, by the name that pip knows them by.
	wheels map[string]pin
}

// Installed says how to use what was installed.
type Installed struct {
	// Commands are the ways to start it, best first.
	Commands []Command
	// Import loads it as a library, and prints Imported once it has. It is nil if there is
	// nothing to load.
	Import []string
	// ImportDir is the folder that Import runs in.
	ImportDir string
	// Path is the folder of its programs, to go first on PATH.
	Path         string
	Dependencies []report.Dependency
	// Setbacks are hooks and builds that failed, without ending the installation.
	Setbacks []string
	// Caveats are the same for packages that were optional.
	Caveats []string
}

// Imported is the line that Installed.Import prints on success.
const Imported = "belljar: imported"

// Command starts the target.
type Command struct {
	Argv []string
	// Declared says that the package names it as a program, where others are our guess.
	Declared bool
}

// Install installs the package that is unpacked in dir.
func (in *Installer) Install(ctx context.Context, g Guest, dir string, pkg source.Package) (Installed, error) {
	defer in.closeResolver()
	switch pkg.Ecosystem {
	case source.EcosystemNPM:
		return in.npm(ctx, g, dir, pkg)
	case source.EcosystemPyPI:
		return in.python(ctx, g, dir, pkg)
	}
	return Installed{}, &Failure{evidence.NoEntrypoint, "it has no package.json, pyproject.toml, setup.py or server script"}
}

// layer is the host's path for a guest's.
func (in *Installer) layer(path string) string { return filepath.Join(in.Layers, path) }

// fetch downloads one file of a lock.
func (in *Installer) fetch(ctx context.Context, eco registry.Ecosystem, name, file string) (registry.Release, string, error) {
	release, err := in.Registry.File(ctx, eco, name, file)
	if err != nil {
		return release, "", dependencyError(err)
	}
	return in.download(ctx, release)
}

// download gives a release that was published without a digest our own, so that a lock can hold it.
func (in *Installer) download(ctx context.Context, release registry.Release) (registry.Release, string, error) {
	archive, err := in.Registry.Download(ctx, release)
	if sum, _ := hex.DecodeString(archive.SHA256); release.Integrity == "" {
		release.Integrity = "sha256-" + base64.StdEncoding.EncodeToString(sum)
	}
	return release, archive.Path, dependencyError(err)
}

// dependencyError tells a dependency that is at fault from a registry that is.
func dependencyError(err error) error {
	if err == nil || errors.Is(err, registry.ErrUnreachable) || errors.Is(err, context.Canceled) {
		return err
	}
	return failed("%v", err)
}

// unpacked charges a package to the installation's limits.
func (in *Installer) unpacked(name string, result unpack.Result, err error) error {
	if err != nil {
		return failed("%s cannot be unpacked: %v", name, err)
	}
	if in.bytes.Add(result.Bytes) > maxBytes || in.files.Add(int64(result.Files)) > maxFiles {
		return &Failure{evidence.ResourceLimit, fmt.Sprintf("its dependencies come to more than %d GiB or %d files", maxBytes>>30, maxFiles)}
	}
	return nil
}
