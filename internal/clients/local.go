package clients

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"belljar/internal/text"
)

const (
	notHere      = "Its file or folder was not found. If the path is relative or has a placeholder, vet the folder itself."
	sharedFolder = "It lies in a folder that holds other things too, such as a home folder. Give it a folder of its own."
)

var (
	localPath   = text.Pattern(`^(/|~|\.\.?([/\\]|$)|[A-Za-z]:[\\/]|\\\\)`)
	placeholder = text.Pattern(`\$\{\{[^{}]*\}\}|\$\{[^{}]*\}|\{(?:env|file):[^{}]*\}|\$[A-Za-z_]\w*|%[A-Za-z_]\w+%`)
)

// expand fills in the placeholders that stand for folders, and those that have a default. It never
// reads the environment, where the secrets are.
func (r *resolver) expand(word string) string {
	return placeholder().ReplaceAllStringFunc(word, func(whole string) string {
		name, fallback, _ := strings.Cut(strings.TrimPrefix(strings.Trim(whole, "${}%"), "env:"), ":-")
		value := ""
		switch name {
		case "HOME", "USERPROFILE", "userHome":
			value = r.Home
		case "workspaceFolder", "workspaceRoot", "workspacePath", "CLAUDE_PROJECT_DIR", "PWD":
			value = cmp.Or(r.project, r.dir, r.Project)
		case "CLAUDE_PLUGIN_ROOT", "extensionPath":
			value = cmp.Or(r.plugin, r.dir)
		case "/", "pathSeparator":
			value = "/"
		default:
			if isSecretName(name) {
				return "${" + variableName(name) + "}" // Its default is a secret too.
			}
		}
		return cmp.Or(value, fallback, whole)
	})
}

