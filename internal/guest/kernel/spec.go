package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"belljar/internal/api"
	"belljar/internal/guest"
	"belljar/internal/text"
)

const (
	home             = "/tmp/.belljar-code"
	specVersion      = 1
	mostSpec         = 256 << 10
	mostInterpreters = 32
)

var validName = text.Pattern(`^[A-Za-z0-9][A-Za-z0-9._-]{0,47}$`)

type storedSpec struct {
	Version int `json:"version"`
	api.Interpreter
}

func folder(name string) string { return path.Join(home, name) }

func within(dir, file string) string {
	if path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(dir, file)
}

// programOf returns a language's usual program, or "" for one that we do not run.
func programOf(language string) string {
	return map[string]string{"python": "python3", "javascript": "node", "bash": "bash"}[language]
}

// complete checks a description, and fills in its defaults.
func complete(g Guest, spec api.Interpreter) (api.Interpreter, error) {
	spec.Language = cmp.Or(strings.ToLower(spec.Language), "python")
	spec.Name, spec.Dir = cmp.Or(spec.Name, spec.Language), within(g.Dir, spec.Dir)
	switch data, _ := json.Marshal(storedSpec{specVersion, spec}); {
	case programOf(spec.Language) == "":
		return spec, api.Errorf(api.Invalid, "there is no interpreter for %.40q. Use python, javascript or bash, or run it as a command", spec.Language)
	case !validName().MatchString(spec.Name):
		return spec, api.Errorf(api.Invalid, "name the interpreter with at most 48 letters, digits, dots, dashes and underscores, and start with a letter or a digit")
	case len(data) > mostSpec:
		return spec, api.Errorf(api.TooLarge, "an interpreter's variables and paths take at most %d KiB; pass the rest in a file", mostSpec>>10)
	case strings.Contains(spec.Dir+spec.Program, "\x00"):
		return spec, api.Errorf(api.Invalid, "a path cannot hold a NUL byte")
	}
	return spec, checkEnv(spec.Env)
}

func checkEnv(env map[string]string) error {
	for name, value := range env {
		if name == "" || strings.Contains(name, "=") || strings.Contains(name+value, "\x00") {
			return api.Errorf(api.Invalid, "cannot set the variable %.80q; give a name without =, and no NUL byte", name)
		}
	}
	return nil
}

func variables(env map[string]string) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

// filesOf is an interpreter's folder. Only its own user may enter, since its socket runs code as that user.
func filesOf(g Guest, spec api.Interpreter) []guest.File {
	dir := folder(spec.Name)
	data, _ := json.Marshal(storedSpec{specVersion, spec}) // It holds only strings.
	inherited, _ := json.Marshal(g.Env)
	files := []guest.File{
		{Path: dir, Mode: fs.ModeDir | 0o700},
		{Path: path.Join(dir, "socket"), Remove: true},
		{Path: path.Join(dir, scriptDir), Remove: true},
		{Path: path.Join(dir, "spec.json"), Mode: 0o600, Data: data},
		{Path: path.Join(dir, "inherited.json"), Mode: 0o600, Data: inherited},
	}
	entries, _ := scripts.ReadDir(scriptDir) // They are embedded.
	for _, entry := range entries {
		data, _ := scripts.ReadFile(path.Join(scriptDir, entry.Name()))
		files = append(files, guest.File{Path: path.Join(dir, scriptDir, entry.Name()), Mode: 0o644, Data: data})
	}
	return files
}

// load reads an interpreter's description. The guest may have changed it, but it is only ever run there.
func load(ctx context.Context, g Guest, name string) (none api.Interpreter, _ error) {
	data, err := []byte(nil), fs.ErrNotExist
	if validName().MatchString(name) {
		data, err = g.Client.ReadAll(ctx, path.Join(folder(name), "spec.json"), mostSpec)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return none, api.Errorf(api.NotFound, "the sandbox has no interpreter named %.60q. List those that it has", name)
	} else if err != nil {
		return none, err
	}
	var stored storedSpec
	if json.Unmarshal(data, &stored) == nil && stored.Version == specVersion && stored.Name == name {
		if spec, err := complete(g, stored.Interpreter); err == nil {
			return spec, nil
		}
	}
	return none, api.Errorf(api.GuestFailed, "%s/spec.json is damaged, or from another version. Stop the interpreter, and start it again", folder(name))
}
