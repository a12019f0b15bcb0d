package clients

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"belljar/internal/text"
)

// launched is what a command starts: a target with its own arguments, or a reason.
type launched struct {
	target, reason string
	args           []string
	// bin is the package's program or the folder's script, if the command names one.
	bin string
}

// as names the program, unless it has the package's own name.
func (l launched) as(bin string) launched {
	name, _, _ := strings.Cut(path.Base(l.target[strings.IndexByte(l.target, ':')+1:]), "@")
	if bin, _, _ = strings.Cut(bin, "@"); bin != name && l.bin == "" {
		l.bin = bin
	}
	return l
}

func unresolved(reason string) launched { return launched{reason: reason} }

const (
	unknownOption = "Its command has an option that belljar does not know, so the package is in doubt. Vet the package by name."
	nothingNamed  = "Its command names nothing to start. Mend its entry."
	ownRegistry   = "It installs from a registry of its own. Set that registry for npm or pip, and vet the package by name."
)

// maxWrappers bounds how often one command may start another.
const maxWrappers = 16

// resolver follows one entry's command. Its env holds real secrets.
type resolver struct {
	Machine
	origin
	env      map[string]string
	caveats  []string
	wrappers int
	// registry is set by an option that chooses where packages come from.
	registry bool
	// guarded is set by `belljar guard`, and guardedBin by its --bin.
	guarded    bool
	guardedBin string
	// inexact names what the command has that guard would not do alike.
	inexact string
}

func (r *resolver) differs(what string) { r.inexact = cmp.Or(r.inexact, what) }

func (r *resolver) caveat(words string) {
	if !slices.Contains(r.caveats, words) {
		r.caveats = append(r.caveats, words)
	}
}

