package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// Policy is all that a guest may reach. The zero value allows nothing.
type Policy struct {
	Rules       []Rule
	Credentials []Credential
	// Admit lists the private, loopback or link-local ranges that allowed hosts may lie in.
	Admit []netip.Prefix
	// Proxy is an http://, https:// or socks5:// URL, perhaps with a user and a password. If it is
	// set, nothing is dialled directly.
	Proxy string
}

// Decision is one thing allowed or refused. It holds no secret, path or query, but Host and Method
// are the guest's words, and so hostile text.
type Decision struct {
	Time    time.Time `json:"time"`
	Allowed bool      `json:"allowed"`
	// Kind is dns, tcp, tls, http, udp or icmp.
	Kind   string `json:"kind"`
	Host   string `json:"host"`
	Port   int    `json:"port,omitempty"`
	Method string `json:"method,omitempty"`
	// Address is the one that was dialled or refused.
	Address string `json:"address,omitempty"`
	// Reason says why something was refused, or why it failed although it was allowed.
	Reason string `json:"reason,omitempty"`
	// Credentials names those that were put in.
	Credentials []string `json:"credentials,omitempty"`
	// Rule would lift the refusal, if any rule could. ParseRule reads it.
	Rule string `json:"rule,omitempty"`
	// Private says that the rule would have to be private, or its range admitted.
	Private bool `json:"private,omitempty"`
}

// Limits of one policy.
const (
	maxRules       = 10000
	maxCredentials = 256
)

// Check says what is wrong with a policy. Its errors show no secret.
func (p Policy) Check() error {
	if len(p.Rules) > maxRules || len(p.Credentials) > maxCredentials {
		return fmt.Errorf("a policy holds at most %d rules and %d credentials", maxRules, maxCredentials)
	}
	for _, r := range p.Rules {
		if err := r.Check(); err != nil {
			return err
		}
	}
	for i, c := range p.Credentials {
		if err := c.check(p.Credentials[:i]); err != nil {
			return fmt.Errorf("credential %q: %w", c.Name, err)
		}
	}
	if slices.ContainsFunc(p.Admit, func(p netip.Prefix) bool { return !p.IsValid() }) {
		return errors.New("an admitted range is not valid: write it as in 10.0.0.0/8")
	}
	_, err := parseProxy(p.Proxy)
	return err
}

// parseProxy gives nil for no proxy, and else a URL with a port.
func parseProxy(s string) (*url.URL, error) {
	if s == "" {
		return nil, nil
	}
	// The parser's own error would show the password.
	wrong := errors.New("write the proxy as http://, https:// or socks5://[user:password@]host[:port], with special characters in the password percent-encoded")
	u, err := url.Parse(s)
	if err != nil || u.Hostname() == "" || len(u.Path) > 1 || u.RawQuery != "" || u.Fragment != "" {
		return nil, wrong
	}
	usual, known := map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[u.Scheme]
	if u.Port() == "" {
		u.Host += ":" + usual
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); !known || err != nil || port == 0 {
		return nil, wrong
	}
	return u, nil
}

// ruleSet holds canonical rules.
type ruleSet []Rule

// grant is what some rules allow at one host and port, taken together.
type grant struct {
	// any allows every protocol and method.
	any     bool
	methods []string
}

func (g grant) some() bool { return g.any || len(g.methods) > 0 }

func (g grant) allows(method string) bool { return g.any || slices.Contains(g.methods, method) }

func (rules ruleSet) grant(host string, port int) (g grant) {
	for _, r := range rules {
		if covers(r.Host, host) && slices.Contains(r.ports(), port) {
			g.any, g.methods = g.any || len(r.Methods) == 0, append(g.methods, r.Methods...)
		}
	}
	return g
}
