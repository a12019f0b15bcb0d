package registry

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

func (c *Client) npmConfig(ctx context.Context) (*config, error) {
	rc, err := c.npmSettings(ctx)
	if err != nil {
		return nil, err
	}
	address := rc.get("registry")
	if address == "" {
		defaults, err := c.builtin(ctx, NPM)
		if err != nil {
			return nil, fmt.Errorf("no npm registry is configured, and %w. Install npm, or set npm_config_registry", err)
		}
		address = defaults[0]
	}
	cfg := &config{scopes: map[string]index{}}
	primary, err := cfg.parseIndex(address, "registry of npm")
	if err != nil {
		return nil, err
	}
	cfg.indexes = []index{primary}

	for _, key := range slices.Sorted(maps.Keys(rc)) {
		if scope, ok := strings.CutSuffix(key, ":registry"); ok && strings.HasPrefix(scope, "@") && rc.get(key) != "" {
			// A broken entry stays as an empty one, so that it fails its own scope only.
			cfg.scopes[scope], _ = cfg.parseIndex(rc[key], key)
		} else if i := strings.LastIndex(key, ":_"); i > 0 && strings.HasPrefix(key, "//") {
			if header := rc.authorization(key[:i] + ":"); header != "" {
				cfg.credentials.add(key[:i], header)
			}
		}
	}
	cfg.transport = network{
		caFiles: []string{rc.get("cafile"), c.env.get("NODE_EXTRA_CA_CERTS")},
		caText:  []string{strings.ReplaceAll(rc.get("ca"), `\n`, "\n")},
		proxy: httpproxy.Config{
			HTTPProxy:  cmp.Or(rc.get("proxy"), rc.get("https-proxy")),
			HTTPSProxy: cmp.Or(rc.get("https-proxy"), rc.get("proxy")),
			NoProxy:    strings.ReplaceAll(rc.get("noproxy"), "\n", ","),
		},
	}.transport(c.env)
	return cfg, nil
}

// authorization returns the header that the keys with this prefix add up to.
func (rc npmrc) authorization(prefix string) string {
	if token := rc.get(prefix + "_authToken"); token != "" {
		return "Bearer " + token
	}
	if auth := rc.get(prefix + "_auth"); auth != "" {
		return "Basic " + auth
	}
	user := rc.get(prefix + "username")
	password, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(rc.get(prefix+"_password"), "="))
	if user == "" || err != nil {
		return ""
	}
	return basicAuth(user, string(password))
}

// npmSettings merges, by falling precedence, the environment and the user's,
// the global and the built-in npmrc. A project's npmrc is never read.
func (c *Client) npmSettings(ctx context.Context) (npmrc, error) {
	rc := npmEnv(c.env)
	if err := rc.fillFrom(cmp.Or(rc.get("userconfig"), under(c.env.home(), ".npmrc")), c.env); err != nil {
		return nil, err
	}
	// The built-in file ranks last, but it may say where the global one is.
	builtin := under(c.env.npmFolder(), "npmrc")
	locations := maps.Clone(rc)
	if err := locations.fillFrom(builtin, c.env); err != nil {
		return nil, err
	}
	if err := rc.fillFrom(c.globalNpmrc(ctx, locations), c.env); err != nil {
		return nil, err
	}
	return rc, rc.fillFrom(builtin, c.env)
}

func (c *Client) globalNpmrc(ctx context.Context, rc npmrc) string {
	if path := rc.get("globalconfig"); path != "" {
		return path
	}
	prefix := cmp.Or(c.env.expandHome(rc.get("prefix")), c.env.get("PREFIX"))
	if prefix != "" {
		return under(prefix, "etc", "npmrc")
	}
	if node, err := filepath.EvalSymlinks(c.env.lookPath("node")); err == nil && c.env.npmFolder() != "" {
		if runtime.GOOS == "windows" {
			return under(filepath.Dir(node), "etc", "npmrc")
		}
		return under(filepath.Dir(node), "..", "etc", "npmrc")
	}
	// Behind a version manager's shim, only npm knows where it is installed.
	if lines, err := c.ask(ctx, "npm", filepath.IsAbs, "config", "get", "globalconfig", "--global"); err == nil {
		return lines[0]
	}
	return ""
}

// npmFolder returns where the npm on PATH is installed, or "" if it is a wrapper.
func (e environment) npmFolder() string {
	cli, err := filepath.EvalSymlinks(e.lookPath("npm"))
	if err != nil || filepath.Base(cli) != "npm-cli.js" {
		return ""
	}
	return filepath.Dir(filepath.Dir(cli))
}

// npmIndex returns the registry that holds a package.
func (cfg *config) npmIndex(name string) (index, error) {
	scope, _, _ := strings.Cut(name, "/")
	ix, scoped := cfg.scopes[scope]
	if !scoped {
		return cfg.indexes[0], nil
	}
	if ix.url == "" {
		return ix, fmt.Errorf("the setting %s:registry of npm is not an http or https URL. Correct it in your npmrc", scope)
	}
	return ix, nil
}
