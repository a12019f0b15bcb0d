package clients

import (
	"path/filepath"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/source"
)

const (
	notAPackage  = "Its package is a placeholder, or is not a valid name. Vet the package by name."
	morePackages = "Its command installs further packages, which are not vetted."
	inlineCode   = "Its code is in the command itself. Put it in a folder, and vet that."
)

var (
	nodeManagerFlags = flags{
		"-y --yes -q --quiet -s --silent --no --no-install --bun --prefer-offline --prefer-online --offline --ignore-existing --ignore-scripts --no-fund --no-audit",
		"-p --package -c --call --registry --prefix --cwd --dir -C --cache --loglevel --userconfig --node-options",
	}
	nodeFlags = flags{
		"-A --allow-all --allow-net --allow-read --allow-write --allow-env --allow-run --allow-sys --no-warnings --no-deprecation --enable-source-maps " +
			"--inspect --watch --hot --bun --silent --quiet -q --esm --transpile-only --use-system-ca --experimental-strip-types --experimental-modules " +
			"--experimental-vm-modules --experimental-sqlite --experimental-fetch",
		"-r --require --import --loader --env-file --cwd --config --tsconfig -e --eval -p --print",
	}
	uvFlags = flags{
		"-q --quiet -v --verbose -n --no-cache -U --upgrade --isolated --refresh --offline --native-tls --frozen --locked --no-sync --no-project " +
			"--no-dev --all-extras --active --no-progress --no-config --reinstall --managed-python --system-site-packages -m --module -s --script",
		"--from --spec -w --with --with-editable --with-requirements -p --python --directory --project -C --index --index-url -i --default-index " +
			"--extra-index-url --find-links --extra --group --package --env-file --cache-dir --prerelease --refresh-package --python-preference " +
			"--exclude-newer -c --constraints --link-mode --pip-args",
	}
)

func (r *resolver) npx(args []string) launched {
	given, rest, reason := r.take(nodeManagerFlags, args)
	packages := given.all("-p --package")
	switch {
	case len(given.all("-c --call")) > 0:
		return unresolved(tooInvolved)
	case reason != "":
		return unresolved(reason)
	case len(packages) == 0:
		return r.npmPackage(rest[0], rest[1:])
	case len(packages) > 1:
		r.caveat(morePackages)
	}
	if among("node sh bash", program(rest[0])) {
		r.caveat(morePackages)
		return r.command(rest)
	}
	at := slices.IndexFunc(packages, func(p string) bool { return strings.Contains(p, rest[0]) })
	return r.npmPackage(packages[max(at, 0)], rest[1:]).as(rest[0])
}

var repositoryShorthand = text.Pattern(`^(?:github:)?([\w-]+/[\w.-]+)(?:#([\w./-]+))?$`)

func (r *resolver) npmPackage(spec string, args []string) launched {
	spec = strings.TrimPrefix(strings.TrimPrefix(r.expand(spec), "npm:"), "file:")
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if localPath().MatchString(spec) {
		return r.script(spec, args)
	} else if strings.Contains(spec, "://") {
		return repository(spec, args)
	} else if m := repositoryShorthand().FindStringSubmatch(spec); m != nil {
		return launched{target: strings.TrimSuffix("github:"+m[1]+"@"+m[2], "@"), args: args}
	}
	t, err := source.ParseTarget("npm:" + spec)
	switch {
	case err != nil || isKnownKey(spec):
		return unresolved(notAPackage)
	case among("tsx ts-node node bun deno cross-env mcp-remote mcp-proxy supergateway", t.Name):
		return r.command(append([]string{t.Name}, args...))
	case t.Name == "@smithery/cli":
		r.caveat("This is a launcher. The server that it fetches is not vetted.")
	}
	return launched{target: "npm:" + strings.TrimSpace(spec), args: args}
}

