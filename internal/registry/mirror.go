package registry

import (
	"cmp"
	"context"
)

// MirrorEnv returns variables that lead npm, pip and uv to the registries that the user has set in
// place of the defaults. They hold no login. It leaves out what it cannot read.
func (c *Client) MirrorEnv(ctx context.Context) (env []string) {
	add := func(address string, names ...string) {
		if ix, err := new(config).parseIndex(address, ""); address != "" && err == nil {
			for _, name := range names {
				env = append(env, name+"="+ix.url)
			}
		}
	}
	if rc, err := c.npmSettings(ctx); err == nil {
		add(rc.get("registry"), "npm_config_registry")
	}
	pip, _ := c.env.pipSettings()
	uv, _ := c.env.uvSettings()
	add(cmp.Or(c.env.get("PIP_INDEX_URL"), c.env.uvEnv().primary, pip["index-url"], uv.primary), "PIP_INDEX_URL", "UV_DEFAULT_INDEX")
	return env
}
