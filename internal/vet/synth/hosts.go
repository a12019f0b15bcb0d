package synth

import (
	"net"
	"net/netip"
	"strings"
	"unicode"

	"golang.org/x/net/publicsuffix"
)

// privateSuffixes end host names, though no registry runs them.
const privateSuffixes vocabulary = "test example invalid localhost local internal lan"

// hostsIn returns the hosts that a value's strings name: in URLs, in e-mail
// addresses, or bare.
func hostsIn(v any) []string {
	hosts := []string{}
	anyString(v, func(s string) bool {
		for token := range strings.FieldsFuncSeq(s, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`<>(){},;=&|", r) }) {
			hosts = append(hosts, tokenHosts(token)...)
		}
		return false
	})
	return distinct(hosts)
}

func tokenHosts(token string) []string {
	var hosts []string
	for i, piece := range strings.Split(token, "://") {
		authority := piece[:strings.IndexAny(piece+"/", `/?#\`)]
		_, afterUser, isMail := strings.Cut(authority, "@")
		if isMail {
			authority = afterUser[strings.LastIndexByte(afterUser, '@')+1:]
		}
		host := authority
		if name, port, err := net.SplitHostPort(authority); err == nil {
			host = name
			if i == 0 && !isMail && isPublicName(port) { // as in "site:example.com"
				host = port
			}
		}
		host = strings.ToLower(strings.Trim(host, "[].!"))
		if addr, err := netip.ParseAddr(host); err == nil {
			hosts = append(hosts, addr.String())
		} else if isHostname(host) && (i > 0 || isPublicName(host)) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// isPublicName tells a bare host name from a word or a file's name.
func isPublicName(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	if dot < 0 {
		return name == "localhost"
	}
	last := name[dot+1:]
	_, listed := publicsuffix.PublicSuffix("a." + last)
	// Moldova's domain is far more often the extension of Markdown.
	return listed && last != "md" || privateSuffixes.has(last)
}
