package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	specs "github.com/opencontainers/runtime-spec/specs-go"
)

func (b bench) runPairs() []pair {
	stock := sync.OnceValues(b.buildRunsc)
	return []pair{{
		name: "run -- true", baseline: "runsc run", target: 2, rounds: 41,
		ours: func() (time.Duration, error) {
			took, _, err := timed(command(nil, b.belljar, "run", "--", "true"))
			return took, err
		},
		theirs: func() (time.Duration, error) {
			dir, err := stock()
			if err != nil {
				return 0, err
			}
			took, _, err := timed(command(nil, dir+"/runsc", "--root="+dir+"/state", "--network=none", "--ignore-cgroups",
				"--overlay2=none", "--host-settings=ignore", "run", "--bundle="+dir, "bench"))
			return took, err
		},
	}}
}

// buildRunsc builds runsc and its sidecars from the module that belljar links, with a bundle that
// runs `true` on a read-only root.
func (b bench) buildRunsc() (string, error) {
	const module = "gvisor.dev/gvisor"
	_, out, err := timed(command(nil, "go", "list", "-m", "-f", "{{.Dir}}", module))
	if err != nil {
		return "", err
	}
	source, dir := strings.TrimSpace(string(out))+"/runsc/", filepath.Join(b.dir, "runsc")
	sidecars := dir + "/gvisor-bin/"
	cc := func(file, name string) []string {
		return []string{"cc", "-O2", "-static", "-nostdlib", "-ffreestanding", "-fno-stack-protector", "-o", sidecars + name, source + file}
	}
	for _, argv := range [][]string{
		{"go", "build", "-o", dir + "/runsc", module + "/runsc"},
		{"go", "build", "-o", sidecars + "gvisor_sentry", source + "cmd/sentry/sentry_main.go"},
		cc("prewarmer/prewarmer.c", "gvisor-sentry-prewarmer"),
		cc("procumounter/procumounter.c", "gvisor-proc-umounter"),
		cc("fdparking/fdparking.c", "runsc-fd-parking"),
	} {
		if _, _, err := timed(command([]string{"CGO_ENABLED=0"}, argv...)); err != nil {
			return "", err
		}
	}
	spec := specs.Spec{
		Version: specs.Version, Root: &specs.Root{Path: "/", Readonly: true}, Linux: &specs.Linux{},
		Process: &specs.Process{Args: []string{"/bin/true"}, Cwd: "/", Env: []string{"HOME=/"}},
	}
	if os.Geteuid() != 0 {
		spec.Linux.Namespaces = []specs.LinuxNamespace{{Type: specs.UserNamespace}}
		spec.Linux.UIDMappings = []specs.LinuxIDMapping{{HostID: uint32(os.Geteuid()), Size: 1}}
		spec.Linux.GIDMappings = []specs.LinuxIDMapping{{HostID: uint32(os.Getegid()), Size: 1}}
	}
	config, err := json.Marshal(spec)
	return dir, errors.Join(err, os.WriteFile(dir+"/config.json", config, 0o644))
}