func (r *resolver) nodeManager(args []string) launched {
	given, rest, reason := r.take(nodeManagerFlags, args)
	if reason != "" {
		return unresolved(reason)
	}
	if among("exec x dlx", rest[0]) {
		var packages []string
		for _, p := range given.all("-p --package") {
			packages = append(packages, "--package="+p)
		}
		return r.npx(append(packages, rest[1:]...))
	}
	if !among("start", rest[0]) && (rest[0] != "run" || len(rest) < 2 || rest[1] != "start") {
		r.differs("a script of package.json")
	}
	// What is left is a script of the project's. Its folder may be given after its name.
	if at := slices.Index(rest, "--prefix"); at >= 0 && at+1 < len(rest) {
		r.dir = r.path(rest[at+1])
	}
	if at := slices.Index(rest, "--"); at >= 0 {
		return r.script(".", rest[at+1:])
	}
	return r.script(".", nil)
}

func (r *resolver) node(args []string) launched {
	if len(args) > 0 && args[0] == "x" {
		return r.npx(args[1:])
	}
	given, rest, reason := r.take(nodeFlags, args)
	if reason == "" && among("run watch", rest[0]) {
		given, rest, reason = r.take(nodeFlags, rest[1:])
	}
	if len(given.all("-r --require --import --loader")) > 0 {
		r.caveat("Its command loads further code first, which is not vetted.")
	}
	switch {
	case len(given.all("-e --eval -p --print")) > 0:
		return unresolved(inlineCode)
	case reason != "":
		return unresolved(reason)
	case strings.HasPrefix(rest[0], "npm:"):
		return r.npmPackage(rest[0], rest[1:])
	case strings.HasPrefix(rest[0], "jsr:"), strings.Contains(rest[0], "://"):
		return unresolved("Its code comes from JSR or from a URL. Download it, and vet the folder.")
	case !strings.ContainsAny(rest[0], `./\$`) && r.dir != "" && exists(r.dir, "package.json"):
		r.differs("a script of package.json")
		return r.script(".", rest[1:])
	}
	return r.script(rest[0], rest[1:])
}

func (r *resolver) pipx(args []string) launched {
	if len(args) == 0 || args[0] != "run" {
		return unresolved(nothingNamed)
	}
	return r.uvx(args[1:])
}

func (r *resolver) uvx(args []string) launched {
	given, rest, reason := r.take(uvFlags, args)
	if reason != "" {
		return unresolved(reason)
	}
	r.registry = r.registry || len(given["-i"]) > 0
	if len(given.all("-w --with --with-editable --with-requirements --pip-args")) > 0 {
		r.caveat(morePackages)
	}
	spec := append(given.all("--from --spec"), rest[0])[0]
	if spec != rest[0] && program(rest[0]) == "python" && len(rest) > 2 && rest[1] == "-m" {
		r.differs("a module to run")
		rest = rest[2:]
	}
	if spec == rest[0] {
		return r.pythonPackage(spec, rest[1:])
	}
	return r.pythonPackage(spec, rest[1:]).as(rest[0])
}

var requirement = text.Pattern(`^([\w.-]+)\s*(?:\[[\w, .-]*\])?\s*(?:(?:===?|@)\s*([\w.+!-]+)|([<>~!=][\w\s.,<>~!=*]*))?$`)

func (r *resolver) pythonPackage(spec string, args []string) launched {
	spec = strings.TrimSpace(r.expand(spec))
	if at := strings.Index(spec, "git+"); at >= 0 && strings.Contains(spec, "://") {
		return repository(spec[at:], args)
	} else if localPath().MatchString(spec) || strings.HasSuffix(spec, ".py") {
		return r.script(spec, args)
	}
	m := requirement().FindStringSubmatch(spec)
	if m == nil || isKnownKey(spec) {
		return unresolved(notAPackage)
	}
	if strings.Contains(spec, "[") {
		r.differs("a package's extras")
	}
	t, err := source.ParseTarget(strings.TrimSuffix("pypi:"+m[1]+"@"+m[2], "@"))
	switch {
	case err != nil:
		return unresolved(notAPackage)
	case among("mcp-proxy fastmcp mcp", t.Name):
		return r.command(append([]string{t.Name}, args...))
	case strings.ContainsAny(m[3], "<~!*"):
		r.caveat("Its command asks for a range of versions, and the latest is what is vetted.")
	}
	return launched{target: strings.TrimSuffix("pypi:"+t.Name+"@"+t.Version, "@"), args: args}
}

