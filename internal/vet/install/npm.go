package install

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"belljar/internal/gateway"
	"belljar/internal/guest"
	"belljar/internal/registry"
	"belljar/internal/text"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/launch"
	"belljar/internal/vet/source"
	"belljar/internal/vet/worker"
	"belljar/report"
)

// npm lays the package down as `npm install --global` would: its dependencies lie inside it.
func (in *Installer) npm(ctx context.Context, g Guest, dir string, pkg source.Package) (Installed, error) {
	if in.Image.Node.Path == "" {
		return Installed{}, &Failure{evidence.MissingBinary, "it needs Node.js, and there is no node on PATH"}
	}
	name := folderName(pkg.Name)
	prefix := npmPrefix(pkg.NPM.Build)
	root := path.Join(prefix, "node_modules", name)
	if _, err := worker.Link.Do(ctx, in.Worker, worker.Move{From: dir, To: in.layer(root)}); err != nil {
		return Installed{}, err
	}
	if err := in.layAbove(root, pkg.NPM.Build); err != nil {
		return Installed{}, err
	}
	early := in.newAhead()
	defer early.close()
	modules, err := in.resolveNPM(ctx, root, pkg, early)
	if err != nil {
		return Installed{}, err
	}
	var closing sync.WaitGroup
	closing.Go(in.closeResolver)
	defer closing.Wait()

	if len(modules) > 0 {
		in.Progress("Installing " + text.Count(len(modules), "package"))
	}
	modules = append(modules, &module{Name: name, Path: ".", InBundle: true})
	if err := in.layModules(ctx, root, modules, early); err != nil {
		return Installed{}, err
	}
	if own := modules[len(modules)-1]; pkg.NPM.Build != nil {
		own.Module.Hooks = append(own.Module.Hooks, pkg.NPM.Build.Hooks...)
	}
	// Links come last, so that nothing is ever unpacked through one.
	if err := in.linkModules(root, modules); err != nil {
		return Installed{}, err
	}
	installed := Installed{Path: path.Join(prefix, "node_modules/.bin"), ImportDir: prefix, Dependencies: dependenciesOf(modules)}
	if err := in.Lock.check(installed.Dependencies); err != nil {
		return Installed{}, err
	}
	if err := g.Overlay(ctx, AppPath); err != nil {
		return Installed{}, err
	}
	for _, m := range modules {
		if err := in.runHooks(ctx, g, root, m, &installed); err != nil {
			return installed, err
		}
	}
	for _, entry := range pkg.Entries {
		argv := []string{path.Join(root, entry.File)}
		if runsWithNode(filepath.Join(dir, entry.File)) {
			argv = []string{"node", argv[0]}
		}
		installed.Commands = append(installed.Commands, Command{argv, entry.Declared})
	}
	if len(pkg.Imports) > 0 {
		installed.Import = []string{"node", "-e", importNPM, name}
	}
	return installed, nil
}

// dependenciesOf lists the modules that came from the registry.
func dependenciesOf(modules []*module) (list []report.Dependency) {
	for _, m := range modules {
		if m.Integrity != "" {
			list = append(list, report.Dependency{Name: m.Name, Version: m.Version, Integrity: m.Integrity})
		}
	}
	return list
}

// importNPM tries `require` too, for a package whose exports offer nothing else. The name is taken
// off argv, or a module that is also a program would read it as its own argument.
const importNPM = `const name = process.argv.pop();
import(name).catch((error) => {
  if (!/^ERR_(PACKAGE_PATH_NOT_EXPORTED|UNKNOWN_FILE_EXTENSION|IMPORT_)/.test(error?.code)) throw error;
  require(name);
}).then(() => console.log("\n` + Imported + `"));`

// folderName is the package's name if that can be a folder's.
func folderName(name string) string {
	scope, rest, scoped := strings.Cut(name, "/")
	if fs.ValidPath(name) && len(name) <= 214 && !strings.ContainsAny(name, "\x00,: \\") &&
		name[0] != '.' && scoped == strings.HasPrefix(scope, "@") && !strings.Contains(rest, "/") {
		return name
	}
	return "package"
}

// runsWithNode is false for a native program, and for a script whose first line wants more than node.
func runsWithNode(file string) bool {
	f, err := os.Open(file)
	if err != nil {
		return true
	}
	defer f.Close()
	head := make([]byte, 256)
	n, _ := f.Read(head)
	line, _, _ := strings.Cut(string(head[:n]), "\n")
	if strings.HasPrefix(line, "#!") {
		return strings.HasSuffix(strings.TrimSpace(line), "node")
	}
	return !strings.HasPrefix(line, "\x7fELF")
}

