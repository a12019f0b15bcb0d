package fleet

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"belljar/internal/api"
	"belljar/internal/sandbox"
	"belljar/internal/text"
)

func (f *Fleet) mayAttach(tenant, name string) bool {
	_, exists := f.settings.Volumes[name]
	return exists && (tenant == "" || slices.Contains(f.tenants[tenant].Volumes, name))
}

func (f *Fleet) admitVolume(tenant string, v api.Attachment) error {
	if !f.mayAttach(tenant, v.Name) {
		return api.Errorf(api.NotFound, "there is no volume %.80q; `belljar sandbox volumes` lists them", v.Name)
	}
	status := f.volumeStatus(v.Name)
	if v.Write && status.ReadOnly {
		return api.Errorf(api.Forbidden, "the volume %s is read-only; attach it for reading", v.Name)
	}
	return oneWriter(status, v)
}

func oneWriter(status api.Volume, v api.Attachment) error {
	switch {
	case status.Written:
		return api.Errorf(api.Conflict, "the volume %s has a writer, and takes nobody else until that sandbox is released", v.Name)
	case v.Write && status.Readers > 0:
		return api.Errorf(api.Conflict, "the volume %s has readers, and takes no writer until their sandboxes are released", v.Name)
	}
	return nil
}

func (f *Fleet) volumeStatus(name string) api.Volume {
	status := api.Volume{Name: name, ReadOnly: f.settings.Volumes[name].ReadOnly}
	for _, b := range f.boxes {
		for i, v := range b.Volumes {
			// A reload may have given another name to a folder that a running guest still has.
			same := v.Name == name || b.machine != nil && overlap(b.machine.plan.Spec.Mounts[i].Source, f.settings.Volumes[name].Path)
			if same && b.State != api.StateLost {
				if status.Written = status.Written || v.Write; !v.Write {
					status.Readers++
				}
			}
		}
	}
	return status
}

// Volumes lists those that the caller may attach.
func (f *Fleet) Volumes(who Caller) ([]api.Volume, error) {
	var holds map[string]hold
	if f.peer != nil {
		var err error
		if holds, err = read(f.ctx, f.peer.ledger, holdsIn); err != nil {
			return nil, err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	list := []api.Volume{}
	for name := range f.settings.Volumes {
		if who.Sandbox == "" && f.mayAttach(who.Tenant, name) {
			status := f.volumeStatus(name)
			if f.peer != nil {
				status.Written, status.Readers = holds[name].Written, holds[name].Readers
			}
			list = append(list, status)
		}
	}
	slices.SortFunc(list, func(a, b api.Volume) int { return cmp.Compare(a.Name, b.Name) })
	return list, nil
}

// resolveVolumes gives each its real path. Two that overlap would get around the rule of one
// writer, and one that holds our state would give away every tenant's.
func (f *Fleet) resolveVolumes(volumes map[string]Volume) error {
	own, _ := filepath.EvalSymlinks(filepath.Dir(f.config.Dir))
	taken := map[string]string{own: "belljar's own state"}
	for _, name := range slices.Sorted(maps.Keys(volumes)) {
		v := volumes[name]
		if err := checkName("volume", name); err != nil {
			return err
		}
		path, err := filepath.EvalSymlinks(v.Path)
		if info, statErr := os.Stat(path); err != nil || statErr != nil || !info.IsDir() || !filepath.IsAbs(path) {
			return invalid("the volume %s needs the full path of a folder that exists, and %s is none", name, v.Path)
		}
		for other, what := range taken {
			if overlap(path, other) {
				return invalid("the volume %s overlaps %s; give it a folder of its own", name, what)
			}
		}
		v.Path, taken[path] = path, "the volume "+name
		volumes[name] = v
	}
	return nil
}

func overlap(a, b string) bool { return text.Within(a, b) || text.Within(b, a) }

// withPaths gives attachments their default paths, and one order.
func withPaths(volumes []api.Attachment) []api.Attachment {
	volumes = slices.Clone(volumes)
	for i, v := range volumes {
		volumes[i].Path = cmp.Or(v.Path, "/mnt/"+v.Name)
	}
	slices.SortFunc(volumes, func(a, b api.Attachment) int { return cmp.Compare(a.Path, b.Path) })
	return volumes
}

func (f *Fleet) mountsFor(volumes []api.Attachment) (mounts []sandbox.Mount, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, v := range volumes {
		volume, ok := f.settings.Volumes[v.Name]
		if !ok {
			return nil, api.Errorf(api.Conflict, "the volume %s is no longer in the server's config; ask the operator to put it back", v.Name)
		}
		mounts = append(mounts, sandbox.Mount{Source: volume.Path, Path: v.Path, Writable: v.Write && !volume.ReadOnly})
	}
	return mounts, nil
}
