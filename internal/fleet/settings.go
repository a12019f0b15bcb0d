package fleet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"time"

	"belljar/internal/api"
	"belljar/internal/bell"
	"belljar/internal/egress"
	"belljar/internal/headroom"
	"belljar/internal/store"
)

// Settings are the operator's, and can change while the fleet runs. The zero value will do.
type Settings struct {
	// Limit is for the whole node. Default: one sandbox for each 32 MiB of the machine's memory.
	Limit api.Amounts
	// Pools add to, or replace, the pool "default": the host image, with two warm.
	Pools   []api.Pool
	Volumes map[string]Volume
	// Admit lists the private ranges that allowed hosts may lie in.
	Admit []netip.Prefix
	// Proxy takes every sandbox's connections. Default: they are dialled directly.
	Proxy string
	// Credentials are those of each pool, by its name.
	Credentials map[string][]api.Credential
	// UsageRetention is how long entries of the usage journal are kept, if it is positive. Default: for ever.
	UsageRetention time.Duration
}

// Volume is a host folder that sandboxes may attach.
type Volume struct {
	Path     string
	ReadOnly bool
}

// Configure applies all of the settings, or fails and changes nothing.
func (f *Fleet) Configure(s Settings) error {
	s.Limit.Sandboxes = cmp.Or(s.Limit.Sandboxes, int(headroom.Memory().Limit/perSandbox))
	s.Volumes = maps.Clone(s.Volumes)
	if err := cmp.Or(checkAmounts(s.Limit), f.resolveVolumes(s.Volumes), (egress.Policy{Admit: s.Admit, Proxy: s.Proxy}).Check()); err != nil {
		return err
	}
	for i, p := range s.Pools {
		if err := cmp.Or(f.checkPool(p), checkCredentials(s.Credentials[p.Name])); err != nil {
			return fmt.Errorf("pool %.80s: %w", p.Name, err)
		} else if configured(s, p.Name) != &s.Pools[i] {
			return invalid("there are two pools named %s; remove or rename one", p.Name)
		}
	}
	f.admin.Lock()
	defer f.admin.Unlock()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.settings = s
	for name, t := range f.tuned {
		if f.peer == nil && !t.stands(s) {
			delete(f.tuned, name)
			f.config.Store.Later(store.Pools.Delete(name))
		}
	}
	f.arrangePools()
	bell.Ring(f.configured)
	f.hint()
	return nil
}

func checkAmounts(a api.Amounts) error {
	if a.Sandboxes < 0 || a.Memory < 0 || a.Snapshots < 0 || a.Disk < 0 {
		return invalid("a limit cannot be negative; 0 is no limit")
	}
	return nil
}

// sameJSON compares values of which one may have been through the database.
func sameJSON(a, b any) bool {
	x, _ := json.Marshal(a)
	y, _ := json.Marshal(b)
	return bytes.Equal(x, y)
}
