package fleet

import (
	"maps"
	"slices"

	"belljar/internal/guest"
	"belljar/internal/image"
	"belljar/internal/sandbox"
)

// workEnv is the environment of a guest's commands. Its root is read-only, so package managers install into the home folder.
func workEnv(img image.Image, more []string) []string {
	const prefix = sandbox.Home + "/.local"
	return guest.WithPrograms(img.Env(), append([]string{
		"PATH=" + prefix + "/bin", "npm_config_prefix=" + prefix, "npm_config_update_notifier=false",
		"PIP_BREAK_SYSTEM_PACKAGES=1", "PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_ROOT_USER_ACTION=ignore",
	}, more...)...)
}

// environment adds a sandbox's own variables, and the placeholders of its credentials.
func (r record) environment(p *plan) []string {
	var more []string
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		more = append(more, name+"="+r.Env[name])
	}
	for _, c := range r.Egress.Credentials {
		more = append(more, c.Name+"="+r.Secrets.Placeholders[c.Name])
	}
	return guest.WithEnv(p.Env, more...)
}
