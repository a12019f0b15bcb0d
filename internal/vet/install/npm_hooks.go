package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"belljar/internal/guest"
)

// runHooks runs a package's install hooks as npm would. One that fails ends only that package's:
// many a server works without its native parts, and is then still worth watching.
func (in *Installer) runHooks(ctx context.Context, g Guest, root string, m *module, installed *Installed) error {
	dir := path.Join(root, m.Path)
	for _, hook := range m.Module.Hooks {
		what := fmt.Sprintf("the %s hook of %s", hook.Event, m.Name)
		err := g.Install(ctx, what, guest.Command{
			Argv: []string{"sh", "-c", hook.Command}, Dir: dir, Env: in.hookEnv(dir, m, hook.Event, hook.Command),
		}, io.Discard)
		var failure *Failure
		if !errors.As(err, &failure) {
			if err != nil {
				return err
			}
			continue
		}
		if setback := what + " failed: " + failure.Detail; m.Optional {
			installed.Caveats = append(installed.Caveats, setback)
		} else {
			installed.Setbacks = append(installed.Setbacks, setback)
		}
		break
	}
	return nil
}

func (in *Installer) hookEnv(dir string, m *module, event, script string) []string {
	node := in.Image.Node
	var bins []string
	for d := dir; d != "/"; d = path.Dir(d) {
		bins = append(bins, path.Join(d, "node_modules/.bin"))
	}
	bins = append(bins, node.Manager+"/node_modules/@npmcli/run-script/lib/node-gyp-bin")
	return []string{
		"PATH=" + strings.Join(bins, ":"), "INIT_CWD=" + AppPath, "NODE=" + node.Path, "npm_node_execpath=" + node.Path,
		"npm_execpath=" + node.Manager + "/bin/npm-cli.js", "npm_command=install", "npm_config_user_agent=npm node linux",
		"npm_lifecycle_event=" + event, "npm_lifecycle_script=" + script,
		"npm_package_name=" + m.Module.Name, "npm_package_version=" + m.Module.Version, "npm_package_json=" + dir + "/package.json",
		// With Node's own headers, an add-on compiles without a download.
		"npm_config_node_gyp=" + node.Manager + "/node_modules/node-gyp/bin/node-gyp.js", "npm_config_nodedir=" + node.Prefix(),
	}
}
