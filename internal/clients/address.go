package clients

import (
	"net/url"
	"strings"

	"belljar/internal/text"
)

// hidden stands for a part of a URL that may be a secret.
const hidden = "REDACTED"

var (
	webAddress = text.Pattern(`(?i)^https?://`)
	hostName   = text.Pattern(`^([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?$`)
	pathWord   = text.Pattern(`^[\w.~@-]*$`)
	revision   = text.Pattern(`^[\w./-]{1,64}$`)
)

// address is a URL without its login, query and fragment.
type address struct {
	scheme, host, path string
	// login says that it had one, and cut that a part of the host or the path is hidden.
	login, cut bool
}

func (a address) String() string { return a.scheme + "://" + a.host + a.path }

var urlScheme = text.Pattern(`^[A-Za-z][A-Za-z0-9+:]{0,24}://`)

// parseAddress is by hand, since passwords break the rules of URLs, and must still be found.
func parseAddress(raw string) (a address, ok bool) {
	raw = strings.TrimSpace(raw)
	if !urlScheme().MatchString(raw) {
		return a, false
	}
	scheme, rest, _ := strings.Cut(raw, "://")
	a.scheme = strings.ToLower(scheme)
	authority := rest[:strings.IndexAny(rest+"/", "/?#")]
	// In user:pass/word@host, what looks like a host with a port is a login.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && strings.Contains(authority, ":") && !strings.Contains(authority, "@") && !strings.Contains(rest, "/@") {
		rest, a.login = rest[at+1:], true
	} else if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		rest, a.login = rest[at+1:], true
	}
	rest = rest[:strings.IndexAny(rest+"?", "?#;")]
	host, path, hasPath := strings.Cut(rest, "/")
	if !hostName().MatchString(host) {
		return a, false
	}
	labels := strings.Split(host, ".")
	for i, label := range labels {
		if isKnownKey(label) || len(label) >= 24 && !strings.Contains(label, "-") && !isPlain(label) {
			labels[i], a.cut = hidden, true
		}
	}
	a.host = strings.Join(labels, ".")
	if !hasPath {
		return a, true
	}
	parts, afterName := strings.Split(path, "/"), false
	for i, part := range parts {
		if part != "" && (afterName && !among("mcp sse", part) || !pathWord().MatchString(part) || !isPlain(part)) {
			parts[i], a.cut = hidden, true
		}
		afterName = among("key token secret apikey api-key api_key s", strings.ToLower(part))
	}
	a.path = "/" + strings.Join(parts, "/")
	return a, true
}

// remote resolves the URL of a server.
func remote(raw string) launched {
	a, ok := parseAddress(raw)
	switch {
	case !ok || a.scheme != "http" && a.scheme != "https":
		return unresolved("Its URL has a placeholder, or is not a valid HTTP address. Vet the URL itself.")
	case a.cut:
		return launched{target: a.String(), reason: "Its URL holds a placeholder or what may be a secret, which belljar does not send. Vet the URL itself."}
	}
	return launched{target: a.String()}
}

// repository resolves a git URL as npm and pip write it.
func repository(spec string, args []string) launched {
	u, err := url.Parse(strings.TrimPrefix(spec, "git+"))
	if err != nil || !hostName().MatchString(u.Host) || !strings.HasPrefix(spec, "git") && u.Host != "github.com" && !strings.HasSuffix(u.Path, ".git") {
		return unresolved("Its package comes from a URL. Download it, and vet the file.")
	}
	path, ref, _ := strings.Cut(u.Path, "@")
	folder, inFolder := strings.CutPrefix(u.Fragment, "subdirectory=")
	if !inFolder && u.Fragment != "" && !strings.Contains(u.Fragment, "=") {
		ref = u.Fragment
	}
	if !inFolder {
		folder = ""
	}
	for _, part := range []string{path, ref, folder} {
		if part != "" && !revision().MatchString(part) || isKnownKey(part) {
			return unresolved("Its repository's address has a placeholder, or what may be a secret. Vet the repository itself.")
		}
	}
	scheme := "https"
	if u.Scheme == "http" {
		scheme = "http"
	}
	return launched{target: gitTarget(scheme, u.Host, strings.TrimSuffix(strings.Trim(path, "/"), ".git"), ref, folder), args: args}
}

func gitTarget(scheme, host, path, ref, folder string) string {
	if host == "github.com" {
		return strings.TrimSuffix("github:"+strings.TrimSuffix(path+"/"+folder, "/")+"@"+ref, "@")
	}
	if folder != "" {
		ref = strings.TrimPrefix(ref+"&subdirectory="+folder, "&")
	}
	return strings.TrimSuffix("git+"+scheme+"://"+host+"/"+path+".git#"+ref, "#")
}
