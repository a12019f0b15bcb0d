package microvm

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"belljar/internal/sandbox"
)

// storedSpec is the one that the sample was sealed with. It has each field that the digest covers.
func storedSpec() sandbox.Spec {
	return sandbox.Spec{
		Root: sandbox.Root{
			Files: []sandbox.File{{Path: "/etc/hosts", Mode: 0o644, Data: "127.0.0.1 localhost\n"}},
			Binds: []sandbox.Bind{{Path: "/usr", Source: "/srv/image/usr"}, {Path: "/usr/local", Hide: true}},
		},
		Mounts: []sandbox.Mount{{Source: "/srv/data", Path: "/mnt/data", Writable: true}},
		Layers: "/srv/image", Overlays: []string{"/app"}, Owner: 1000, Network: true,
		Limits: sandbox.Limits{Memory: 128 << 20, Disk: 64 << 20, Tasks: 512, CPUs: 1},
	}
}

// The sample is never made again. Empty files of the right sizes stand in for its memory and devices.
func TestAStoredSealKeepsOpening(t *testing.T) {
	const version, disk = "microvm 1.1 qemu 7.2.22 tcg", "0123456789abcdef0123456789abcdef.erofs"
	dir, r := t.TempDir(), Runtime{Cache: t.TempDir()}
	if err := os.CopyFS(dir, os.DirFS("testdata/v1")); err != nil {
		t.Fatal(err)
	}
	for name, size := range map[string]int64{"memory": 352 << 20, "devices": 40000} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		} else if err := os.Truncate(filepath.Join(dir, name), size); err != nil {
			t.Fatal(err)
		}
	}
	s, err := openSaved(dir, version)
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	if s.Spec != digest(storedSpec()) {
		t.Error("a Spec's digest has changed, so no stored snapshot would wake")
	}
	if got := fmt.Sprint(s.Hardware); got != "{true 369098752 1 [agent control files] 02:be:11:00:00:02 65520}" {
		t.Errorf("the hardware is %s", got)
	}
	if got := filepath.Base(r.DiskOf(dir)); got != disk {
		t.Errorf("the disk is %s", got)
	}
}
