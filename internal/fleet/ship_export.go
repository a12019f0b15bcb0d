package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"

	"belljar/internal/api"
	"belljar/internal/objects"
	"belljar/internal/sandbox"
	"belljar/internal/store"
)

// Export uploads a stopped single node's checkpoints, templates and hibernated sandboxes, and returns
// the changes that put their rows into a cluster's store. It changes nothing of the node. bucket is from
// cluster.OpenBucket, and runtimes are the node's back ends, which know where their disks are.
func Export(ctx context.Context, dir string, from *store.Store, bucket *objects.Bucket, runtimes ...sandbox.Runtime) (changes []store.Change, err error) {
	tenants, tenantsErr := store.All[api.Tenant](from, store.Tenants)
	records, recordsErr := store.All[record](from, store.Sandboxes)
	rows, rowsErr := store.All[snapshotRow](from, store.Snapshots)
	if err := errors.Join(tenantsErr, recordsErr, rowsErr); err != nil {
		return nil, err
	}
	f, sh := &Fleet{config: Config{Dir: dir, Log: slog.Default()}}, &shipper{bucket: bucket, runtimes: runtimes}
	// What the node's next start would drop is left out here too.
	owned := func(tenant string) bool { _, ok := tenants[tenant]; return ok || tenant == "" }
	ship := func(s *stored, activityPath string) error {
		man, err := f.readManifest(*s)
		if err == nil {
			// A manifest from before there were two back ends names its own only in the version.
			named, _, _ := strings.Cut(man.Runtime, " ")
			man.Plan.Backend = cmp.Or(man.Plan.Backend, named)
			s.Shipment, err = sh.ship(ctx, f.folderOf(*s), man, activityPath)
		}
		return err
	}
	for id, row := range rows {
		if !owned(row.Tenant) || !f.mayBeWhole(row.Stored) {
			continue
		}
		if err := ship(&row.Stored, ""); err != nil {
			return nil, fmt.Errorf("cannot upload %s: %w", cmp.Or(row.Name, id), err)
		}
		changes = append(changes, store.Snapshots.Put(id, row))
	}
	for id, r := range records {
		if r.State == warmState || !owned(r.Tenant) {
			continue
		}
		if r.State == api.Hibernated && f.mayBeWhole(r.Stored) {
			if err := ship(&r.Stored, filepath.Join(dir, activityDir, id)); err != nil {
				return nil, fmt.Errorf("cannot upload the sandbox %s: %w", id, err)
			}
		} else if r.State != api.StateLost {
			r = r.lost(lostWithServer)
			r.Source = cmp.Or(r.Source, api.FromBoot)
		}
		changes = append(changes, store.Sandboxes.Put(id, r))
	}
	return changes, nil
}
