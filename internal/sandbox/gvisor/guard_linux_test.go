package gvisor

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"gvisor.dev/gvisor/pkg/lisafs"

	"belljar/internal/sandbox"
)

// guardedFile embeds gVisor's interface, so a method that an upgrade adds would pass the fence.
func TestEveryFileOperationHasBeenReviewed(t *testing.T) {
	const (
		fenced   = "Link Mkdir Mknod Open OpenCreate RemoveXattr RenameAt RenameAt2 SetStat SetXattr Symlink Unlink Walk WalkStat"
		harmless = "Close FD GetXattr ListXattr Readlink Renamed Stat StatFS"
		off      = "BindAt Connect ConnectWithCreds ConnectWithGroups"
	)
	reviewed := strings.Fields(fenced + " " + harmless + " " + off)
	operations := reflect.TypeFor[lisafs.ControlFDImpl]()
	for i := range operations.NumMethod() {
		if name := operations.Method(i).Name; !slices.Contains(reviewed, name) {
			t.Errorf("gVisor's files have a new operation, %s; decide whether guardedFile must fence it", name)
		}
	}
}

func TestOnlyGuardedMountsGoThroughTheGofer(t *testing.T) {
	b, plain := bundle(t.TempDir()), sandbox.Mount{Source: "/a", Path: "/a", Writable: true}
	for want, mounts := range [][]sandbox.Mount{{plain}, {plain, {Source: "/b", Path: "/b", Hidden: []string{"/b/c"}}}} {
		got := 0
		for key := range b.ociSpec(order{Mounts: mounts}, "/self").Annotations {
			if strings.HasSuffix(key, ".directfs") {
				got++
			}
		}
		if id := containerID(b, mounts); got != want || strings.HasSuffix(id, guardedSuffix) != (want > 0) {
			t.Errorf("%v: %d mounts without directfs, in %s", mounts, got, id)
		}
	}
}
