package flow

import (
	"encoding/base64"
	"encoding/hex"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/audit/tree"
)

// sandboxWords are what code looks for when it wants to know whether it is being watched.
// Containers and CI are not among them: honest code adapts to those.
var sandboxWords = []string{
	"gvisor", "runsc", "belljar", "firecracker", "virtualbox", "vbox", "vmware", "vmtoolsd", "qemu", "hypervisor",
	"sandboxie", "cuckoo", "wireshark", "tcpdump", "procmon", "x64dbg", "ollydbg", "sandbox", "malware", "honeypot", "tracerpid",
}

// programEndings are those of files that one program may hand to another to run.
var programEndings = []string{".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".bash", ".ps1", ".node", ".wasm", ".so", ".pyc"}

// minLoad is the shortest string in which a decoder could find something to run.
const minLoad = 8

func (a *analysis) literal(n *tree.Node) value {
	s := n.Text
	if s == "" {
		return value{path: emptyString}
	}
	v := value{text: strings.ReplaceAll(s, hole, " ")}
	if a.language == Shell && len(s) < 14 && strings.Trim(s, "0123456789") == "" {
		return v.with(number(s)) // A shell has no other numbers.
	}
	if len(s) >= minLoad {
		v.taint = opaque
	}
	if n.Escaped {
		v.taint |= decoded
	}
	if len(s) > 200 {
		return v
	}
	if dot := strings.LastIndexByte(s, '.'); dot > 0 && slices.Contains(programEndings, s[dot:]) {
		a.state(n, facts.Fact{Kind: facts.Mentions, Name: path.Base(s[strings.LastIndexAny(s, " \\")+1:])})
	}
	if len(s) >= 10 && s[4] == '-' && s[7] == '-' && strings.HasPrefix(s, "20") && strings.Trim(s[:10], "0123456789-") == "" {
		v.taint, v.origin = fixedDate, &origin{date: s[:10]}
	}
	if len(s) >= 4 && len(s) < 100 && strings.Count(s, " ") < 3 && strings.ContainsAny(s, "vVxXqQrRkKbBpP") {
		lower := strings.ToLower(s)
		if i := slices.IndexFunc(sandboxWords, func(word string) bool { return strings.Contains(lower, word) }); i >= 0 {
			v.taint, v.origin = v.taint|suspicious, &origin{word: sandboxWords[i]}
		}
	}
	return v
}

// number knows the numbers that are dates: a year, or seconds or milliseconds since 1970.
func number(spelled string) value {
	if len(spelled) < 4 || spelled[0] < '1' || spelled[0] > '9' {
		return value{}
	}
	n, _ := strconv.ParseFloat(strings.ReplaceAll(spelled, "_", ""), 64)
	// The limits of 32-bit integers fall in this span too.
	if n >= 2020 && n <= 2100 && n != 2048 || n >= 1.6e9 && n < 4e9 && (n < 1<<31-2 || n > 1<<31) || n >= 1.6e12 && n < 4e12 ||
		n >= 20200101 && n <= 21000101 {
		return value{taint: fixedDate, origin: &origin{date: spelled}}
	}
	return value{}
}

// decode is what a decoder makes of v. Only what the source itself hides counts as decoded.
func decode(v value) value {
	result := v.whole().traces()
	if result.taint&opaque == 0 {
		return result
	}
	result.taint |= decoded
	if !v.exact() {
		return result
	}
	trimmed := strings.TrimRight(strings.Join(strings.Fields(v.text), ""), "=")
	for _, decoder := range []func(string) ([]byte, error){
		hex.DecodeString, base64.RawStdEncoding.DecodeString, base64.RawURLEncoding.DecodeString,
	} {
		if data, err := decoder(trimmed); err == nil && utf8.Valid(data) && !slices.Contains(data, 0) {
			result.text = string(data)
			break
		}
	}
	return result
}

// hostOf returns the host of an address. With bare, a host name alone will do.
func hostOf(address string, bare bool) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		if rest = address; !bare {
			return ""
		}
	} else if len(scheme) > 12 || scheme == "file" {
		return ""
	}
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest = rest[:end]
	}
	rest = rest[strings.LastIndexByte(rest, '@')+1:]
	if addr, err := netip.ParseAddrPort(rest); err == nil {
		return addr.Addr().String()
	}
	host, _, _ := strings.Cut(rest, ":")
	// What follows a whole host name is a path, and what comes before one is a subdomain.
	host = strings.TrimLeft(strings.TrimRight(host, hole), hole+".")
	host = strings.ToLower(host)
	if host == "localhost" {
		return host
	}
	if !strings.Contains(host, ".") || strings.HasSuffix(host, ".") || len(host) > 253 ||
		strings.TrimLeft(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_") != "" {
		return ""
	}
	return host
}

// secretUnder returns a file of secrets that a folder holds, or else the folder.
func secretUnder(folder string) string {
	for _, secret := range facts.SecretFiles() {
		if top, rest, ok := strings.Cut(secret.Fragment, "/"); ok && top != ".config" && top == path.Base(folder) {
			return strings.TrimSuffix(folder, "/") + "/" + rest
		}
	}
	return folder
}

// secretFileIn returns the fragment of facts.SecretFiles that a path has, or "".
func secretFileIn(file string) string {
	file = strings.ToLower(strings.ReplaceAll(file, `\`, "/"))
	if !strings.ContainsAny(file, "./") || strings.HasSuffix(file, ".pub") {
		return ""
	}
	for _, secret := range facts.SecretFiles() {
		if secret.Owners == "" && path.Base(strings.ReplaceAll(file, hole, "/")) == secret.Fragment ||
			secret.Owners != "" && strings.Contains(file, secret.Fragment) {
			return secret.Fragment
		}
	}
	return ""
}