// path makes a path absolute, or returns "" if it cannot.
func (r *resolver) path(word string) string {
	word = strings.ReplaceAll(r.expand(word), `\`, "/")
	if word == "~" || strings.HasPrefix(word, "~/") {
		word = r.Home + word[1:]
	}
	switch {
	case word == "", strings.HasPrefix(word, "//"): // To look at a network path is to log in to its host.
		return ""
	case filepath.IsAbs(word):
		return filepath.Clean(word)
	case r.dir == "" || strings.HasPrefix(filepath.ToSlash(r.dir), "//"):
		return ""
	}
	return filepath.Join(r.dir, word)
}

// interpreter takes a project's virtual environment as a sign of where the project is.
func (r *resolver) interpreter(command string) {
	venv := filepath.Dir(filepath.Dir(r.path(command)))
	if r.dir == "" && filepath.IsAbs(venv) && exists(venv, "pyvenv.cfg") && hasManifest(filepath.Dir(venv)) {
		r.dir = filepath.Dir(venv)
	}
}

// executable resolves a program that is no runner, such as the command of an installed package.
func (r *resolver) executable(command string, args []string) launched {
	path := r.path(command)
	if !strings.ContainsAny(command, `/\`) {
		path, _ = exec.LookPath(command)
	}
	real, err := filepath.EvalSymlinks(path)
	if path == "" || err != nil {
		return unresolved("Its program was not found on this machine. Vet the package that it comes from.")
	}
	if !isScript(real) {
		return unresolved("Its program is compiled, or is not in a project. Vet the package or the repository that it comes from.")
	}
	if venv := filepath.Dir(filepath.Dir(real)); exists(venv, "pyvenv.cfg") {
		r.caveat("Its program is in a virtual environment, and what is vetted is the project around that.")
		real = filepath.Dir(venv)
		if !hasManifest(real) {
			return unresolved("Its program is in a virtual environment. Vet the package that it comes from, as pypi:NAME.")
		}
	}
	return r.script(real, args)
}

func isScript(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	} else if among(".js .mjs .cjs .ts .mts .cts .tsx .py .sh", strings.ToLower(filepath.Ext(path))) {
		return true
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var start [2]byte
	_, _ = f.Read(start[:])
	return string(start[:]) == "#!"
}

// script resolves a file or a folder to the project that holds it.
func (r *resolver) script(word string, args []string) launched {
	path := r.path(word)
	if path != "" && !exists(path) {
		path += ".js" // as Node allows
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) {
		return unresolved(notHere)
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && among(".tgz .whl .gz", filepath.Ext(path)) {
		return launched{target: path, args: args}
	}
	start := path
	if err != nil || !info.IsDir() {
		start = filepath.Dir(path)
	}
	for dir := start; !r.isShared(dir); dir = filepath.Dir(dir) {
		if hasManifest(dir) || dir == r.plugin {
			return launched{target: dir, args: args, bin: scriptIn(dir, path)}
		} else if exists(dir, ".git") {
			break
		}
	}
	// A config may be a stranger's, so a folder with no sign of code in it is never taken.
	switch {
	case r.isShared(start):
		return unresolved(sharedFolder)
	case !isScript(path) && !exists(path, "__main__.py") && !exists(path, "index.js"):
		return unresolved("Its path leads to no script and no project. Mend its entry, or vet the project's folder.")
	}
	return launched{target: start, args: args, bin: scriptIn(start, path)}
}

// scriptIn returns a script's path inside a folder, or "" for a folder or for the package's only program.
func scriptIn(dir, script string) string {
	inside, err := filepath.Rel(dir, script)
	if info, _ := os.Stat(script); err != nil || info == nil || info.IsDir() {
		return ""
	}
	content, _ := readText(filepath.Join(dir, "package.json"))
	manifest, _ := parse(".json", content)
	only := scalar(manifest["bin"])
	if programs := object(manifest["bin"]); len(programs) == 1 {
		for _, file := range programs {
			only = scalar(file)
		}
	}
	if filepath.Clean(only) == inside {
		return ""
	}
	return filepath.ToSlash(inside)
}

func hasManifest(dir string) bool {
	// A package.json without a name only sets the type of the modules beside it.
	content, _ := readText(filepath.Join(dir, "package.json"))
	return strings.Contains(content, `"name"`) || strings.Contains(content, `"dependencies"`) ||
		slices.ContainsFunc([]string{"pyproject.toml", "setup.py", "requirements.txt", "deno.json"}, func(name string) bool { return exists(dir, name) })
}

func same(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return a == b || errX == nil && errY == nil && os.SameFile(x, y)
}

// holdsHome says whether dir is the home folder, one above it, or the top of a drive.
func (m Machine) holdsHome(dir string) bool {
	real, _ := filepath.EvalSymlinks(m.Home)
	for _, above := range []string{m.Home, real} {
		for ; above != filepath.Dir(above); above = filepath.Dir(above) {
			if same(dir, above) {
				return true
			}
		}
	}
	return dir == filepath.Dir(dir)
}

// isShared says whether a folder holds more than one project's files, and so must not enter a sandbox.
func (m Machine) isShared(dir string) bool {
	name, parent := filepath.Base(dir), filepath.Dir(dir)
	personal := strings.HasPrefix(name, ".") || among("Desktop Documents Downloads Library AppData OneDrive Dropbox", name)
	return m.holdsHome(dir) || personal && same(parent, m.Home) || same(dir, m.roots(apps)[0]) || same(dir, os.TempDir()) ||
		among("home Users", filepath.Base(parent)) && filepath.Dir(parent) == filepath.Dir(filepath.Dir(parent)) ||
		among("/usr /usr/local /usr/bin /usr/local/bin /bin /opt /opt/homebrew /opt/homebrew/bin /etc /var /tmp /root /home", filepath.ToSlash(dir)) ||
		name == "bin" && same(filepath.Dir(parent), m.Home) && filepath.Base(parent) == ".local" ||
		name == "bin" && same(parent, m.Home) || exists(dir, ".ssh")
}
