package install

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
	"belljar/internal/vet/source"
	"belljar/internal/vet/worker"
)

// wheel is an unpacked wheel.
type wheel struct {
	source.Package
	file, dir string
}

// buildWheel calls a PEP 517 back end. Only the wheel goes to standard output.
const buildWheel = `import importlib, os, shutil, sys
wheel = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
out, backend, paths, sys.argv[1:] = sys.argv[1], sys.argv[2], sys.argv[3:], []
sys.path[:1] = map(os.path.abspath, paths)
module, _, attributes = backend.partition(":")
backend = importlib.import_module(module)
for attribute in filter(None, attributes.split(".")):
    backend = getattr(backend, attribute)
os.mkdir(out)
with wheel, open(os.path.join(out, backend.build_wheel(out)), "rb") as built:
    shutil.copyfileobj(built, wheel)`

// build makes a wheel of the project in dir, in the target's sandbox. The build has its declared
// requirements, and can fetch nothing.
func (in *Installer) build(ctx context.Context, g Guest, dir string, pkg source.Package) (wheel, error) {
	if in.builds == maxBuilds {
		return wheel{}, failed("more than %d of its packages must be built from source", maxBuilds)
	}
	place := buildPath(in.builds)
	in.builds++
	pins, err := in.resolvePython(ctx, g, pkg.Python.BuildRequires)
	if err != nil {
		return wheel{}, err
	}
	if _, err := in.makeVenv(ctx, place+"/venv", pins); err != nil {
		return wheel{}, err
	}
	if _, err := worker.Link.Do(ctx, in.Worker, worker.Move{From: dir, To: in.layer(place + "/src")}); err != nil {
		return wheel{}, err
	}
	if err := g.Overlay(ctx, place); err != nil {
		return wheel{}, err
	}
	built := wheel{dir: filepath.Join(in.Worker.Dir(), "built"+filepath.Base(place))}
	built.file = built.dir + ".whl"
	out, err := os.Create(built.file)
	if err != nil {
		return wheel{}, err
	}
	defer out.Close()
	name := cmp.Or(pkg.Name, "the project")
	err = g.Install(ctx, "the build of "+name, guest.Command{
		Argv: append([]string{place + "/venv/bin/python", "-c", buildWheel, place + "/dist", pkg.Python.BuildBackend}, pkg.Python.BackendPath...),
		// A folder comes without its history, from which many projects take their version.
		Dir: place + "/src", Env: []string{"PATH=" + place + "/venv/bin", "SETUPTOOLS_SCM_PRETEND_VERSION=" + cmp.Or(pkg.Version, "0")},
	}, &capped{to: out, left: sandbox.DefaultMemory})
	if err != nil {
		return wheel{}, err
	}
	result, err := worker.Archive.Do(ctx, in.Worker, worker.Move{From: built.file, To: built.dir})
	if err := in.unpacked("the wheel built from "+name, result, err); err != nil {
		return wheel{}, err
	}
	built.Package, err = worker.Describe.Do(ctx, in.Worker, built.dir)
	if err != nil || built.Python == nil || built.Python.Form != source.FormWheel {
		return wheel{}, failed("the build of %s gave something that is not a wheel", name)
	}
	return built, nil
}
