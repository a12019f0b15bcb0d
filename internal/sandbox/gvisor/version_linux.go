package gvisor

import (
	"fmt"
	"runtime/debug"
	_ "unsafe" // For go:linkname.
)

// Version names what decides whether a snapshot wakes: gVisor's module, and the layout of the types
// that it saves. Snapshots outlive those of our releases that change neither.
func (Runtime) Version() string {
	return fmt.Sprintf("%s %016x", moduleVersion(), schemaFingerprint())
}

func moduleVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "gvisor.dev/gvisor" {
				return "gvisor " + module.Version
			}
		}
	}
	return "gvisor"
}

// runscVersion is what a sentry compares with a snapshot's. gVisor's own build sets it.
//
//go:linkname runscVersion gvisor.dev/gvisor/runsc/version.version
var runscVersion string

// schemaFingerprint hashes every savable type in the binary, once. A sentry loads only its own.
//
//go:linkname schemaFingerprint gvisor.dev/gvisor/pkg/state.schemaFingerprint
func schemaFingerprint() uint64
