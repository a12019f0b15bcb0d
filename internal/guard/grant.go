package guard

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belljar/internal/egress"
	"belljar/internal/policy"
)

// Grant is more for a server to be allowed, as the user typed it.
type Grant struct {
	// Hosts and Private are rules. Secrets are NAME=HOST[,HOST], and Exposed are names.
	Hosts, Private, Secrets, Exposed []string
	Read, Write                      []string
	Sampling, Elicitation, Roots     bool
}

// Apply adds all of it to a policy file, or none. It takes nothing away.
func (g Grant) Apply(path string) error {
	names := slices.Clone(g.Exposed)
	for _, secret := range g.Secrets {
		name, _, _ := strings.Cut(secret, "=")
		names = append(names, name)
	}
	if slices.ContainsFunc(names, func(name string) bool { return !policy.IsVariable(name) }) {
		return errors.New("--secret and --expose take a variable's name, and find its value in the server's environment")
	}
	return policy.Edit(path, func(p *policy.Policy) error {
		p.Sampling, p.Elicitation, p.Roots = p.Sampling || g.Sampling, p.Elicitation || g.Elicitation, p.Roots || g.Roots
		var err error
		for i, rule := range slices.Concat(g.Hosts, g.Private) {
			err = cmp.Or(err, allowHost(p, rule, i >= len(g.Hosts)))
		}
		for i, folder := range slices.Concat(g.Read, g.Write) {
			err = cmp.Or(err, allowFolder(p, folder, i >= len(g.Read)))
		}
		for _, secret := range g.Secrets {
			err = cmp.Or(err, allowSecret(p, secret))
		}
		for _, name := range g.Exposed {
			credential(p, name).Exposed = true
		}
		return err
	})
}

func allowHost(p *policy.Policy, written string, private bool) error {
	rule, err := egress.ParseRule(written)
	if rule.Private = private || rule.Host == egress.HostLoopback; err != nil {
		return err
	}
	var rules []egress.Rule
	for _, host := range p.Hosts {
		rules = append(rules, host.Rule)
	}
	if !rule.Within(rules) {
		p.Hosts = append(p.Hosts, policy.Host{Rule: rule})
	}
	return rule.Check()
}

func allowFolder(p *policy.Policy, path string, write bool) error {
	path, err := policy.Expand(path)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return fmt.Errorf("cannot allow the folder: %w; check the path", err)
	}
	for i, folder := range p.Folders {
		if listed, _ := policy.Expand(folder.Path); listed == path {
			p.Folders[i].Write = folder.Write || write
			return nil
		}
	}
	p.Folders = append(p.Folders, policy.Folder{Path: path, Write: write})
	return nil
}

func allowSecret(p *policy.Policy, secret string) error {
	name, hosts, _ := strings.Cut(secret, "=")
	c := credential(p, name)
	for host := range strings.SplitSeq(hosts, ",") {
		// The error would repeat a value that was given in place of the name or the hosts.
		rule, err := egress.ParseRule(host)
		if err != nil || !strings.Contains(rule.Host, ".") {
			return errors.New("--secret takes a variable's name and the hosts that get its value, as in API_KEY=api.example.com")
		}
		if c.Note = ""; !slices.Contains(c.Hosts, rule.Host) {
			c.Hosts = append(c.Hosts, rule.Host)
		}
		if !slices.ContainsFunc(p.Hosts, func(h policy.Host) bool { return h.Host == rule.Host }) {
			if len(rule.Ports) == 0 {
				rule.Ports = []int{443}
			}
			err = allowHost(p, rule.String(), false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// credential finds a policy's entry for a name, or adds one.
func credential(p *policy.Policy, name string) *policy.Credential {
	p.Variables = slices.DeleteFunc(p.Variables, func(variable string) bool { return variable == name })
	i := slices.IndexFunc(p.Credentials, func(c policy.Credential) bool { return c.Name == name })
	if i < 0 {
		i, p.Credentials = len(p.Credentials), append(p.Credentials, policy.Credential{Name: name})
	}
	return &p.Credentials[i]
}
