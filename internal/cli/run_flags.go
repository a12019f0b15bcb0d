package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"belljar/internal/guard/share"
	"belljar/internal/sandbox"
)

// spec turns the flags into a sandbox's description, less its root, and the user's variables.
func (o runOptions) spec() (spec sandbox.Spec, env []string, err error) {
	memory, err := sandbox.ParseMemory(o.memory)
	if err != nil {
		return spec, nil, fmt.Errorf("--memory %w", err)
	}
	if o.timeout < 0 {
		return spec, nil, fmt.Errorf("--timeout %s is negative; give a time like 30s", o.timeout)
	}
	spec.Limits = sandbox.LimitsFor(memory)
	for _, arg := range o.mounts {
		mount, err := parseMount(arg)
		if err != nil {
			return spec, nil, fmt.Errorf("--mount %s: %w", arg, err)
		}
		if mount.Source, err = filepath.EvalSymlinks(mount.Source); errors.Is(err, fs.ErrNotExist) {
			return spec, nil, fmt.Errorf("--mount %s: no such file or folder; check the path", arg)
		} else if err != nil {
			return spec, nil, fmt.Errorf("--mount %s: %w", arg, err)
		}
		spec.Mounts = append(spec.Mounts, mount)
	}
	spec.Owner = share.Owner(spec.Mounts)
	env, err = variables(o.env, o.terminal)
	return spec, env, err
}

// variables reads the values of --env. A command with a terminal is also told what kind ours is.
func variables(flags []string, terminal bool) (env []string, err error) {
	if terminal {
		env = append(env, "TERM="+cmp.Or(os.Getenv("TERM"), "xterm"))
	}
	for _, variable := range flags {
		name, _, hasValue := strings.Cut(variable, "=")
		if name == "" {
			return nil, errors.New("--env needs a name, as in --env NAME=VALUE")
		}
		if !hasValue {
			value, ok := os.LookupEnv(name)
			if !ok {
				return nil, fmt.Errorf("--env %s: you have no such variable; set it, or write --env %[1]s=VALUE", name)
			}
			variable += "=" + value
		}
		env = append(env, variable)
	}
	return env, nil
}

func parseMount(arg string) (sandbox.Mount, error) {
	var mount sandbox.Mount
	parts := strings.Split(arg, ":")
	if last := parts[len(parts)-1]; len(parts) > 1 && (last == "ro" || last == "rw" || last == "guarded") {
		mount.Writable, mount.Repositories, parts = last != "ro", last == "guarded", parts[:len(parts)-1]
	}
	if len(parts) > 2 || slices.Contains(parts, "") {
		return mount, errors.New("write it as HOST[:GUEST][:ro|:rw|:guarded], like .:/work:rw")
	}
	var err error
	if mount.Source, err = filepath.Abs(parts[0]); err != nil {
		return mount, err
	}
	if mount.Path = mount.Source; len(parts) == 2 {
		mount.Path = path.Clean(parts[1])
	}
	if !path.IsAbs(mount.Path) {
		return mount, errors.New("the path in the sandbox must start with /, like .:/work")
	}
	top, _, _ := strings.Cut(mount.Path[1:], "/")
	if slices.Contains([]string{"", "proc", "sys", "dev", ".belljar"}, top) {
		return mount, fmt.Errorf("the sandbox needs its own /%s; name another place, like %s:/work", top, parts[0])
	}
	if mount.Guarded() {
		return guardMount(mount)
	}
	return mount, nil
}

// guardMount gives a mount the protections of the mode :guarded.
func guardMount(mount sandbox.Mount) (sandbox.Mount, error) {
	// A place that cannot be named holds nothing to hide.
	state, _ := homeDir()
	self, _ := os.Executable()
	return share.Guard(mount, []string{state, cacheDir(), self})
}
