// Package remote reads the definitions of an MCP server that runs elsewhere, and probes it if asked.
// It also keeps the credentials that the user gave for it out of all that is shown.
package remote

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"belljar/internal/vet/audit/secrets"
)

// Address is where a server is, and what lets us in.
type Address struct {
	// Name is the URL with placeholders for all that may be a credential. Only it may be shown.
	Name string

	url     *url.URL
	header  http.Header
	secrets []string
}

// Parse reads a URL, and headers in the form "Name: value". Its errors repeat neither.
func Parse(rawURL string, headers []string) (*Address, error) {
	u, err := url.Parse(strings.TrimSpace(rawURL))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("the server's URL is not valid; write it like https://HOST/mcp")
	}
	a := &Address{url: u, header: http.Header{}}
	a.Name = u.Scheme + "://" + u.Host + a.maskPath() + a.maskQuery()
	if u.User != nil {
		password, _ := u.User.Password()
		a.hide(true, password, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
		a.hide(password == "", u.User.Username())
	}
	for i, line := range headers {
		if err := a.addHeader(line); err != nil {
			return nil, fmt.Errorf("--header number %d %w", i+1, err)
		}
	}
	if a.Exposed() && (u.User != nil || len(headers) > 0) {
		return nil, fmt.Errorf("%s is plain HTTP, which would show your credentials to the network; use https", a.Name)
	}
	slices.SortFunc(a.secrets, func(x, y string) int { return len(y) - len(x) })
	return a, nil
}

// Exposed says whether requests cross a network without TLS.
func (a *Address) Exposed() bool {
	ip, _ := netip.ParseAddr(a.url.Hostname())
	return a.url.Scheme == "http" && !ip.IsLoopback() && !strings.EqualFold(a.url.Hostname(), "localhost")
}

// Host is the server's name, without a port.
func (a *Address) Host() string { return a.url.Hostname() }

// HeaderNames lists the headers that a client must send.
func (a *Address) HeaderNames() []string {
	names := slices.Sorted(maps.Keys(a.header))
	if a.url.User != nil && !slices.Contains(names, "Authorization") {
		names = append(names, "Authorization")
	}
	return names
}

func (a *Address) addHeader(line string) error {
	name, value, ok := strings.Cut(line, ":")
	name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
	switch {
	case !ok || name == "" || strings.ContainsFunc(name, func(r rune) bool { return !isAlnum(r) && r != '-' && r != '_' }):
		return errors.New("is not of the form 'Name: value'; quote the whole of it")
	case value == "" || strings.EqualFold(value, "Bearer"):
		return errors.New("has no value; check the variable that should hold it")
	case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }):
		return errors.New("holds a line break or a control character; remove it")
	case slices.Contains([]string{"Host", "Accept", "Content-Type", "Content-Length", "Mcp-Session-Id", "Mcp-Protocol-Version"}, name):
		return fmt.Errorf("sets %s, which belongs to the protocol; leave it out", name)
	}
	a.header.Add(name, value)
	if scheme, rest, ok := strings.Cut(value, " "); ok && strings.HasSuffix(name, "Authorization") {
		value = strings.TrimSpace(rest)
		if plain, err := base64.StdEncoding.DecodeString(value); err == nil && strings.EqualFold(scheme, "Basic") {
			_, password, _ := strings.Cut(string(plain), ":")
			a.hide(true, password)
		}
	}
	a.hide(namesSecret(name) || len(value) >= telling, value)
	a.hide(false, strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(` ;,="`, r) })...)
	return nil
}

// maskPath hides segments like those of services whose URL is itself the credential.
func (a *Address) maskPath() string {
	segments := strings.Split(a.url.EscapedPath(), "/")
	for i, segment := range segments {
		words := strings.FieldsFunc(segment, func(r rune) bool { return !isAlnum(r) })
		random := slices.ContainsFunc(words, func(w string) bool { return len(w) >= 20 || len(segment) >= 16 && tokenLike(w) })
		if random || secrets.Mask(segment) != segment {
			plain, _ := url.PathUnescape(segment)
			a.hide(true, segment, plain)
			segments[i] = "<secret>"
		}
	}
	return strings.Join(segments, "/")
}

// maskQuery hides every value, since any name may stand for a key.
func (a *Address) maskQuery() string {
	if a.url.RawQuery == "" {
		return ""
	}
	pairs := strings.Split(a.url.RawQuery, "&")
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if pairs[i] = name + "=<" + name + ">"; strings.Trim(value, "=") == "" {
			value, pairs[i] = pair, "<secret>"
		}
		plain, _ := url.QueryUnescape(value)
		a.hide(namesSecret(name), value, plain)
	}
	return "?" + strings.Join(pairs, "&")
}

// telling is how many characters of a secret are taken for it, where the rest was cut off.
const telling = 8

// hide has Scrub remove values: those that look like a token, or all if they are known for secrets.
func (a *Address) hide(known bool, values ...string) {
	for _, value := range values {
		if known && len(value) >= 3 || tokenLike(value) {
			a.secrets = append(a.secrets, value, url.QueryEscape(value))
		}
	}
}

// Scrub removes the user's credentials from text in which the server may have repeated them.
func (a *Address) Scrub(s string) string {
	for _, secret := range a.secrets {
		var out strings.Builder
		for head := secret[:min(len(secret), telling)]; ; {
			at := strings.Index(s, head)
			if at < 0 {
				break
			}
			n := len(head)
			for n < len(secret) && at+n < len(s) && s[at+n] == secret[n] {
				n++
			}
			out.WriteString(s[:at] + "<secret>")
			s = s[at+n:]
		}
		s = out.String() + s
	}
	return s
}

func namesSecret(name string) bool {
	return slices.ContainsFunc(strings.Fields("auth key token secret pass pwd sig cred cookie session jwt code"), func(word string) bool {
		return strings.Contains(strings.ToLower(name), word)
	})
}

func tokenLike(s string) bool {
	mixedCase := len(s) >= 2*telling && s != strings.ToLower(s) && s != strings.ToUpper(s)
	return mixedCase || len(s) >= telling && strings.ContainsAny(s, "0123456789")
}

func isAlnum(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
