package registry

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Hosts returns, sorted, the host names that count as the registry: the
// configured ones, the package manager's default, and those that replies so
// far have named for files. It leaves out what it cannot find.
func (c *Client) Hosts(ctx context.Context, eco Ecosystem) []string {
	if eco != NPM && eco != PyPI {
		return nil
	}
	addresses, _ := c.builtin(ctx, eco)
	addresses = slices.Clone(addresses)
	if cfg, err := c.config(ctx, eco); err == nil {
		for _, ix := range slices.AppendSeq(slices.Clone(cfg.indexes), maps.Values(cfg.scopes)) {
			addresses = append(addresses, ix.url)
		}
	}
	c.mu.Lock()
	hosts := slices.Clone(c.fileHosts[eco])
	c.mu.Unlock()
	for _, address := range addresses {
		if host := hostname(address); host != "" {
			hosts = append(hosts, host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func (c *Client) learnHosts(eco Ecosystem, hosts []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, host := range hosts {
		c.fileHosts[eco] = addHost(c.fileHosts[eco], host)
	}
}

func addHost(hosts []string, host string) []string {
	if host == "" || len(hosts) >= maxFileHosts || slices.Contains(hosts, host) {
		return hosts
	}
	return append(hosts, host)
}

func hostname(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return lowerHostname(u)
}

func lowerHostname(u *url.URL) string { return strings.ToLower(u.Hostname()) }
