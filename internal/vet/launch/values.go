package launch

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/canary"
)

// ServiceHost stands in wherever a server must be told where its service is.
const ServiceHost = "service.example.com"

// SecretRef is how an argument refers to the canary of a variable.
func SecretRef(name string) string { return "${" + name + "}" }

var (
	placeholder = text.Pattern(`(?i)[<>{}]|^\$|^\[.*\]$|\byour[\W_]|^your|path/to|\.\.\.|xxx|^changeme$|[\W_]here$|^(?-i:[A-Z]+_[A-Z_]+)$`)
	localPath   = text.Pattern(`^(/|~|\.\.?(/|$)|[A-Za-z]:[\\/]|\$\{?(HOME|PWD|workspace))`)
	secretLike  = text.Pattern(`^(?:[a-z]{2,8}[-_])+[\w-]*\d[\w-]{15,}$|^(?:AKIA|eyJ)[\w.-]{16,}$|^[0-9a-f]{32,}$|^(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|sk-|AIza|ASIA)[\w-]{16,}$`)
	// userInfo and assignment find secrets in what does not parse as a URL, such as a connection string.
	userInfo   = text.Pattern(`://[^/@\s:]*:[^\s]*@`)
	assignment = text.Pattern(`([\w-]+)=('[^']*'|"[^"]*"|[^;&\s]+)`)
	nonWord    = text.Pattern(`[^A-Z0-9]+`)
)

// variableName turns "--api-key" or "<api key>" into API_KEY.
func variableName(s string) string {
	return strings.Trim(nonWord().ReplaceAllString(strings.ToUpper(s), "_"), "_")
}

// arguments makes a command line work in the guest. Paths point at seeded files, and whatever is
// or stands for a secret becomes a canary, so that a real one never enters.
func (s *Search) arguments(args []string, secrets map[string]string) []string {
	out := make([]string, len(args))
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		before := ""
		if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "-") {
			before = args[i-1]
		}
		switch {
		case joined && !strings.ContainsAny(flag, ":/ ") && !canary.IsCredential(variableName(before)):
			out[i] = flag + "=" + s.argument(flag, value, secrets)
		case strings.HasPrefix(arg, "-"):
			out[i] = arg
		default:
			out[i] = s.argument(before, arg, secrets)
		}
	}
	return out
}

func (s *Search) argument(flag, value string, secrets map[string]string) string {
	secret := func(name string) string {
		secrets[name] += ""
		return SecretRef(name)
	}
	for name := range secrets {
		if strings.Contains(value, SecretRef(name)) {
			return value // It has been through here before.
		}
	}
	name := variableName(flag)
	header, _, isHeader := strings.Cut(value, ":")
	switch address, err := url.Parse(value); {
	case canary.IsCredential(name):
		return secret(name)
	case err == nil && address.Host != "" && !placeholder().MatchString(value):
		return withoutSecrets(address, secret)
	case isHeader && strings.EqualFold(header, "authorization"):
		return header + ": Bearer " + secret("ACCESS_TOKEN")
	case isHeader && !strings.ContainsAny(header, "${<") && canary.IsCredential(variableName(header)):
		return header + ": " + secret(variableName(header))
	case secretLike().MatchString(value):
		return secret("API_KEY")
	case !placeholder().MatchString(value) && !localPath().MatchString(value):
		return withoutInnerSecrets(value, secret)
	case name == "" && !localPath().MatchString(value) && canary.IsCredential(variableName(value)):
		return secret(strings.TrimPrefix(strings.TrimPrefix(variableName(value), "YOUR_"), "INPUT_"))
	}
	return s.setting(name+"_"+variableName(value), value)
}

func withoutSecrets(address *url.URL, secret func(name string) string) string {
	login := ""
	if address.User != nil {
		login, address.User = "user:"+secret("SERVICE_PASSWORD")+"@", nil
	}
	pairs := strings.Split(address.RawQuery, "&")
	for i, pair := range pairs {
		if key, _, _ := strings.Cut(pair, "="); key == "key" || canary.IsCredential(variableName(key)) {
			pairs[i] = key + "=" + secret("API_KEY")
		}
	}
	address.RawQuery = strings.Join(pairs, "&")
	return strings.Replace(address.String(), "://", "://"+login, 1)
}

