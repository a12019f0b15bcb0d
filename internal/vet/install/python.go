package install

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"belljar/internal/image"
	"belljar/internal/registry"
	"belljar/internal/text"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/source"
	"belljar/internal/vet/worker"
	"belljar/report"
)

const (
	venvPath = AppPath + "/venv"
	srcPath  = AppPath + "/src"
)

// importPython loads every module before it fails for any, so that one cannot shield the others.
const importPython = `import importlib, sys, traceback
names, sys.argv[1:], broken = sys.argv[1:], [], False
for name in names:
    try:
        importlib.import_module(name)
    except Exception:
        traceback.print_exc()
        broken = True
if broken:
    sys.exit(1)
print("\n` + Imported + `", flush=True)`

func (in *Installer) python(ctx context.Context, g Guest, dir string, pkg source.Package) (Installed, error) {
	if in.Image.Python.Path == "" {
		return Installed{}, &Failure{evidence.MissingBinary, "it needs Python, and there is no python3 on PATH"}
	}
	installed := Installed{Path: venvPath + "/bin", ImportDir: AppPath}
	own := wheel{dir: dir, Package: pkg}
	entries := pkg.Entries
	if pkg.Python.Form != source.FormWheel {
		if _, err := worker.Link.Do(ctx, in.Worker, worker.Move{From: dir, To: in.layer(srcPath)}); err != nil {
			return installed, err
		}
		own.dir = ""
	}
	if pkg.Python.Form == source.FormProject {
		scripts := slices.DeleteFunc(slices.Clone(entries), func(e source.Entry) bool { return e.File == "" })
		built, err := in.build(ctx, g, dir, pkg)
		switch failure := (*Failure)(nil); {
		case err == nil:
			own, entries = built, slices.Concat(built.Entries, scripts)
		case errors.As(err, &failure) && len(scripts) > 0:
			// Many projects are only ever run from their folder.
			installed.Setbacks, entries = []string{"the build failed: " + failure.Detail}, scripts
		default:
			return installed, err
		}
	}
	if own.dir == "" {
		installed.ImportDir = srcPath
	}
	pins, err := in.resolvePython(ctx, g, own.Python.Requires)
	if err != nil {
		return installed, err
	}
	var closing sync.WaitGroup
	closing.Go(in.closeResolver)
	defer closing.Wait()
	if own.dir != "" {
		// A dependency may need the target in turn, and must not replace it with the registry's.
		pins = slices.DeleteFunc(pins, func(p pin) bool { return foldName(p.name) == foldName(own.Name) })
		pins = append(pins, pin{name: own.Name, built: own.dir})
	}
	if installed.Dependencies, err = in.makeVenv(ctx, venvPath, pins); err != nil {
		return installed, err
	}
	if err := in.Lock.check(installed.Dependencies); err != nil {
		return installed, err
	}
	python := venvPath + "/bin/python"
	for _, entry := range entries {
		argv := []string{python, path.Join(srcPath, entry.File)}
		if entry.Script != "" {
			argv = []string{path.Join(venvPath, "bin", entry.Script)}
		} else if entry.Module != "" {
			argv = []string{python, "-m", entry.Module}
		}
		installed.Commands = append(installed.Commands, Command{argv, entry.Declared})
	}
	if len(own.Imports) > 0 {
		installed.Import = append([]string{python, "-c", importPython}, own.Imports...)
	}
	return installed, g.Overlay(ctx, AppPath)
}

// makeVenv makes a virtual environment, for the guest to find at venv, and installs pins in it.
func (in *Installer) makeVenv(ctx context.Context, venv string, pins []pin) ([]report.Dependency, error) {
	in.Progress("Installing " + text.Count(len(pins), "package"))
	version := strings.Join(strings.Split(in.Image.PythonVersion()+".", ".")[:2], ".")
	dir := in.layer(venv)
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o755); err != nil {
		return nil, err
	}
	locked := make([]report.Dependency, len(pins))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(downloads)
	for i, p := range pins {
		group.Go(func() (err error) {
			from, release := p.built, p.source
			if from == "" {
				if release, from, err = in.fetch(groupCtx, registry.PyPI, p.name, p.file); err != nil {
					return err
				}
			}
			locked[i] = report.Dependency{Name: release.Name, Version: release.Version, Integrity: release.Integrity}
			result, err := worker.Wheel.Do(groupCtx, in.Worker, worker.WheelMove{
				Move: worker.Move{From: from, To: dir}, GuestVenv: venv, PythonVersion: version,
			})
			return in.unpacked(p.name, result, err)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	locked = slices.DeleteFunc(locked, func(d report.Dependency) bool { return d.Name == "" })
	return locked, in.finishVenv(dir, version)
}

// finishVenv adds the links, which come last so that nothing is ever unpacked through one.
func (in *Installer) finishVenv(dir, version string) error {
	python := in.Image.Python.Path
	// certifi's list is the only one that many clients trust.
	certifi := filepath.Join(dir, "lib", "python"+version, "site-packages", "certifi", "cacert.pem")
	if os.Remove(certifi) == nil {
		if err := os.Symlink(image.TrustPath, certifi); err != nil {
			return err
		}
	}
	config := filepath.Join(dir, "pyvenv.cfg")
	errs := []error{
		os.RemoveAll(config),
		os.WriteFile(config, []byte("home = "+filepath.Dir(python)+"\ninclude-system-site-packages = false\n"), 0o644),
	}
	for link, target := range map[string]string{"bin/python": python, "bin/python3": python, "lib64": "lib"} {
		errs = append(errs, os.RemoveAll(filepath.Join(dir, link)), os.Symlink(target, filepath.Join(dir, link)))
	}
	return errors.Join(errs...)
}
