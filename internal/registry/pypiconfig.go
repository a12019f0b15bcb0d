package registry

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// pypiConfig merges the settings of pip and uv. Variables outrank files, and
// within each, pip outranks uv. The extra indexes of both count.
func (c *Client) pypiConfig(ctx context.Context) (*config, error) {
	pip, err := c.env.pipSettings()
	if err != nil {
		return nil, err
	}
	uvFiles, err := c.env.uvSettings()
	if err != nil {
		return nil, err
	}
	uvEnv := c.env.uvEnv()
	primary := cmp.Or(c.env.get("PIP_INDEX_URL"), uvEnv.primary, pip["index-url"], uvFiles.primary)
	if primary == "" {
		defaults, err := c.builtin(ctx, PyPI)
		if err != nil {
			return nil, fmt.Errorf("no Python package index is configured, and %w. Install pip, or set PIP_INDEX_URL", err)
		}
		primary = defaults[0]
	}

	cfg := &config{}
	uvExtra := uvEnv.over(uvFiles).extra
	pipExtra := strings.Fields(cmp.Or(c.env.get("PIP_EXTRA_INDEX_URL"), pip["extra-index-url"]))
	for i, address := range slices.Concat(uvExtra, []string{primary}, pipExtra) {
		setting := "index-url of pip or uv"
		if i != len(uvExtra) {
			if !strings.HasPrefix(strings.ToLower(address), "http") {
				continue // a local folder, which is no registry
			}
			setting = "extra-" + setting
		}
		ix, err := cfg.parseIndex(address, setting)
		if err != nil {
			return nil, err
		}
		ix.exclusive = i < len(uvExtra)
		if !slices.ContainsFunc(cfg.indexes, func(seen index) bool { return seen.url == ix.url }) {
			cfg.indexes = append(cfg.indexes, ix)
		}
	}

	netrc, err := readSettings(cmp.Or(c.env.get("NETRC"), under(c.env.home(), ".netrc")))
	if err != nil {
		return nil, err
	}
	for _, ix := range cfg.indexes {
		if user, password := netrcLogin(netrc, hostname(ix.url)); password != "" {
			cfg.credentials.add(ix.url, basicAuth(user, password))
		}
	}
	proxy := cmp.Or(c.env.get("PIP_PROXY"), pip["proxy"])
	cfg.transport = network{
		caFiles: []string{cmp.Or(c.env.get("PIP_CERT"), pip["cert"]), c.env.get("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")},
		proxy:   httpproxy.Config{HTTPProxy: proxy, HTTPSProxy: proxy},
	}.transport(c.env)
	return cfg, nil
}