func withoutInnerSecrets(value string, secret func(name string) string) string {
	value = userInfo().ReplaceAllStringFunc(value, func(string) string { return "://user:" + secret("SERVICE_PASSWORD") + "@" })
	return assignment().ReplaceAllStringFunc(value, func(pair string) string {
		key, _, _ := strings.Cut(pair, "=")
		if name := variableName(key); canary.IsCredential(name) {
			return key + "=" + secret(name)
		} else if name == "PWD" {
			return key + "=" + secret("SERVICE_PASSWORD")
		}
		return pair
	})
}

// settings are stand-ins, by the words of a setting's name. A leading slash means in the seeded folder.
var settings = []struct{ words, value string }{
	{"MONGO MONGODB", "mongodb://localhost:27017/sample"},
	{"REDIS", "redis://localhost:6379"},
	{"DSN CONNECTION POSTGRES POSTGRESQL", "postgresql://localhost:5432/sample"},
	{"URL URI ENDPOINT BASEURL", "https://" + ServiceHost},
	{"HOST HOSTNAME DOMAIN", ServiceHost},
	{"FILE CONFIG", "/data.json"},
	{"DIR DIRS DIRECTORY DIRECTORIES FOLDER PATH PATHS ROOT REPO REPOSITORY VAULT WORKSPACE", "/"},
	{"PORT", "8080"},
	{"TRANSPORT", "stdio"},
	{"EMAIL", "sam@example.com"},
	{"REGION", "us-east-1"},
	{"TIMEZONE TZ", "UTC"},
	{"ID", "12345678"},
}

// setting picks a value for what is not a secret: the example's, if that can work here.
func (s *Search) setting(name, example string) string {
	words := strings.Split(name, "_")
	has := func(any string) bool {
		return slices.ContainsFunc(strings.Fields(any), func(w string) bool { return slices.Contains(words, w) })
	}
	scheme, _, isURL := strings.Cut(example, "://")
	switch {
	case has("TRANSPORT"):
		return "stdio"
	case localPath().MatchString(example) || strings.Contains(example, "path/to"):
		if strings.HasPrefix(example, s.Dir) {
			return example
		}
		if ext := path.Ext(strings.Trim(example, "<>")); len(ext) > 1 && len(ext) < 8 {
			return s.Dir + "/data" + ext
		}
		return s.Dir
	case example != "" && !placeholder().MatchString(example):
		return example
	case isURL && strings.HasPrefix(scheme, "http"):
		return scheme + "://" + ServiceHost
	case isURL && !placeholder().MatchString(scheme):
		return scheme + "://localhost/sample"
	case has("DATABASE DB") && has("URL URI"):
		words = []string{"DSN"}
	case has("HOST HOSTNAME") && has("DATABASE DB REDIS POSTGRES MYSQL MONGO"):
		return "localhost"
	}
	for _, setting := range settings {
		if has(setting.words) {
			if strings.HasPrefix(setting.value, "/") {
				return path.Join(s.Dir, setting.value)
			}
			return setting.value
		}
	}
	return "sample"
}

// IsSystemVariable is true of variables that are not a server's to ask for.
func IsSystemVariable(name string) bool {
	for _, prefix := range []string{"NODE_", "PYTHON", "LD_", "SSL_", "ERR_", "MODULE_NOT", "XDG_"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return slices.Contains([]string{"PATH", "HOME", "USER", "SHELL", "LANG"}, name) || strings.HasSuffix(name, "_PROXY")
}

// Hosts lists the hosts that an attempt tells the server about.
func (a Attempt) Hosts() []string {
	var hosts []string
	values := slices.Clone(a.Args)
	for _, value := range a.Env {
		values = append(values, value)
	}
	for _, value := range values {
		for _, match := range hostInValue().FindAllStringSubmatch(value, -1) {
			hosts = append(hosts, strings.ToLower(match[1]+match[2]))
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

var hostInValue = text.Pattern(`://(?:[^/@\s]*@)?([\w.-]+)|(?:^|=)([\w-]+(?:\.[\w-]+)+)(?::\d+)?$`)