// program is the plain name of a command: "python" for C:\Python\python3.12.exe.
func program(word string) string {
	name := strings.ToLower(path.Base(strings.ReplaceAll(word, `\`, "/")))
	for _, extension := range []string{".exe", ".cmd", ".bat", ".ps1"} {
		name = strings.TrimSuffix(name, extension)
	}
	if name == "py" || slices.Contains([]string{"python", "pythonw"}, strings.TrimRight(name, "0123456789.")) {
		return "python"
	}
	return name
}

// runner returns what resolves a program's arguments, or nil.
func runner(name string) func(*resolver, []string) launched {
	switch name {
	case "npx", "pnpx", "bunx":
		return (*resolver).npx
	case "npm", "pnpm", "yarn":
		return (*resolver).nodeManager
	case "node", "nodejs", "bun", "deno", "tsx", "ts-node":
		return (*resolver).node
	case "uvx":
		return (*resolver).uvx
	case "uv", "poetry":
		return (*resolver).uv
	case "pipx":
		return (*resolver).pipx
	case "python":
		return (*resolver).python
	case "fastmcp", "mcp":
		return (*resolver).pythonHost
	case "docker", "podman", "nerdctl":
		return (*resolver).container
	case "cmd", "powershell", "pwsh":
		return (*resolver).windowsShell
	case "sh", "bash", "zsh", "dash":
		return (*resolver).shell
	case "env", "cross-env", "exec", "wsl":
		return (*resolver).wrapper
	case "mcp-remote", "mcp-proxy", "supergateway", "mcp-remote-client", "mcp-client-cli":
		return (*resolver).bridge
	}
	return nil
}

func knows(name string) bool { return runner(name) != nil }

func (r *resolver) command(words []string) launched {
	for len(words) > 0 && r.setVariable(words[0]) {
		words = words[1:]
	}
	if r.wrappers++; len(words) == 0 || r.wrappers > maxWrappers {
		return unresolved(nothingNamed)
	}
	name := r.expand(words[0])
	if resolve := runner(program(name)); resolve != nil {
		if program(name) == "wsl" {
			r.differs("a start inside WSL")
		}
		r.interpreter(name)
		return resolve(r, words[1:])
	}
	if len(words) > 1 && words[1] == "guard" && (name == r.Self || strings.HasPrefix(program(name), "belljar")) {
		return r.guard(words[2:])
	}
	return r.executable(name, words[1:])
}

var assignment = text.Pattern(`(?s)^([A-Za-z_]\w*)=(.*)$`)

func (r *resolver) setVariable(word string) bool {
	m := assignment().FindStringSubmatch(word)
	if m != nil {
		r.env[m[1]] = m[2]
	}
	return m != nil
}

// flags are a runner's options, with spaces between. An unknown one ends the reading: if it took a
// value, which may be a secret, that would pass for the package. "*" stands for all others.
type flags struct{ switches, valued string }

// options holds each option's values.
type options map[string][]string

func among(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// read takes the options off the front of args.
func (f flags) read(args []string) (given options, rest []string, ok bool) {
	given = options{}
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		name, value, joined := strings.Cut(args[0], "=")
		switch args = args[1:]; {
		case name == "--":
			return given, args, true
		case joined, among(f.switches, name):
		case len(args) > 0 && (among(f.valued, name) || f.valued == "*" && (len(name) == 2 || strings.HasPrefix(name, "--"))):
			value, args = args[0], args[1:]
		default:
			return nil, nil, false
		}
		given[name] = append(given[name], value)
	}
	return given, args, true
}

func (o options) all(names string) (values []string) {
	for name := range strings.FieldsSeq(names) {
		values = append(values, o[name]...)
	}
	return values
}

// take reads a runner's options, and acts on those that mean the same to every runner.
func (r *resolver) take(f flags, args []string) (given options, rest []string, reason string) {
	given, rest, ok := f.read(args)
	if !ok {
		return nil, nil, unknownOption
	}
	for _, dir := range given.all("--directory --project --prefix --cwd --dir --chdir -C") {
		r.dir = r.path(dir)
	}
	r.registry = r.registry || len(given.all("--registry --index --index-url --default-index --extra-index-url --find-links")) > 0
	for name := range strings.FieldsSeq("--env-file --extra --all-extras --group --constraints --exclude-newer --prerelease --node-options --userconfig --config --tsconfig --unset --ignore-environment") {
		if given[name] != nil {
			r.differs("the option " + name)
		}
	}
	if len(rest) == 0 {
		return given, nil, nothingNamed
	}
	return given, rest, ""
}

func (r *resolver) wrapper(args []string) launched {
	given, rest, reason := r.take(flags{"-i -e --exec --ignore-environment", "-u --unset -C --chdir -S -d --distribution --user --cd"}, args)
	if given["-i"] != nil || given["-u"] != nil {
		r.differs("an option that takes variables away")
	}
	if split := given.all("-S"); len(split) > 0 {
		return r.line(split[0], rest)
	} else if reason != "" {
		return unresolved(reason)
	}
	return r.command(rest)
}

// bridge resolves a program that only carries messages to a URL or to another command.
func (r *resolver) bridge(args []string) launched {
	r.differs("a bridge")
	for i, arg := range args {
		before := ""
		if i > 0 {
			before = args[i-1]
		}
		if name, value, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(name, "--") {
			before, arg = name, value
		}
		switch arg = r.expand(arg); {
		case before == "--stdio":
			return r.shellScript(arg)
		case before == "--":
			return r.command(args[i:])
		case webAddress().MatchString(arg) && (!strings.HasPrefix(before, "-") || among("--sse --streamableHttp --url --allow-http --debug", before)):
			return remote(arg)
		}
	}
	return unresolved("It is a bridge, and its command does not give the URL. Vet the URL itself.")
}

var imageName = text.Pattern(`^[a-z0-9][a-z0-9._-]*(:\d+)?(/[a-z0-9][a-z0-9._-]*)*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?$`)

func (r *resolver) container(args []string) launched {
	global, args, _ := flags{"-D --debug --tls --tlsverify --remote", "*"}.read(args)
	if len(args) > 0 && args[0] == "container" {
		args = args[1:]
	}
	if len(args) == 0 || args[0] != "run" {
		return unresolved("Its command does not run an image by name. Vet the image as oci:NAME.")
	}
	given, rest, ok := flags{"-i -t -d -q -P -it -ti -id -di -itd -dit --rm --init --interactive --tty --detach --quiet --privileged " +
		"--read-only --publish-all --no-healthcheck --oom-kill-disable --sig-proxy --replace --rmi --no-hosts --env-host --use-api-socket", "*"}.read(args[1:])
	if !ok || len(rest) == 0 {
		return unresolved(unknownOption)
	}
	// The container sees only the variables that the command hands on.
	outside := maps.Clone(r.env)
	clear(r.env)
	for _, variable := range given.all("-e --env") {
		if !r.setVariable(variable) {
			r.env[variable] = cmp.Or(outside[variable], "${"+variable+"}")
		}
	}
	r.checkContainer(global, given, rest[1:])
	image := r.expand(rest[0])
	if !imageName().MatchString(image) || isKnownKey(image) {
		return unresolved("Its image is a placeholder, or is not a valid name. Vet the image as oci:NAME.")
	}
	if len(given["--entrypoint"]) > 0 {
		r.caveat("Its command replaces the image's entrypoint, and the image's own is what is vetted.")
		return launched{target: "oci:" + image}
	}
	return launched{target: "oci:" + image, args: rest[1:]}
}

// checkEnvironment looks for what changes the code that a command runs.
func (r *resolver) checkEnvironment(l *launched) {
	for _, name := range slices.Sorted(maps.Keys(r.env)) {
		switch upper, value := strings.ToUpper(name), r.env[name]; {
		case value == "":
		case among("NPM_CONFIG_REGISTRY PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_INDEX UV_INDEX_URL UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL", upper):
			r.registry = true
		case among("LD_PRELOAD DYLD_INSERT_LIBRARIES BASH_ENV", upper), upper == "NODE_OPTIONS" && preloads().MatchString(value):
			r.caveat("$" + upper + " loads further code, which is not vetted.")
		}
	}
	if r.registry && (strings.HasPrefix(l.target, "npm:") || strings.HasPrefix(l.target, "pypi:")) {
		l.reason = ownRegistry // The same name elsewhere may be another package.
	}
}

var preloads = text.Pattern(`(^|\s)(-r|--require|--import|--(experimental-)?loader)\b`)
