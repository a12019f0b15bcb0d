package hosts

import (
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// Within reports whether host is domain or under it. An address is within itself only.
func Within(host, domain string) bool {
	return within(normalise(host), normalise(domain))
}

// within is [Within] for names that are already normal.
func within(host, domain string) bool {
	sub, ok := strings.CutSuffix(host, domain)
	return ok && domain != "" && (sub == "" || strings.HasSuffix(sub, ".") && !isAddress(host) && !isAddress(domain))
}

func withinAny(host string, domains []string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool { return within(host, domain) })
}

// normalise gives every spelling of a host one form: lower-case ASCII with no trailing dot.
func normalise(host string) string {
	if strings.ContainsFunc(host, func(r rune) bool { return r >= utf8.RuneSelf }) {
		ascii, err := idna.Lookup.ToASCII(host)
		if err != nil {
			// Not a valid name. Lower-casing could turn it into one that it merely resembles.
			return host
		}
		host = ascii
	}
	host = strings.TrimRight(strings.ToLower(host), ".")
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return addr.WithZone("").Unmap().String()
	}
	return host
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// hostOf returns the host of a URL, a git remote, a host and port, or a wildcard. It is more
// forgiving than net/url, since authors write these by hand.
func hostOf(s string) string {
	s = strings.TrimSpace(s)
	if scheme, rest, ok := strings.Cut(s, "://"); ok && !strings.Contains(scheme, "/") {
		s = rest
	}
	if end := strings.IndexAny(s, `/\?#`); end >= 0 {
		s = s[:end]
	}
	s = s[strings.LastIndexByte(s, '@')+1:]
	if inner, ok := strings.CutPrefix(s, "["); ok {
		s, _, _ = strings.Cut(inner, "]")
	} else if !isAddress(s) {
		s, _, _ = strings.Cut(s, ":")
	}
	return normalise(strings.TrimLeft(s, "*."))
}

func hostsOf(entries []string) []string {
	var hosts []string
	for _, entry := range entries {
		if host := hostOf(entry); host != "" {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// registrable returns the domain that one owner holds, by the whole public suffix list, or ""
// for an address, a public suffix or a malformed name.
func registrable(host string) string {
	if isAddress(host) {
		return ""
	}
	domain, err := publicsuffix.EffectiveTLDPlusOne(host)
	if err != nil {
		return ""
	}
	return domain
}

// brand returns the label that the owner of a registrable domain chose: "acme" for acme.co.uk.
func brand(domain string) string {
	label, _, _ := strings.Cut(domain, ".")
	return label
}

// isTopLevel reports whether anyone at all can register a name under domain, as under com or co.uk.
func isTopLevel(domain string) bool {
	suffix, icann := publicsuffix.PublicSuffix(domain)
	return suffix == domain && (icann || !strings.Contains(domain, "."))
}
