package clients

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// guard resolves what follows `belljar guard`.
func (r *resolver) guard(args []string) launched {
	r.guarded = true
	delete(r.env, homeVariable)
	var own []string
	if at := slices.Index(args, "--"); at >= 0 {
		args, own = args[:at], args[at+1:]
	}
	known := flags{"", "--policy --env -e --bin"}
	before, rest, ok := known.read(args)
	if ok && len(rest) == 0 {
		return unresolved(nothingNamed)
	} else if !ok {
		return unresolved(unknownOption)
	}
	after, _, _ := known.read(rest[1:])
	for _, bin := range slices.Concat(before["--bin"], after["--bin"]) {
		r.guardedBin = bin
	}
	switch target := r.expand(rest[0]); {
	case isKnownKey(target):
		return unresolved(notAPackage)
	case strings.HasPrefix(target, "npm:"):
		return r.npmPackage(target, slices.Concat([]string{"--"}, own))
	case strings.HasPrefix(target, "pypi:"):
		return r.pythonPackage(strings.TrimPrefix(target, "pypi:"), own)
	case strings.HasPrefix(target, "git+"):
		return repository(target, own)
	case strings.HasPrefix(target, "oci:") && imageName().MatchString(target[len("oci:"):]),
		strings.HasPrefix(target, "github:") && revision().MatchString(strings.Replace(target[len("github:"):], "@", "/", 1)):
		return launched{target: target, args: own}
	}
	return r.script(rest[0], own)
}

// checkContainer notes what docker is asked for that guard would not do alike. Guard shares the paths
// that a server's arguments name, under the same path, so the mounts must be just those.
func (r *resolver) checkContainer(global, given options, args []string) {
	const alike = "-i -t -it -ti -q --rm --init --interactive --tty --quiet --name --pull -l --label -e --env -v --volume --mount"
	if len(global) > 0 {
		r.differs("an option that chooses where the container runs")
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !among(alike, name) && isPlain(name) {
			r.differs("the option " + name)
		} else if !among(alike, name) {
			r.differs("an unknown option")
		}
	}
	mounts := given.all("-v --volume")
	for _, mount := range given["--mount"] {
		parts := map[string]string{}
		for part := range strings.SplitSeq(mount, ",") {
			key, value, _ := strings.Cut(part, "=")
			parts[key] = value
		}
		if len(parts) != 3 || parts["type"] != "bind" {
			r.differs("a mount that is not a plain one of a folder")
		}
		mounts = append(mounts, parts["src"]+parts["source"]+":"+parts["dst"]+parts["destination"]+parts["target"])
	}
	named := map[string]bool{}
	for _, arg := range args {
		if value := r.expand(argumentValue(arg)); filepath.IsAbs(value) && exists(value) {
			named[filepath.Clean(value)] = false
		} else if value != "" && r.path(value) != "" && exists(r.path(value)) {
			r.differs("a relative path, which means another thing inside the container")
		}
	}
	for _, mount := range mounts {
		from, to, _ := strings.Cut(strings.TrimSuffix(r.expand(mount), ":rw"), ":")
		from = filepath.Clean(from)
		switch _, isNamed := named[from]; {
		case strings.Contains(to, ":"):
			r.differs("a mount with options, such as read-only")
		case from != filepath.Clean(to):
			r.differs("a mount under another path")
		case !isNamed:
			r.differs("a mount that none of the server's arguments names")
		}
		named[from] = true
	}
	for _, mounted := range named {
		if !mounted {
			r.differs("an argument that names a path of this machine's, which is not mounted")
		}
	}
}

// argumentValue is the value in --name=value, or else the whole argument.
func argumentValue(arg string) string {
	if _, value, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(arg, "-") {
		return value
	}
	return arg
}
