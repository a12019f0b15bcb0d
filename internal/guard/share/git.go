package share

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	// maxIncludes is how deep git lets one settings file include another.
	maxIncludes = 10
	maxSettings = 1 << 20
)

// addGit adds the hooks and the included settings that git would use in a checkout at top.
func (p *places) addGit(top, home string, global []string) {
	from := func(dir, path string) string {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			dir, path = home, rest
		}
		if filepath.IsAbs(path) {
			return path
		}
		return dir + "/" + path
	}
	seen := map[string]bool{}
	var read func(file string, depth int)
	read = func(file string, depth int) {
		if !filepath.IsAbs(file) || seen[file] || depth > maxIncludes {
			return
		}
		seen[file] = true
		for _, s := range parseSettings(readSmall(file)) {
			switch s.key {
			case "core.hookspath", "init.templatedir":
				if filepath.IsAbs(s.value) || strings.HasPrefix(s.value, "~/") || exists(top+"/.git") {
					p.addLinks(p.add(from(top, s.value)))
				}
			case "include.path", "includeif.path":
				read(p.add(from(filepath.Dir(file), s.value)), depth+1)
			}
		}
	}
	repository := top + "/.git"
	if to, ok := strings.CutPrefix(readSmall(repository), "gitdir:"); ok {
		repository = from(top, strings.TrimSpace(to))
	}
	read(repository+"/config.worktree", 0)
	if to := strings.TrimSpace(readSmall(repository + "/commondir")); to != "" {
		repository = from(repository, to)
	}
	read(repository+"/config", 0)
	if exists(repository + "/HEAD") {
		// A mount of just these would not show the repository that they belong to.
		p.add(repository + "/config")
		p.addLinks(p.add(repository + "/hooks"))
	} else if exists(top+"/HEAD") && exists(top+"/objects") {
		p.add(top + "/config")
		p.addLinks(p.add(top + "/hooks"))
	}
	for _, file := range global {
		read(file, 0)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// readSmall gives the start of a plain file, or nothing.
func readSmall(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxSettings))
	return string(data)
}

// A setting's key is its section and name in lower case, less any subsection.
type setting struct{ key, value string }

// parseSettings reads git's settings. It passes over what it cannot read, and over empty values.
func parseSettings(text string) (settings []setting) {
	section := ""
	for line := range strings.Lines(strings.NewReplacer("\\\\", "\\\\", "\\\r\n", "", "\\\n", "", "\ufeff", "").Replace(text)) {
		if header, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			end := strings.IndexAny(header, " \t]")
			if end < 0 {
				continue
			}
			section, header = header[:end], header[end:]
			if quoted := strings.TrimSpace(header); strings.HasPrefix(quoted, `"`) {
				_, line, _ = strings.Cut(quoted[1:], `"]`)
			} else {
				_, line, _ = strings.Cut(header, "]")
			}
		}
		name, raw, _ := strings.Cut(line, "=")
		if value := unquote(strings.TrimSpace(raw)); value != "" && !strings.ContainsAny(name, "#;") {
			settings = append(settings, setting{strings.ToLower(section + "." + strings.TrimSpace(name)), value})
		}
	}
	return settings
}

func unquote(raw string) string {
	var value []byte
	quoted, end := false, 0
	for i := 0; i < len(raw) && (quoted || raw[i] != '#' && raw[i] != ';'); i++ {
		c := raw[i]
		switch {
		case c == '"':
			quoted = !quoted
			continue
		case c == '\\' && i+1 < len(raw):
			i++
			c = raw[i]
		}
		if value = append(value, c); quoted || c != ' ' && c != '\t' {
			end = len(value)
		}
	}
	return string(value[:end])
}
