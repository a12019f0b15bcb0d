package fleet

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"belljar/internal/api"
	"belljar/internal/headroom"
)

// used adds up what a tenant holds, or for "" the whole node. The caller holds f.mu.
func (f *Fleet) used(tenant string) (a api.Amounts) {
	for _, b := range f.boxes {
		if (tenant == "" || b.Tenant == tenant) && b.State != api.StateLost {
			a.Sandboxes++
			if a.Disk += b.Stored.Size + b.storing; b.State == api.Running || b.waking {
				a.Memory += b.Memory
			}
		}
	}
	for _, s := range f.snapshots {
		if tenant == "" || s.Tenant == tenant {
			a.Snapshots++
			a.Disk += s.Size
		}
	}
	return a
}

// room says whether a tenant, and the node, can take more. The caller holds f.mu.
func (f *Fleet) room(tenant string, more api.Amounts) error {
	// A cluster checks quotas as it commits.
	if t, ok := f.tenants[tenant]; ok && t.Quota != (api.Amounts{}) && f.peer == nil {
		if err := overQuota(t, f.used(tenant), more); err != nil {
			return err
		}
	} else if !ok && tenant != "" {
		return errTenantRemoved(tenant)
	}
	return overLimit(f.used(""), more, f.settings.Limit)
}

func errTenantRemoved(name string) error {
	return api.Errorf(api.Unauthorized, "tenant %s has been removed", name)
}

func overQuota(t api.Tenant, used, more api.Amounts) error {
	if what := exceeded(used, more, t.Quota); what != "" {
		return api.Errorf(api.QuotaExceeded, "the quota of tenant %s is %s, or ask the operator for more", t.Name, what)
	}
	return nil
}

func overLimit(used, more, limit api.Amounts) error {
	if what := exceeded(used, more, limit); what != "" {
		return api.Errorf(api.NodeFull, "this node is full: its limit is %s, or try again later", what)
	}
	return nil
}

// exceeded words the first limit that more would pass, or is "".
func exceeded(used, more, limit api.Amounts) string {
	passes := func(used, more, limit int64) bool { return limit > 0 && more > 0 && used+more > limit }
	switch {
	case passes(int64(used.Sandboxes), int64(more.Sandboxes), int64(limit.Sandboxes)):
		return fmt.Sprintf("%d sandboxes; release some", limit.Sandboxes)
	case passes(used.Memory, more.Memory, limit.Memory):
		return fmt.Sprintf("%d MiB of memory; release or hibernate a sandbox", limit.Memory>>20)
	case passes(int64(used.Snapshots), int64(more.Snapshots), int64(limit.Snapshots)):
		return fmt.Sprintf("%d checkpoints and templates; delete some", limit.Snapshots)
	case passes(used.Disk, more.Disk, limit.Disk):
		return fmt.Sprintf("%d MiB of disk; delete a checkpoint or a template", limit.Disk>>20)
	}
	return ""
}

// roomOnDisk is asked before a snapshot is taken, with no size, and again with its size.
func (f *Fleet) roomOnDisk(tenant string, size int64) error {
	return f.room(tenant, api.Amounts{Disk: max(size, 1)})
}

// admit says whether there may be count more sandboxes like r. The caller holds f.mu.
func (f *Fleet) admit(r record, count int) error {
	switch {
	case f.closed:
		return errStopping()
	case f.draining:
		return api.Errorf(api.Unavailable, "this node is draining, and takes no new sandboxes; use another, or ask the operator")
	case r.Tenant != "" && r.Image == hostImage && !f.tenants[r.Tenant].HostImage:
		return api.Errorf(api.Forbidden, "tenant %s may not use the host image, which shows this machine's programs; "+
			"claim from a pool with a container image, or have the operator allow it (`belljar sandbox tenant`, --host-image)", r.Tenant)
	}
	for _, v := range r.Volumes {
		if err := f.admitVolume(r.Tenant, v); err != nil {
			return err
		}
	}
	return f.room(r.Tenant, api.Amounts{Sandboxes: count, Memory: int64(count) * r.Memory})
}

// Sandboxes seldom use their whole size, so by default only the machine's own memory bounds their sum.
const (
	// perSandbox gives the default limit on their number.
	perSandbox = 32 << 20
	// spareMemory is left to the machine.
	spareMemory = 256 << 20
	// spareTasks is left to the server, which would end if it could not start a thread.
	spareTasks = 256
)

func checkRoomLeft() error { return checkRoom(headroom.Memory(), headroom.Tasks()) }

func checkRoom(memory, tasks headroom.Amount) error {
	const next = "release or hibernate a sandbox, or try again later"
	switch {
	case memory.Short(spareMemory):
		return api.Errorf(api.NodeFull, "this node is full: its memory is nearly used up; "+next)
	case tasks.Short(spareTasks):
		return api.Errorf(api.NodeFull, "this node is full: it is near its cgroup's limit of %d processes and threads; "+next, tasks.Limit)
	}
	return nil
}

// diskError tells a full disk from our own faults. The back end's errors come as text.
func diskError(err error) error {
	for _, full := range []error{syscall.ENOSPC, syscall.EDQUOT} {
		if err != nil && (errors.Is(err, full) || strings.Contains(err.Error(), full.Error())) {
			return api.Errorf(api.DiskFull, "the server's disk is full, and nothing was changed; delete a checkpoint or a template, or ask the operator")
		}
	}
	return err
}
