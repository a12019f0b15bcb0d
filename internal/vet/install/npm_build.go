package install

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"

	"belljar/internal/vet/source"
)

// maxClimb is how far above a project its settings may lie.
const maxClimb = 8

// npmPrefix is the folder to install into: deep enough that the settings above the project fit under AppPath.
func npmPrefix(build *source.Build) string {
	prefix := AppPath
	if build != nil {
		for name := range build.Above {
			// The package itself lies two folders down, or three.
			if deeper := AppPath + strings.Repeat("/in", min(max(0, strings.Count(name, "../")-2), maxClimb)); len(deeper) > len(prefix) {
				prefix = deeper
			}
		}
	}
	return prefix
}

// layAbove puts a monorepo's shared settings where the project at root expects them.
func (in *Installer) layAbove(root string, build *source.Build) error {
	if build == nil {
		return nil
	}
	for name, data := range build.Above {
		to := path.Join(root, name)
		if data == nil || !strings.HasPrefix(to, AppPath+"/") || strings.HasPrefix(to+"/", root+"/") {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(in.layer(to)), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(in.layer(to), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// withBuildTools makes a project's devDependencies ordinary ones, if it has to be built.
func withBuildTools(npm *source.NPM) json.RawMessage {
	if npm.Build == nil {
		return npm.Manifest
	}
	fields, all := map[string]json.RawMessage{}, map[string]string{}
	for name, spec := range npm.Build.DevDependencies {
		all[name] = spec
	}
	// Describe wrote the manifest, so it can be read. Its own dependencies win.
	_ = json.Unmarshal(npm.Manifest, &fields)
	_ = json.Unmarshal(fields["dependencies"], &all)
	fields["dependencies"], _ = json.Marshal(all)
	manifest, _ := json.Marshal(fields)
	return manifest
}
