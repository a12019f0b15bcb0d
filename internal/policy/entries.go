package policy

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"belljar/internal/egress"
	"belljar/internal/yamlfile"
	"belljar/report"
)

// CredentialHost reads a host that a credential belongs to. Its error does not repeat what was
// written, which may be the secret, put in the wrong place.
func CredentialHost(written string) (string, error) {
	rule, err := egress.ParseRule(written)
	if err != nil || rule.Host == "*" || len(rule.Ports)+len(rule.Methods) > 0 {
		return "", errors.New("a credential's hosts are names alone, like api.example.com or *.example.com")
	}
	return rule.Host, nil
}

func readCredential(it item) (c Credential, err error) {
	if c.Name, err = variableName(it.name); err != nil {
		return c, err
	}
	c.Note = noteOf(it.name, it.value)
	hosts := it.value
	switch {
	case it.value.Kind == yaml.MappingNode:
		values, err := yamlfile.Members(it.value, "hosts", "file", "exposed")
		if err != nil {
			return c, err
		}
		if hosts = values["hosts"]; !absent(values["file"]) {
			if c.File, err = hostPath(values["file"]); err != nil {
				return c, err
			}
		}
		if c.Exposed, err = boolean(values["exposed"]); err != nil {
			return c, err
		}
	case it.value.Kind == yaml.ScalarNode && !absent(it.value) && !strings.Contains(it.value.Value, "."):
		return c, mistake(it.value, "a policy holds no secret's value: set that in the variable, and name its hosts here, like [api.example.com]")
	}
	written, err := scalars(hosts)
	for _, word := range written {
		host, err := CredentialHost(word)
		if err != nil {
			return c, mistake(hosts, "%w", err)
		}
		c.Hosts = append(c.Hosts, host)
	}
	return c, err
}

func credentialEntry(c Credential) entry {
	value := flow(c.Hosts...)
	if c.File != "" || c.Exposed {
		var fields []string
		if len(c.Hosts) > 0 {
			fields = append(fields, "hosts: "+value)
		}
		if c.File != "" {
			fields = append(fields, "file: "+quote(c.File))
		}
		if c.Exposed {
			fields = append(fields, "exposed: true")
		}
		value = "{" + strings.Join(fields, ", ") + "}"
	}
	return entry{id: c.Name, text: pair(c.Name, value), note: c.Note}
}

// IsVariable says whether a policy can name a variable so.
func IsVariable(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("=$,", r) })
}

func variableName(node *yaml.Node) (string, error) {
	name, err := scalar(node)
	if err != nil || !IsVariable(name) {
		return "", mistake(node, "write one variable's name here, like LOG_LEVEL, with no $ and no value")
	}
	return name, nil
}

func hostPath(node *yaml.Node) (string, error) {
	p, err := scalar(node)
	if err == nil && (!path.IsAbs(p) && !filepath.IsAbs(p) && !underHome(p) || strings.Contains(p, "\x00")) {
		err = mistake(node, "%.200q is not a whole path; start it with / or ~/", p)
	}
	return p, err
}

func guestPath(node *yaml.Node) (string, error) {
	p, err := scalar(node)
	if err == nil && (!path.IsAbs(p) || strings.Contains(p, "\x00")) {
		err = mistake(node, "%.200q is not a whole path in the sandbox; start it with /", p)
	}
	return p, err
}

func readFolder(node *yaml.Node) (f Folder, err error) {
	if node.Kind != yaml.MappingNode {
		if f.Path, err = hostPath(node); strings.HasSuffix(f.Path, ":rw") || strings.HasSuffix(f.Path, ":ro") {
			err = mistake(node, "a folder here is read-only, and takes no :ro or :rw; to let it be written, use {path: FOLDER, write: true}")
		}
		return f, err
	}
	values, err := yamlfile.Members(node, "path", "write")
	if err != nil {
		return f, err
	}
	if absent(values["path"]) {
		return f, mistake(node, "this entry has no `path`; write it like {path: ~/notes, write: true}")
	}
	if f.Path, err = hostPath(values["path"]); err == nil {
		f.Write, err = boolean(values["write"])
	}
	return f, err
}

func folderEntry(f Folder) entry {
	return entry{id: f.Path, text: fmt.Sprintf("- {path: %s, write: %t}", quote(f.Path), f.Write)}
}

// ParseRange reads a range of addresses to admit, or one address.
func ParseRange(written string) (netip.Prefix, error) {
	written = strings.TrimSpace(written)
	if addr, err := netip.ParseAddr(written); err == nil && addr.Zone() == "" {
		return addr.Prefix(addr.BitLen())
	}
	prefix, err := netip.ParsePrefix(written)
	if err != nil {
		return prefix, fmt.Errorf("%.80q is not a range of addresses; write it like 10.0.0.0/8, or give one address", written)
	}
	return prefix, nil
}

func readRange(node *yaml.Node) (netip.Prefix, error) {
	written, err := scalar(node)
	prefix, wrong := ParseRange(written)
	if err == nil && wrong != nil {
		err = mistake(node, "%w", wrong)
	}
	return prefix, err
}

func readProxy(p *Policy, it item) (err error) {
	p.Proxy, err = scalar(it.value)
	if wrong := (egress.Policy{Proxy: p.Proxy}).Check(); wrong != nil {
		return cmp.Or(err, mistake(it.value, "%w", wrong))
	}
	return err
}

func lockSection() section {
	return each(section{key: "lock", about: "Every package that it runs with: name, version and digest."},
		func(p *Policy) *[]report.Dependency { return &p.Lock },
		func(node *yaml.Node) (report.Dependency, error) {
			words, err := scalars(node)
			if len(words) != 3 {
				return report.Dependency{}, cmp.Or(err, mistake(node, "a line of the lock is [NAME, VERSION, DIGEST]; make the policy again with `belljar policy`"))
			}
			return report.Dependency{Name: words[0], Version: words[1], Integrity: words[2]}, nil
		},
		func(d report.Dependency) entry {
			return entry{id: d.Name + " " + d.Version, text: "- " + flow(d.Name, d.Version, d.Integrity)}
		})
}
