package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"belljar/internal/egress"
	"belljar/internal/policy"
	"belljar/internal/text"
	"belljar/internal/vet/launch"
)

// values returns the server's arguments and variables, with placeholders for their secrets.
func (s *session) values(p *policy.Policy, secretEnv []string) (args, env []string) {
	var secrets []string
	for _, variable := range secretEnv {
		name, value, _ := strings.Cut(variable, "=")
		if _, inArguments := s.given.secrets[name]; inArguments {
			secrets = append(secrets, launch.SecretRef(name), value)
		} else {
			env = append(env, variable)
		}
	}
	settings := s.server.settings(p.Variables)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		taker := &s.unasked
		if slices.Contains(s.server.Variables, name) {
			taker = s.given
		}
		env = append(env, name+"="+taker.takeSetting(settings[name]))
	}
	for i := range s.given.args {
		_, start, value := splitArgument(s.given.args, i)
		args = append(args, start+toHost(p, strings.NewReplacer(secrets...).Replace(value)))
	}
	for i, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		env[i] = name + "=" + toHost(p, value)
	}
	return args, env
}

var localAddress = text.Pattern(`(^|[/@=,\s])(localhost|127\.0\.0\.1|\[::1\])(:\d+)?($|[/?;,\s])`)

// toHost gives an address on this machine the name that leads here, if the policy admits it. The
// guest's localhost is its own.
func toHost(p *policy.Policy, value string) string {
	return localAddress().ReplaceAllStringFunc(value, func(found string) string {
		part := localAddress().FindStringSubmatch(found)
		before, port, after := part[1], part[3], part[4]
		if before == "/" && !strings.Contains(value, "://"+part[2]) {
			return found // It is a folder's name.
		}
		wanted, _ := egress.ParseRule(egress.HostLoopback + port)
		if slices.ContainsFunc(p.Hosts, func(h policy.Host) bool {
			return h.Host == egress.HostLoopback && (port == "" || wanted.Within([]egress.Rule{{Host: h.Host, Ports: h.Ports}}))
		}) {
			return before + egress.HostLoopback + port + after
		}
		return found
	})
}

// warnOfIdleSecrets explains beforehand why a server may fail to log in.
func (s *session) warnOfIdleSecrets(p *policy.Policy) {
	for _, c := range p.Credentials {
		if value, _ := s.lookup(c.Name); value != "" && len(c.Hosts) == 0 && !c.Exposed {
			s.Warn(fmt.Sprintf("the server has a placeholder for %s, and no host gets the real value. %s", c.Name, s.found.toAllow("--secret", c.Name+"=HOST")) +
				s.found.or("--expose "+c.Name, "gives the server the value itself"))
		}
	}
}
