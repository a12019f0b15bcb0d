package secrets

import (
	"net/netip"
	"slices"
	"strings"
)

// A login is the secret in a URL: its password, or a user name that stands alone.
type login struct {
	span
	user, host string
	alone      bool
}

const maxLogin = 512

// passwordInURL reads the authority that starts at i.
func passwordInURL(data []byte, i int) candidate {
	colon, sign, end := -1, -1, i
	for ; end < i+maxLogin && printable.has(at(data, end)) && data[end] != '/'; end++ {
		c := data[end]
		if sign >= 0 && strings.IndexByte("?#,;)", c) >= 0 || colon < 0 && (c == '?' || c == '#') {
			break
		}
		if c == '@' {
			sign = end
		} else if c == ':' && colon < 0 && sign < 0 {
			colon = end
		}
	}
	if sign < 0 {
		return nil
	}
	host := strings.ToLower(string(data[sign+1 : (base64URL|dot).run(data, sign+1, end-sign-1)]))
	if colon < 0 {
		return login{span: span{i, sign}, host: host, alone: true}
	}
	return login{span: span{colon + 1, sign}, user: string(data[i:colon]), host: host}
}

func (l login) judge(f *file) (string, verdict) {
	secret := l.in(f.data)
	if l.alone {
		return "", harmless
	}
	k := classesIn(secret)
	switch {
	case len(secret) < 8, k&letter == 0, k&digit == 0 && isWordy(secret), k&digit == 0 && len(secret) < 12:
	case secret == l.user, isTemplate(secret), strings.ContainsAny(secret, "{<"), isStockPassword(secret), isPlaceholder(secret), isMonotonous(secret):
	case isLocal(l.host), strings.Contains(l.host, "sentry"):
	default:
		return "a password in a URL", f.liveUnlessShown(l.span)
	}
	return "", harmless
}

func (l login) masked(line []byte) bool {
	secret := l.in(line)
	if l.alone {
		return len(secret) >= 16 && !isTemplate(secret) && !isWordy(secret)
	}
	return secret != "" && secret[0] != '$' && !strings.ContainsAny(secret, "{<")
}

var (
	// Reserved and private endings, and the names that manuals make up.
	localSuffixes = []string{
		".localhost", ".local", ".localdomain", ".internal", ".lan", ".home", ".test", ".example", ".invalid", ".svc", ".tld",
		".ext",
	}
	madeUpLabels = []string{
		"example", "host", "hostname", "domain", "server", "proxy", "foo", "bar", "test", "company", "corp", "mycompany", "mydomain",
		"myhost", "myserver", "myproxy", "somewhere", "xxx", "xxxx", "xxxxx",
	}
)

// isLocal is true of a host that a stranger could not log in to.
func isLocal(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return !address.IsGlobalUnicast() || address.IsPrivate() ||
			hasAnyPrefix(host, []string{"192.0.2.", "198.51.100.", "203.0.113.", "1.2.3.4"})
	}
	labels := strings.Split(strings.TrimSuffix(host, "."), ".")
	return len(labels) < 2 || hasAnySuffix(host, localSuffixes) || containsAny(host, []string{"example", "your", "xxxx"}) ||
		slices.Contains(madeUpLabels, labels[len(labels)-2])
}

var stockPasswords = []string{"pass", "secret", "changeit", "letmein", "hunter", "postgres", "mysql", "admin", "tiger", "pwd"}

// isStockPassword sees through the likes of P@ssw0rd.
func isStockPassword(s string) bool {
	plain := strings.ToLower(s)
	for _, swap := range [][2]string{{"%40", "a"}, {"@", "a"}, {"4", "a"}, {"3", "e"}, {"0", "o"}, {"$", "s"}, {"5", "s"}} {
		plain = strings.ReplaceAll(plain, swap[0], swap[1])
	}
	return len(s) <= 24 && containsAny(plain, stockPasswords)
}
