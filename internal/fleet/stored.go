package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"belljar/internal/cachedir"
)

// The folders of Config.Dir. All in workDir is lost with the server.
const (
	snapshotsDir = "snapshots"
	agentsDir    = "agents"
	activityDir  = "activity"
	workDir      = "work"
)

// A snapshot's folder is whole exactly if its manifest is there.
const (
	manifestName    = "snapshot.json"
	manifestVersion = 1
	memoryName      = "memory"
)

// snapshotTimeout bounds the taking of one.
const snapshotTimeout = 10 * time.Minute

// stored names a snapshot on the disk.
type stored struct {
	Name  string `json:"name"`
	Size  int64  `json:"size"`
	Agent string `json:"agent"`
	// Shipment is set once a cluster's storage has it. The disk then holds only copies.
	Shipment shipment `json:"shipment,omitzero"`
}

// memoryImage is a guest's saved memory, and what a restore must know beside it.
type memoryImage struct {
	// Names are the hosts whose addresses the guest has been told.
	Names []string `json:"names,omitempty"`
	// InUse has the size and time of each host file that the guest maps. A restore would not notice a change to one.
	InUse map[string]string `json:"in_use,omitempty"`

	dir string
}

type manifest struct {
	Version int    `json:"version"`
	Runtime string `json:"runtime"`
	Plan    *plan  `json:"plan"`
	memoryImage
	// Trees are the guest's writable folders, each in a tar named by its place in this list.
	Trees []tree `json:"trees"`
}

type tree struct {
	Path string `json:"path"`
	// Missing says why there is no tar.
	Missing string `json:"missing,omitempty"`
}

func (f *Fleet) folderOf(s stored) string { return f.path(snapshotsDir, s.Name) }

// mayBeWhole is false only if the manifest is known to be missing.
func (f *Fleet) mayBeWhole(s stored) bool {
	_, err := os.Stat(filepath.Join(f.folderOf(s), manifestName))
	return !errors.Is(err, fs.ErrNotExist)
}

// capture saves a guest's memory, for as long as this server lives.
func (f *Fleet) capture(ctx context.Context, m *machine) (*memoryImage, error) {
	ctx, cancel := context.WithTimeout(ctx, snapshotTimeout)
	defer cancel()
	image := &memoryImage{dir: f.path(workDir, newID("memory"))}
	if err := image.take(ctx, m); err != nil {
		_ = os.RemoveAll(image.dir)
		return nil, diskError(err)
	}
	return image, nil
}

func (i *memoryImage) take(ctx context.Context, m *machine) error {
	if err := os.MkdirAll(i.dir, 0o700); err != nil {
		return err
	}
	err := m.instance.Checkpoint(ctx, i.dir)
	if m.gate != nil {
		i.Names = m.gate.Names()
	}
	return err
}

// drop removes a captured image, in the background. It may be nil.
func (f *Fleet) drop(image *memoryImage) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if image != nil {
		f.background(func() { _ = os.RemoveAll(image.dir) }) // The next server removes what is left.
	}
}

// write puts a whole snapshot on the disk. With freeze, the guest does nothing more until it is thawed.
func (f *Fleet) write(ctx context.Context, m *machine, freeze bool) (s stored, err error) {
	ctx, cancel := context.WithTimeout(ctx, snapshotTimeout)
	defer cancel()
	s = stored{Name: newID("snapshot"), Agent: filepath.Base(m.plan.Spec.Agent)}
	dir := f.folderOf(s)
	defer func() {
		if err = diskError(err); err != nil {
			_ = os.RemoveAll(dir)
		}
	}()
	if err := m.answers(ctx); err != nil {
		return s, err
	}
	man := manifest{Version: manifestVersion, Runtime: m.plan.runtime.Version(), Plan: m.plan}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return s, err
	}
	m.plan.pinImage(dir)
	if man.Trees, err = writeTrees(ctx, m, dir, treesTimeout); err != nil {
		return s, err
	}
	if man.InUse, err = filesInUse(ctx, m); err == nil && freeze {
		err = m.instance.Freeze(ctx, true)
	}
	if man.dir = filepath.Join(dir, memoryName); err == nil {
		err = man.take(ctx, m)
	}
	if err != nil {
		return s, err
	}
	data, err := json.Marshal(man)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, manifestName), data, 0o600)
	}
	if err != nil {
		return s, err
	}
	// Nothing names this folder until all of it is on the disk.
	s.Size, err = syncTree(dir)
	agent := m.plan.Spec.Agent
	return s, cmp.Or(err, syncFile(filepath.Dir(dir)), syncFile(agent), syncFile(filepath.Dir(agent)), syncFile(f.config.Dir))
}

// pinImage keeps a container image in the cache while holder is there. Without the pin, a snapshot
// wakes whole until its image is pruned.
func (p *plan) pinImage(holder string) {
	if p.Spec.Layers != "" {
		_ = cachedir.Pin(p.Spec.Layers, holder)
	}
}

func syncFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(f.Sync(), f.Close())
}

func syncTree(dir string) (size int64, err error) {
	err = filepath.Walk(dir, func(path string, _ fs.FileInfo, err error) error {
		if err = cmp.Or(err, syncFile(path)); err != nil {
			return err
		}
		// Some file systems count a file's blocks only once they are written.
		info, err := os.Stat(path)
		if err == nil {
			size += sizeOnDisk(info)
		}
		return err
	})
	return size, err
}

// discard makes a snapshot unusable at once, even on a full disk, and then frees its room.
func (f *Fleet) discard(s stored) {
	if s.Name == "" {
		return
	}
	if f.depot != nil {
		f.depot.copies.forget(s.Name)
	}
	dir := f.folderOf(s)
	// The next server removes a folder that no row names.
	_ = os.Remove(filepath.Join(dir, manifestName))
	_ = syncFile(dir)
	_ = os.RemoveAll(dir)
}