func (r *resolver) uv(args []string) launched {
	_, rest, reason := r.take(uvFlags, args)
	switch {
	case reason != "":
		return unresolved(reason)
	case len(rest) > 1 && rest[0] == "tool" && rest[1] == "run":
		return r.uvx(rest[2:])
	case rest[0] != "run":
		return unresolved(nothingNamed)
	}
	given, rest, reason := r.take(uvFlags, rest[1:])
	if reason != "" {
		return unresolved(reason)
	}
	if len(given.all("-m --module")) > 0 {
		rest = append([]string{"python", "-m"}, rest...)
	}
	name, own := rest[0], rest[1:]
	if program(name) == "python" && len(own) > 1 && own[0] == "-m" {
		if name, own = own[1], own[2:]; strings.Contains(name, ".") {
			r.differs("a module to run")
		}
	}
	with := given.all("-w --with")
	if slices.ContainsFunc(with, func(p string) bool { return !among("mcp fastmcp "+distribution(name), distribution(p)) }) {
		r.caveat(morePackages)
	}
	if at := slices.IndexFunc(with, func(p string) bool { return distribution(p) == distribution(name) }); at >= 0 && !knows(name) {
		return r.pythonPackage(with[at], own)
	}
	switch {
	case strings.HasSuffix(name, ".py"):
		return r.script(name, own)
	case knows(program(rest[0])):
		return r.command(rest)
	}
	return r.script(".", own).as(name)
}

// distribution is the likely package of a module or a requirement.
func distribution(name string) string {
	if end := strings.IndexAny(name, ".[=<>~!@ "); end >= 0 {
		name = name[:end]
	}
	return strings.ToLower(strings.ReplaceAll(name, "_", "-"))
}

// pythonHost resolves `fastmcp run server.py:app`.
func (r *resolver) pythonHost(args []string) launched {
	r.differs("a program that hosts the script")
	for _, arg := range args {
		if script, _, ok := strings.Cut(arg, ".py"); webAddress().MatchString(arg) {
			return remote(arg)
		} else if ok {
			return r.script(script+".py", nil)
		}
	}
	return unresolved(nothingNamed)
}

var moduleName = text.Pattern(`^[A-Za-z_]\w*(\.\w+)*$`)

func (r *resolver) python(args []string) launched {
	given, rest, reason := r.take(flags{"-u -B -E -I -O -OO -s -S -P -q -3 -m -c", "-W -X"}, args)
	switch {
	case len(given["-c"]) > 0:
		return unresolved(inlineCode)
	case reason != "":
		return unresolved(reason)
	case len(given["-m"]) == 0:
		return r.script(rest[0], rest[1:])
	case !moduleName().MatchString(rest[0]):
		return unresolved(notAPackage)
	}
	top, _, isInner := strings.Cut(rest[0], ".")
	if isInner {
		r.differs("a module to run")
	}
	for _, dir := range append(filepath.SplitList(r.env["PYTHONPATH"]), ".", "src") {
		for _, name := range []string{top, top + ".py"} {
			if dir := r.path(dir); dir != "" && exists(dir, name) {
				return r.script(filepath.Join(dir, name), rest[1:])
			}
		}
	}
	if among("uv pipx", top) {
		return r.command(rest)
	}
	if among("src app main server", top) {
		return unresolved(notHere)
	}
	l := r.pythonPackage(distribution(top), rest[1:])
	if strings.HasPrefix(l.target, "pypi:") {
		r.caveat("The package is a guess from the module's name, and may not be the one that is installed.")
	}
	return l
}
