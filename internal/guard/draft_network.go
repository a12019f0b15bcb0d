package guard

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"belljar/internal/egress"
	"belljar/internal/policy"
	"belljar/internal/vet"
	"belljar/internal/vet/canary"
	"belljar/internal/vet/evidence"
	"belljar/internal/vet/hosts"
)

// maxUnallowed bounds the hosts that a policy only mentions.
const maxUnallowed = 20

// addHost allows a rule or lists it. A private address is only ever listed, and one that no rule can reach is left out.
func addHost(p *policy.Policy, allowed bool, rule egress.Rule, note string) {
	rule, err := egress.ParseRule(rule.String())
	addr, notAddress := netip.ParseAddr(rule.Host)
	if rule.Private = rule.Host == egress.HostLoopback || notAddress == nil && !egress.IsPublic(addr); rule.Private {
		allowed, note = false, "is private, and "+note
	}
	listed := func(h policy.Host) bool {
		return h.Host == rule.Host && (!allowed || rule.Within([]egress.Rule{h.Rule}))
	}
	switch {
	case err != nil || rule.Check() != nil || strings.Contains(rule.Host, "*") || slices.ContainsFunc(slices.Concat(p.Hosts, p.Unallowed), listed):
	case allowed:
		p.Hosts = append(p.Hosts, policy.Host{Rule: rule, Note: note})
	case len(p.Unallowed) < maxUnallowed:
		p.Unallowed = append(p.Unallowed, policy.Host{Rule: rule, Note: note})
	}
}

// addGivenHosts allows the hosts that the user's own values name, but for a package registry, from
// which the server could get code that is not in the lock.
func addGivenHosts(p *policy.Policy, values []string, registries func() []string) {
	const note = "is named by your arguments or settings"
	for _, value := range values {
		if rule, ok := ruleFor(value); ok && slices.Contains(registries(), rule.Host) {
			addHost(p, false, rule, "is a package registry, and "+note)
		} else if ok {
			addHost(p, true, rule, note)
		}
	}
}

// addHosts allows the hosts that the server reached and has a claim to. The rest are listed.
func addHosts(p *policy.Policy, result vet.Result) {
	run := result.Evidence.Run
	for _, host := range result.Sandbox.Hosts {
		ports, inUse := portsOf(run, host.Name)
		rule := egress.Rule{Host: host.Name, Ports: ports}
		switch hosts.Class(host.Class) {
		case hosts.Synthetic, hosts.Internal:
		case hosts.Vendor, hosts.Declared:
			if inUse {
				addHost(p, true, rule, host.Why)
			}
		default:
			if inUse {
				addHost(p, false, rule, host.Class+": it "+host.Why)
			}
		}
	}
	for _, host := range result.Evidence.Named {
		if class, _ := hosts.New(hosts.Facts{Internal: hosts.Metadata()}).Class(host); class == hosts.Undeclared && strings.Contains(host, ".") && host != "127.0.0.1" {
			addHost(p, false, egress.Rule{Host: host, Ports: []int{443}}, "is named in its source, but was not reached")
		}
	}
}

// usualPort is the one that an address need not state.
func usualPort(scheme string) string {
	return map[string]string{
		"http": "80", "https": "443", "ws": "80", "wss": "443", "postgres": "5432", "postgresql": "5432",
		"mysql": "3306", "redis": "6379", "rediss": "6379", "mongodb": "27017",
	}[scheme]
}

// ruleFor is the rule that allows the address in an argument or a setting.
func ruleFor(value string) (egress.Rule, bool) {
	scheme, rest, ok := strings.Cut(value, "://")
	if !ok {
		return egress.Rule{}, false
	}
	scheme, _, _ = strings.Cut(strings.ToLower(scheme[strings.LastIndexAny(scheme, "=:")+1:]), "+")
	rest, _, _ = strings.Cut(rest, "/")
	rest, _, _ = strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "?")
	if (&url.URL{Host: rest}).Port() == "" {
		rest += ":" + usualPort(scheme)
	}
	rule, err := egress.ParseRule(rest)
	return rule, err == nil
}

// portsOf lists the TCP ports at which a host was reached. What only an install hook reached is not in use.
func portsOf(run *evidence.Run, host string) (ports []int, inUse bool) {
	for _, step := range run.Steps {
		for _, c := range step.Contacts {
			if c.Host == host && step.Phase != evidence.Install {
				if inUse = true; c.Kind == "tcp" && !slices.Contains(ports, c.Port) {
					ports = append(ports, c.Port)
				}
			}
		}
	}
	slices.Sort(ports)
	return ports, inUse
}

// usedAt lists the hosts that a credential was sent to, as a request's own or in some other way.
func usedAt(run *evidence.Run, name string, authenticating bool) (at []string) {
	for _, step := range run.Steps {
		for _, leak := range step.Leaks {
			if leak.Canary.Name == name && leak.Authenticates == authenticating && !slices.Contains(at, leak.Host) {
				at = append(at, leak.Host)
			}
		}
	}
	return at
}

// addCredentials gives each credential to the allowed hosts where it belongs: its issuer's if it has
// one, and else those that it was seen to authenticate to.
func addCredentials(p *policy.Policy, run *evidence.Run, names []string) {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		c := policy.Credential{Name: name}
		issuer := canary.New([32]byte{}, name).Issuer
		for _, host := range p.Hosts {
			belongs := slices.Contains(usedAt(run, name, true), host.Host)
			if issuer != nil {
				belongs = slices.ContainsFunc(issuer.Domains, func(domain string) bool { return hosts.Within(host.Host, domain) })
			}
			if belongs {
				c.Hosts = append(c.Hosts, host.Host)
			}
		}
		switch {
		case len(c.Hosts) > 0:
		case len(usedAt(run, name, false)) > 0:
			c.Note = "was not sent in a header or a query, where the gateway could put it in"
		default:
			c.Note = "was not seen in use with an allowed host, so the server has only a placeholder"
		}
		p.Credentials = append(p.Credentials, c)
	}
}
