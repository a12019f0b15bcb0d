package registry

import "testing"

func TestMirrorEnvHoldsNoLogin(t *testing.T) {
	c := newClient(t, t.TempDir(), "npm_config_registry=https://me:s3cret@npm.test/all", "PIP_INDEX_URL=https://s3cret@pip.test/simple?key=s3cret")
	equal(t, "variables", c.MirrorEnv(t.Context()), []string{
		"npm_config_registry=https://npm.test/all/", "PIP_INDEX_URL=https://pip.test/simple/", "UV_DEFAULT_INDEX=https://pip.test/simple/",
	})
	equal(t, "variables without settings", len(newClient(t, t.TempDir()).MirrorEnv(t.Context())), 0)
}