// resolveNPM returns the packages to install, each after those that it needs.
func (in *Installer) resolveNPM(ctx context.Context, root string, pkg source.Package, early *ahead) ([]*module, error) {
	manifest, wanted := withoutBundled(withBuildTools(pkg.NPM), func(name string) bool {
		_, err := os.Lstat(in.layer(path.Join(root, "node_modules", folderName(name))))
		return err == nil
	})
	if len(wanted) == 0 {
		return nil, nil
	}
	if in.Image.Node.Manager == "" {
		return nil, &Failure{evidence.MissingBinary, "it has dependencies, and there is no npm beside " + in.Image.Node.Path}
	}
	in.Progress("Resolving dependencies")
	early.start(ctx, wanted)
	// npm would start from a lock, or from what is installed already.
	if _, err := os.Lstat(in.layer(path.Join(root, "node_modules"))); err != nil && pkg.NPM.Lock == "" {
		if data, ok := in.proxy().Lock(ctx, manifest); ok {
			return readLock(data)
		}
	}
	stale, lock := ".npmrc yarn.lock npm-shrinkwrap.json package-lock.json", "package-lock.json"
	if pkg.NPM.Lock != "" {
		stale, lock = strings.Replace(stale, pkg.NPM.Lock, "", 1), pkg.NPM.Lock
	}
	command := guest.Command{Dir: root, Argv: []string{
		"sh", "-c", `rm -rf ` + stale + ` && "$@" >&2 && cat ` + lock, "sh",
		"node", in.Image.Node.Manager + "/bin/npm-cli.js", "install", "--package-lock-only", "--ignore-scripts", "--git=false",
		"--prefix=" + root, "--registry=" + gateway.RegistryURL + "/npm/", "--replace-registry-host=always",
		"--lockfile-version=3", "--force", "--no-audit", "--no-fund", "--no-update-notifier",
		"--fetch-retries=0", "--logs-max=0", "--loglevel=error",
	}}
	data, err := in.pick(ctx, command, manifest, func() ([]byte, error) { return in.askNPM(ctx, command, manifest) })
	if u := (*unresolved)(nil); errors.As(err, &u) {
		return nil, failed("%s", launch.TellingLine(u.output))
	} else if err != nil {
		return nil, err
	}
	return readLock(data)
}

func (in *Installer) askNPM(ctx context.Context, command guest.Command, manifest []byte) ([]byte, error) {
	r, err := in.openResolver(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.Guest.Overlay(ctx, AppPath); err != nil {
		return nil, err
	}
	// npm sees the package's files, for its lock and its local dependencies, but none of its settings.
	err = r.Guest.Write(ctx, []guest.File{{Path: command.Dir + "/package.json", Mode: 0o644, Data: manifest}})
	if err != nil {
		return nil, failed("its package.json cannot be used: %v", err)
	}
	return r.run(ctx, command)
}

// withoutBundled takes out of a manifest the dependencies that came inside the package, which the
// registry may not have. It also returns those that remain.
func withoutBundled(manifest json.RawMessage, present func(name string) bool) (json.RawMessage, map[string]string) {
	fields := map[string]any{}
	_ = json.Unmarshal(manifest, &fields) // Without fields there are no dependencies.
	delete(fields, "bundleDependencies")
	wanted := map[string]string{}
	for _, kind := range []string{"peerDependencies", "dependencies", "optionalDependencies"} {
		deps, _ := fields[kind].(map[string]any)
		for name, spec := range deps {
			if present(name) {
				delete(deps, name)
			} else {
				wanted[name], _ = spec.(string)
			}
		}
	}
	manifest, _ = json.Marshal(fields)
	return manifest, wanted
}

func (in *Installer) layModules(ctx context.Context, root string, modules []*module, early *ahead) error {
	early.over.Store(true)
	defer early.close()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(downloads)
	for _, m := range modules {
		group.Go(func() error { return in.layModule(ctx, root, m, early) })
	}
	return group.Wait()
}

// layModule fetches and unpacks one package, and reads its bins and hooks.
func (in *Installer) layModule(ctx context.Context, root string, m *module, early *ahead) error {
	dir := in.layer(path.Join(root, m.Path))
	if m.Link {
		return nil
	}
	locked := m.Integrity
	m.Integrity = ""
	if _, err := os.Lstat(filepath.Join(dir, "package.json")); err != nil && !m.InBundle {
		file, local := strings.CutPrefix(m.Resolved, "file:")
		if local {
			if file = path.Clean(file); !filepath.IsLocal(file) {
				return failed("its dependency %s is a file outside the package", m.Name)
			}
			file = in.layer(path.Join(root, file))
		} else {
			var release registry.Release
			if release, file, err = in.fetch(ctx, registry.NPM, m.Name, m.Version); err != nil {
				return err
			}
			if !m.agrees(locked, release) {
				return failed("its lock wants a %s@%s that is not the registry's, and belljar installs from nowhere else", m.Name, m.Version)
			}
			m.Integrity = release.Integrity
		}
		result, err := early.lay(ctx, file, dir)
		if err := in.unpacked(m.Name, result, err); err != nil {
			return err
		}
	}
	// Like npm, we pass over a package.json that cannot be read.
	m.Module, _ = worker.ReadModule.Do(ctx, in.Worker, dir)
	return ctx.Err()
}

// linkModules makes the links to local folders and to programs.
func (in *Installer) linkModules(root string, modules []*module) error {
	app, err := os.OpenRoot(in.layer(AppPath))
	if err != nil {
		return err
	}
	defer app.Close()
	inApp := func(p string) string { return strings.TrimPrefix(p, AppPath+"/") }
	// As with npm, the first package to claim a name keeps it.
	symlink := func(target, link string) {
		relative, _ := filepath.Rel(path.Dir(link), target)
		_ = app.MkdirAll(inApp(path.Dir(link)), 0o755)
		_ = app.Symlink(relative, inApp(link))
	}
	for _, m := range modules {
		dir := path.Join(root, m.Path)
		if m.Link {
			symlink(path.Join(root, m.Resolved), dir)
		}
		bins := dir[:strings.LastIndex(dir, "/node_modules/")] + "/node_modules/.bin"
		for name, file := range m.Module.Bins {
			_ = app.Chmod(inApp(path.Join(dir, file)), 0o755) // A hook may have yet to make it.
			symlink(path.Join(dir, file), path.Join(bins, name))
		}
	}
	return nil
}
