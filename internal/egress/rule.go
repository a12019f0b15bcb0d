package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"belljar/internal/text"
)

// HostLoopback is a guest's name for the host's loopback, since its own localhost stays inside.
const HostLoopback = "host.belljar.internal"

// Rule allows connections to some hosts.
type Rule struct {
	// Host is a name, an IP address, *.suffix (the names below suffix, at any depth) or * (any
	// public host).
	Host string `json:"host"`
	// Ports default to 80 and 443.
	Ports []int `json:"ports,omitempty"`
	// Methods default to any. If there are some, only HTTP passes, and so TLS is opened.
	Methods []string `json:"methods,omitempty"`
	// Private lets this one exact host be a private, loopback or local address on these ports, but
	// never a link-local, metadata or forbidden one. It is no part of a rule's text.
	Private bool `json:"private,omitempty"`
}

// ParseRule reads "[GET,POST ]host[:443,8443]", or a URL without a path. It gives localhost,
// 127.0.0.1 and ::1 as HostLoopback.
func ParseRule(s string) (Rule, error) {
	r, err := parseRule(s)
	if err == nil {
		r, err = r.canonical()
	}
	if err != nil {
		return Rule{}, fmt.Errorf("rule %q: %w", text.Cut(hideUser(s), 100), err)
	}
	return r, nil
}

// hideUser keeps the password of a pasted URL out of errors.
func hideUser(s string) string {
	s, _, _ = strings.Cut(s[strings.LastIndex(s, "@")+1:], "?")
	return s
}

func parseRule(s string) (r Rule, err error) {
	words := strings.Fields(strings.Join(mapped(strings.Split(s, ","), strings.TrimSpace), ","))
	if len(words) == 2 {
		r.Methods, words = strings.Split(words[0], ","), words[1:]
	}
	if len(words) != 1 {
		return r, errors.New("write one host, as in example.com, *.example.com:8443 or \"GET,HEAD example.com\"")
	}
	r.Host = words[0]
	if scheme, rest, ok := strings.Cut(r.Host, "://"); ok {
		r.Host = rest
		switch strings.ToLower(scheme) {
		case "http", "ws":
			r.Ports = []int{80}
		case "https", "wss":
			r.Ports = []int{443}
		default:
			if !strings.Contains(rest, ":") {
				return r, errors.New("give the host and its port, as in db.example.com:5432")
			}
		}
	}
	if r.Host = strings.TrimSuffix(r.Host, "/"); strings.Contains(r.Host, "@") {
		return r, errors.New("a rule takes no user or password: give the host alone")
	}
	if strings.ContainsAny(r.Host, "/?#") {
		return r, errors.New("a rule names a whole host, not a path or a range: leave out all that follows the host and port")
	}
	colon := strings.LastIndex(r.Host, ":")
	if _, err := netip.ParseAddr(r.Host); err == nil || colon < 0 || strings.HasSuffix(r.Host, "]") {
		return r, nil
	}
	ports := r.Host[colon+1:]
	r.Host, r.Ports = r.Host[:colon], nil
	for word := range strings.SplitSeq(ports, ",") {
		port, err := strconv.ParseUint(word, 10, 16)
		if err != nil {
			return r, errPort
		}
		r.Ports = append(r.Ports, int(port))
	}
	return r, nil
}

var errPort = errors.New("ports are numbers from 1 to 65535, as in example.com:443,8443")

func mapped(list []string, f func(string) string) (out []string) {
	for _, s := range list {
		out = append(out, f(s))
	}
	return out
}

// String is what ParseRule reads. It leaves out Private.
func (r Rule) String() string {
	s, mark := r.Host, ":"
	if strings.Contains(s, ":") && !strings.HasPrefix(s, "[") {
		s = "[" + s + "]"
	}
	for _, port := range r.Ports {
		s, mark = s+mark+strconv.Itoa(port), ","
	}
	if len(r.Methods) > 0 {
		s = strings.Join(r.Methods, ",") + " " + s
	}
	return s
}

// Check says what is wrong with a rule.
func (r Rule) Check() error {
	if _, err := r.canonical(); err != nil {
		return fmt.Errorf("rule %q: %w", text.Cut(hideUser(r.String()), 100), err)
	}
	return nil
}

