package registry

import (
	"cmp"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// uvSettings is what one of uv's sources says about indexes.
type uvSettings struct {
	primary string
	extra   []string
}

// over merges two sources, of which s has precedence.
func (s uvSettings) over(lower uvSettings) uvSettings {
	return uvSettings{cmp.Or(s.primary, lower.primary), slices.Concat(s.extra, lower.extra)}
}

func (e environment) uvEnv() uvSettings {
	address := func(entry string) string {
		if name, rest, ok := strings.Cut(entry, "="); ok && !strings.ContainsAny(name, ":/") {
			return e.withUVLogin(name, rest)
		}
		return entry
	}
	s := uvSettings{primary: address(e.get("UV_DEFAULT_INDEX", "UV_INDEX_URL"))}
	for entry := range strings.FieldsSeq(e.get("UV_INDEX") + " " + e.get("UV_EXTRA_INDEX_URL")) {
		s.extra = append(s.extra, address(entry))
	}
	return s
}

// uvFiles lists uv's settings files, by falling precedence.
func (e environment) uvFiles() []string {
	if path := e.get("UV_CONFIG_FILE"); path != "" {
		return []string{path}
	}
	if off := e.get("UV_NO_CONFIG"); off == "1" || strings.EqualFold(off, "true") {
		return nil
	}
	dirs := slices.Concat([]string{e.configHome()}, e.configDirs(), []string{e.system("/etc")})
	if runtime.GOOS == "windows" {
		dirs = []string{e.get("APPDATA"), e.get("ProgramData")}
	}
	for i, dir := range dirs {
		dirs[i] = under(dir, "uv", "uv.toml")
	}
	return dirs
}

func (e environment) uvSettings() (uvSettings, error) {
	var all uvSettings
	for _, path := range e.uvFiles() {
		text, err := readSettings(path)
		if err != nil {
			return all, err
		}
		s, ok := parseUVToml(text, e)
		if !ok {
			// The parser's error may quote a password.
			return all, fmt.Errorf("%s is not a valid settings file for uv. Correct it, or set UV_NO_CONFIG=1", path)
		}
		all = all.over(s)
	}
	return all, nil
}

func parseUVToml(text string, env environment) (s uvSettings, ok bool) {
	var file struct {
		Index []struct {
			Name, URL, Format string
			Default, Explicit bool
		}
		IndexURL string   `toml:"index-url"`
		Extra    []string `toml:"extra-index-url"`
		Pip      struct {
			IndexURL string   `toml:"index-url"`
			Extra    []string `toml:"extra-index-url"`
		}
	}
	if toml.Unmarshal([]byte(text), &file) != nil {
		return s, false
	}
	for _, ix := range file.Index {
		switch address := env.withUVLogin(ix.Name, ix.URL); {
		case ix.Explicit, ix.Format == "flat":
			// Only for packages that a project pins to it, or not an index at all.
		case ix.Default:
			s.primary = cmp.Or(s.primary, address)
		default:
			s.extra = append(s.extra, address)
		}
	}
	return s.over(uvSettings{file.Pip.IndexURL, file.Pip.Extra}).over(uvSettings{file.IndexURL, file.Extra}), true
}

// withUVLogin adds to an address the login that variables give for a named index.
func (e environment) withUVLogin(name, address string) string {
	prefix := "UV_INDEX_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name))
	user, password := e.get(prefix+"_USERNAME"), e.get(prefix+"_PASSWORD")
	u, err := url.Parse(address)
	if err != nil || user+password == "" {
		return address
	}
	u.User = url.UserPassword(user, password)
	return u.String()
}
