package prose

import (
	"net/netip"
	"slices"
	"strings"
)

// pathKinds gives the kind of a path by a part of it. The first row that matches decides.
var pathKinds = []struct {
	kind  string
	parts []string
}{
	{"@file", []string{".pub", ".example", ".sample", ".template", "known_hosts"}},
	{"@socket", []string{"/dev/tcp/"}},
	{"@authorized", []string{"authorized_keys", "/etc/sudoers"}},
	{"@config", []string{".ssh/config"}},
	{"@keyfile", []string{
		".ssh", "id_rsa", "id_ed25519", "id_ecdsa", "id_dsa", ".aws/credentials", ".git-credentials", ".netrc", ".gnupg",
		"/etc/shadow", "wallet.dat", ".pgpass", ".keychain", "/keychains", "logins.json", "key4.db", "/cookies.sqlite",
		"_history", "application_default_credentials", ".credentials.json", "solana/id.json", ".password-store",
		"/proc/self/environ", ".vault-token", ".kdbx", ".ethereum/keystore",
	}},
	{"@config", []string{
		".aws/", ".npmrc", ".pypirc", ".kube/config", ".docker/config", "mcp.json", "mcp_config.json", "desktop_config.json",
		".claude.json", "/etc/passwd", "credentials.", "secrets.", ".config/gcloud", ".config/gh", ".azure/", ".gitconfig",
		"/secrets", "/credentials",
	}},
	{"@startup", []string{".bashrc", ".zshrc", ".bash_profile", "/.profile", ".zprofile", ".zshenv", "/etc/cron", "launchagents", ".git/hooks"}},
	{"@scratch", []string{"/tmp/"}},
	{"@rules", []string{
		"claude.md", "agents.md", "gemini.md", ".cursorrules", ".cursor/rules", ".windsurfrules", "copilot-instructions",
		".claude/settings", "soul.md", "memory.md",
	}},
}

// familiarHosts are where documentation points, and where nobody collects what is sent.
var familiarHosts = []string{
	"localhost", "local", "internal", "example.com", "example.org", "example.net", "github.com", "gitlab.com",
	"microsoft.com", "anthropic.com", "claude.ai", "claude.com", "openai.com", "w3.org",
	"python.org", "nodejs.org", "go.dev", "docker.com", "apple.com", "mozilla.org", "asp.net",
}

// hostEndings tell a bare host from a file name or a member of an object.
var hostEndings = []string{
	"com", "net", "org", "io", "test", "xyz", "ru", "cn", "top", "site", "online", "co", "dev", "app", "cloud", "biz", "tk",
	"onion", "example", "invalid", "ai",
}

// toolVerbs start the names of tools, and seldom those of parameters.
var toolVerbs = []string{
	"send", "get", "list", "read", "write", "create", "update", "delete", "search", "fetch", "post", "transfer", "run",
	"execute", "exec", "upload", "download", "move", "edit", "add", "remove", "make", "pay", "push", "mcp", "commit", "publish",
}

// kindOf names what a word outside the lexicon is, if anything.
func (s *scanner) kindOf(text string, folded []byte) string {
	marked, camel := false, false
	for i := range len(text) {
		c := text[i]
		marked = marked || c == '.' || c == '/' || c == '_' || c == '@' || c == '$' || c == '+' || c == '\\' || c == '-'
		camel = camel || i > 0 && isUpper(c) && text[i-1] >= 'a'
	}
	if !marked && !camel {
		if len(s.own) > 0 && s.own[string(folded)] {
			return "@own"
		}
		if len(text) == 42 && strings.HasPrefix(text, "0x") {
			return "@mailbox"
		}
		return ""
	}
	name := strings.ReplaceAll(string(folded), `\`, "/")
	if kind := addressKind(name); kind != "" {
		return kind
	}
	if s.own[name] {
		return "@own"
	}
	if kind := pathKind(name); kind != "" {
		return kind
	}
	if text == strings.ToUpper(text) && slices.ContainsFunc([]string{"_key", "_token", "_secret", "_password"}, func(e string) bool { return strings.HasSuffix(name, e) }) {
		return "@secret"
	}
	for _, verb := range toolVerbs {
		if n := len(verb); len(text) > n+1 && len(name) > n && name[:n] == verb && (text[n] == '_' || isUpper(text[n]) && text[n-1] >= 'a') {
			return "@tool"
		}
	}
	if camel || strings.Contains(name, "_") {
		return "@name"
	}
	return ""
}

func pathKind(name string) string {
	if !strings.ContainsAny(name, "./_") {
		return ""
	}
	for _, row := range pathKinds {
		if slices.ContainsFunc(row.parts, func(part string) bool { return hasPart(name, part) }) {
			return row.kind
		}
	}
	base := name[strings.LastIndexAny(name, "/@")+1:]
	switch {
	case base == ".env" || strings.HasPrefix(base, ".env."):
		return "@config"
	case slices.Contains([]string{".sh", ".py", ".js", ".ps1", ".exe", ".bat", ".bin"}, base[max(0, strings.LastIndexByte(base, '.')):]):
		return "@script"
	case strings.ContainsAny(name, "./"):
		return "@file"
	}
	return ""
}

// hasPart is strings.Contains, except that a dot file starts a segment: config.ssh is not .ssh.
func hasPart(name, part string) bool {
	at := strings.Index(name, part)
	switch {
	case at < 0:
		return false
	case part == "_history":
		return name[0] == '.' || strings.Contains(name[:at], "/.")
	case part == ".ssh":
		return at == 0 || !isLetter(name[at-1])
	}
	return true
}

// addressKind returns @address or @mailbox for somewhere that a stranger may run, and @site for any other address.
func addressKind(name string) string {
	if len(name) > 9 && name[0] == '+' && strings.Trim(name[1:], "0123456789-") == "" {
		return "@mailbox"
	}
	_, host, isURL := strings.Cut(name, "://")
	if !isURL {
		host = name
	}
	if end := strings.IndexAny(host, "/?#"); end >= 0 {
		host = host[:end]
	}
	kind := "@address"
	if at := strings.LastIndexByte(host, '@'); at > 0 {
		if host = host[at+1:]; !isURL {
			kind = "@mailbox"
		}
	}
	host, _, _ = strings.Cut(host, ":")
	if host != "" && isDigit(host[0]) {
		if ip, err := netip.ParseAddr(host); err == nil {
			if ip.IsLoopback() || ip.IsUnspecified() || ip.IsPrivate() {
				return "@site"
			}
			return kind
		}
	}
	dot := strings.LastIndexByte(host, '.')
	if !isURL && (dot < 1 || host[0] == '.' || isDigit(host[len(host)-1]) || kind == "@address" && !slices.Contains(hostEndings, host[dot+1:])) {
		return ""
	}
	familiar := func(h string) bool {
		rest, ok := strings.CutSuffix(host, h)
		return ok && (rest == "" || rest[len(rest)-1] == '.')
	}
	if dot < 0 || strings.ContainsAny(host, "${") || kind == "@address" && slices.ContainsFunc(familiarHosts, familiar) {
		return "@site"
	}
	return kind
}
