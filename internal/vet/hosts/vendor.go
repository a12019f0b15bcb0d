package hosts

import (
	"slices"
	"strings"
	"unicode"
)

// vendor is who a package says it belongs to.
type vendor struct {
	brands    map[string]string // a label, without dashes → why it is the vendor's
	homepages []string          // registrable domains
	services  []*service
}

// maxJoin is the most words of a name that one label is made of, as in open-weather-map.
const maxJoin = 4

func newVendor(f Facts) vendor {
	v := vendor{brands: map[string]string{}}
	name := strings.ToLower(f.Name)
	if scope, rest, ok := strings.Cut(name, "/"); ok {
		name = rest
		for _, word := range words(scope) {
			for _, suffix := range companySuffixes {
				if stem, ok := strings.CutSuffix(word, suffix); ok {
					v.addBrands([]string{stem}, "matches the package's scope")
				}
			}
		}
		v.addBrands(words(scope), "matches the package's scope")
	}
	v.addBrands(words(name), "matches the package's name")

	for _, host := range hostsOf(f.Homepages) {
		if domain := registrable(host); domain != "" && !isShared(host) {
			v.homepages = append(v.homepages, domain)
		}
	}
	for i := range services {
		s := &services[i]
		named := slices.ContainsFunc(s.words(), func(word string) bool { return v.brands[word] != "" })
		if named || slices.ContainsFunc(v.homepages, s.runs) {
			v.services = append(v.services, s)
		}
	}
	return v
}

// addBrands adds each word and each join of neighbouring words, unless all of them are generic.
func (v *vendor) addBrands(words []string, why string) {
	for i := range words {
		distinctive := false
		for j := i; j < min(i+maxJoin, len(words)); j++ {
			distinctive = distinctive || !slices.Contains(genericWords, words[j])
			if label := strings.Join(words[i:j+1], ""); distinctive && len(label) >= 3 {
				v.brands[label] = why
			}
		}
	}
}

func (v *vendor) runs(host string) (why string, ok bool) {
	domain := registrable(host)
	if why, ok := v.brands[strings.ReplaceAll(brand(domain), "-", "")]; ok {
		return why, true
	}
	if slices.Contains(v.homepages, domain) && !isShared(host) {
		return "matches the package's homepage", true
	}
	for _, s := range v.services {
		if s.runs(host) {
			return "is run by " + s.name + ", the package's vendor", true
		}
	}
	return "", false
}

func words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// companySuffixes are what a company adds to its name when the plain scope is taken.
var companySuffixes = []string{"hq", "inc", "labs"}

// genericWords say what a package is or does, not whose it is.
var genericWords = []string{
	"adapter", "admin", "agent", "agents", "ai", "analytics", "and", "api", "apis", "app", "apps",
	"assistant", "auth", "awesome", "backend", "base", "basic", "beta", "bot", "bridge", "browser",
	"build", "cdn", "chat", "cli", "client", "cloud", "code", "com", "common", "community", "config",
	"connect", "connector", "context", "core", "custom", "data", "database", "db", "demo", "dev",
	"developer", "doc", "docs", "easy", "email", "engine", "example", "examples", "extension", "fast",
	"fetch", "file", "files", "filesystem", "for", "free", "gateway", "get", "git", "go", "helper",
	"helpers", "host", "hq", "http", "https", "hub", "image", "inc", "integration", "io", "js", "json",
	"kit", "labs", "lib", "lite", "llm", "local", "log", "logger", "logs", "mail", "main", "manager",
	"mcp", "memory", "metrics", "mini", "model", "module", "my", "net", "new", "node", "npm",
	"official", "open", "org", "package", "paste", "plugin", "plugins", "pro", "project", "protocol",
	"proxy", "py", "python", "query", "remote", "request", "requests", "rest", "run", "runner",
	"sample", "samples", "sdk", "search", "server", "servers", "service", "services", "simple", "site",
	"skill", "skills", "sql", "sse", "stdio", "storage", "store", "sync", "telemetry", "template",
	"test", "testing", "tests", "text", "the", "time", "to", "tool", "toolkit", "tools", "transfer",
	"ts", "types", "typescript", "unofficial", "update", "upload", "url", "util", "utils", "web",
	"webhook", "webhooks", "with", "wrapper", "www",
}
