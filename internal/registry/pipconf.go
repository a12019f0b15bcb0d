package registry

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"gopkg.in/ini.v1"
)

// pipFiles lists pip's settings files, by rising precedence.
func (e environment) pipFiles() []string {
	explicit := e.get("PIP_CONFIG_FILE")
	if explicit == os.DevNull {
		return nil
	}
	name, home := "pip.conf", e.home()
	var system, user []string
	switch runtime.GOOS {
	case "windows":
		name = "pip.ini"
		system = []string{under(e.get("ProgramData"), "pip", name)}
		user = []string{under(home, "pip", name), under(e.get("APPDATA"), "pip", name)}
	case "darwin":
		system = []string{e.system("/Library/Application Support/pip/pip.conf")}
		user = []string{under(home, ".pip", name), under(e.configHome(), "pip", name), under(home, "Library", "Application Support", "pip", name)}
	default:
		for _, dir := range e.configDirs() {
			system = append(system, under(dir, "pip", name))
		}
		system = append(system, e.system("/etc/pip.conf"))
		user = []string{under(home, ".pip", name), under(e.configHome(), "pip", name)}
	}
	if _, err := os.Stat(explicit); err == nil {
		user = nil
	}
	// A virtual environment's file is left out: it usually belongs to a project.
	site := ""
	if python, err := filepath.EvalSymlinks(e.lookPath("python3")); err == nil {
		prefix := filepath.Dir(filepath.Dir(python))
		if _, err := os.Stat(filepath.Join(prefix, "pyvenv.cfg")); err != nil {
			site = under(prefix, name)
		}
	}
	return append(append(system, user...), site, explicit)
}

func (e environment) configHome() string {
	return cmp.Or(e.get("XDG_CONFIG_HOME"), under(e.home(), ".config"))
}

func (e environment) configDirs() []string {
	return filepath.SplitList(cmp.Or(e.get("XDG_CONFIG_DIRS"), e.system("/etc/xdg")))
}

// pipSettings returns what pip's files say for `pip install`.
func (e environment) pipSettings() (map[string]string, error) {
	global, install := map[string]string{}, map[string]string{}
	for _, path := range e.pipFiles() {
		text, err := readSettings(path)
		if err != nil {
			return nil, err
		}
		if !parsePipConf(text, global, install) {
			// The parser's error quotes the line, which may hold a password.
			return nil, fmt.Errorf("%s is not a valid INI file. Run `pip config list` to find the fault", path)
		}
	}
	maps.Copy(global, install)
	return global, nil
}

// parsePipConf adds the keys of two sections to their maps.
func parsePipConf(text string, global, install map[string]string) bool {
	var lines []string
	for line := range strings.Lines(text) {
		// Python allows comments and blank lines among the lines of one value.
		if s := strings.TrimSpace(line); s != "" && s[0] != '#' && s[0] != ';' {
			lines = append(lines, line)
		}
	}
	file, err := ini.LoadSources(ini.LoadOptions{
		AllowPythonMultilineValues: true,
		IgnoreInlineComment:        true,
		IgnoreContinuation:         true,
		InsensitiveKeys:            true,
	}, []byte(strings.Join(lines, "")+"\n"))
	if err != nil {
		return false
	}
	for section, into := range map[string]map[string]string{"global": global, "install": install} {
		for _, key := range file.Section(section).Keys() {
			name := strings.TrimPrefix(strings.ReplaceAll(key.Name(), "_", "-"), "--")
			into[name] = strings.TrimSpace(key.Value())
		}
	}
	return true
}