// canonical is a copy in the one spelling that is compared.
func (r Rule) canonical() (_ Rule, err error) {
	if r.Host, err = canonicalPattern(r.Host); err != nil {
		return r, err
	}
	if r.Private && strings.HasPrefix(r.Host, "*") {
		return r, errors.New("only one exact host can be private: name it, or admit its range")
	}
	if addr, err := netip.ParseAddr(r.Host); err == nil && r.Private {
		if class, what := classify(addr); class == never {
			return r, fmt.Errorf("this is %s, which no rule can reach", what)
		}
	}
	if slices.ContainsFunc(r.Ports, func(port int) bool { return port < 1 || port > 65535 }) {
		return r, errPort
	}
	r.Ports, r.Methods = slices.Clone(r.Ports), mapped(r.Methods, strings.ToUpper)
	for _, method := range r.Methods {
		if method == "" || strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "" {
			return r, errors.New("only HTTP methods come before the host, as in \"GET,HEAD example.com\"; give each host a rule of its own")
		}
	}
	return r, nil
}

func canonicalPattern(pattern string) (string, error) {
	if pattern == "*" {
		return pattern, nil
	}
	suffix, wild := strings.CutPrefix(pattern, "*.")
	if strings.Contains(suffix, "*") {
		return "", errors.New("* stands only alone or in front, as in *.example.com")
	}
	host, err := canonicalHost(suffix)
	switch {
	case err != nil:
		return "", err
	case wild && isAddress(host):
		return "", errors.New("*. goes before a name, not an address")
	case wild:
		return "*." + host, nil
	case host == "localhost" || host == "127.0.0.1" || host == "::1":
		return HostLoopback, nil
	}
	return host, nil
}

// canonicalHost is the one spelling of a name or an address.
func canonicalHost(host string) (string, error) {
	if addr, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")); err == nil && addr.Zone() == "" {
		return addr.Unmap().String(), nil
	}
	errName := errors.New("this is not a host's name or address")
	if strings.ContainsFunc(host, func(r rune) bool { return r > '~' }) {
		var err error
		if host, err = idna.Lookup.ToASCII(host); err != nil {
			return "", errName
		}
	}
	if host = strings.ToLower(strings.TrimSuffix(host, ".")); len(host) > 253 {
		return "", errName
	}
	var last string
	for last = range strings.SplitSeq(host, ".") {
		if last == "" || len(last) > 63 || strings.Trim(last, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return "", errName
		}
	}
	// Some resolvers and proxies read 0x7f.1 or 2130706433 as an address.
	if hex, ok := strings.CutPrefix(last, "0x"); strings.Trim(last, "0123456789") == "" || ok && strings.Trim(hex, "0123456789abcdef") == "" {
		return "", errors.New("write an address as four decimal numbers, as in 192.0.2.1")
	}
	return host, nil
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// covers says whether a canonical pattern takes in a canonical host, or all of another pattern.
func covers(pattern, host string) bool {
	switch {
	case pattern == host:
		return true
	case host == HostLoopback:
		return false
	case pattern == "*":
		return strings.ContainsAny(host, ".:")
	}
	return strings.HasPrefix(pattern, "*.") && strings.HasSuffix(host, pattern[1:])
}

func (r Rule) ports() []int {
	if len(r.Ports) == 0 {
		return []int{80, 443}
	}
	return r.Ports
}

// Within says whether r allows nothing that outer does not. A faulty rule is within nothing.
func (r Rule) Within(outer []Rule) bool {
	r, err := r.canonical()
	if err != nil {
		return false
	}
	var rules ruleSet
	for _, o := range outer {
		if o, err := o.canonical(); err == nil && (o.Private || !r.Private) {
			rules = append(rules, o)
		}
	}
	for _, port := range r.ports() {
		granted := rules.grant(r.Host, port)
		if !granted.any && (len(r.Methods) == 0 || slices.ContainsFunc(r.Methods, func(m string) bool { return !granted.allows(m) })) {
			return false
		}
	}
	return true
}
