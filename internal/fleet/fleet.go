// Package fleet runs many sandboxes for a server: pools, leases, hibernation, forks, checkpoints
// and templates, within tenants' quotas.
//
// Fleet.mu guards all of the fleet's state, and is never held while waiting for a guest or the disk.
// A sandbox's turn orders the slow changes to that one sandbox, and Fleet.admin those to the
// operator's objects. Both are taken before Fleet.mu.
//
// In a cluster, Postgres says which node has each sandbox. The files ledger*.go hold its SQL, and
// peer*.go all else that a single node does not do.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"belljar/internal/api"
	"belljar/internal/bell"
	"belljar/internal/cluster"
	"belljar/internal/gateway"
	"belljar/internal/image"
	"belljar/internal/objects"
	"belljar/internal/sandbox"
	"belljar/internal/store"
)

// Config is what stays the same for the life of a fleet.
type Config struct {
	// Runtimes are the back ends, by the names that pools and records know them by.
	Runtimes map[string]sandbox.Runtime
	// Backend is that of a pool that names none. Unnamed is that of what was stored before records named one.
	Backend, Unnamed string
	Store            *store.Store
	// Objects holds a cluster's snapshots. It is nil on a single node.
	Objects *objects.Bucket
	// Cache bounds the local copies of those, in bytes. Default: 10 GiB.
	Cache int64
	// Cluster is nil on a single node.
	Cluster *cluster.Node
	// Dir holds snapshots, records and keys. No other fleet may use it at the same time.
	Dir     string
	Version string
	// Forbidden addresses are never dialled.
	Forbidden []netip.Addr
	Log       *slog.Logger
	// Image finds "host" or a container image. It may move the mounts to where the image's links lead.
	Image func(ctx context.Context, name string, mounts []sandbox.Mount) (image.Image, error)
	// Env is added to every guest's.
	Env []string
	// Observe gets each entry of the usage journal. It must be quick, and must not call the fleet. Default: nobody does.
	Observe func(api.Usage)
	// Ended is told of each sandbox that is gone for good. Default: nobody is.
	Ended func(id string)
}

// Caller is who asks. The zero value is root, who sees all.
type Caller struct {
	Tenant string
	// Sandbox is set for a sandbox's own token, which sees nothing else.
	Sandbox string
}

func (c Caller) isRoot() bool { return c == Caller{} }

func (c Caller) owns(tenant string) bool {
	return c.Sandbox == "" && (c.Tenant == "" || c.Tenant == tenant)
}

func (c Caller) sees(tenant, sandbox string) bool { return c.owns(tenant) || c.Sandbox == sandbox }

// Fleet is safe for concurrent use.
type Fleet struct {
	config    Config
	authority *gateway.Authority
	vault     vault
	agent     func() string
	blanks    *blanks
	// depot is nil on a single node.
	depot *depot
	// peer is nil on a single node.
	peer *peer
	// starts bounds how many sandboxes boot or are restored at once.
	starts chan struct{}
	// configured rings when the settings have changed.
	configured chan struct{}

	// ctx ends the work in the background, which tasks waits for.
	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	admin sync.Mutex

	mu       sync.Mutex
	settings Settings
	// tuned holds the pools that were put at run time, which stand over the config's.
	tuned            map[string]tuning
	pools            map[string]*pool
	tenants          map[string]api.Tenant
	boxes            map[string]*box
	snapshots        map[string]*snapshot
	endings          endings
	draining, closed bool
}

// Open takes up what an earlier server left, and fills the pools in the background.
func Open(config Config, settings Settings) (*Fleet, error) {
	f := &Fleet{
		config: config, peer: newPeer(config), starts: make(chan struct{}, 2*runtime.NumCPU()), configured: make(chan struct{}, 1),
		pools: map[string]*pool{}, boxes: map[string]*box{}, snapshots: map[string]*snapshot{},
	}
	f.ctx, f.stop = context.WithCancel(context.Background())
	f.blanks = &blanks{ready: map[string][]sandbox.Blank{}}
	f.agent = sync.OnceValue(f.pinAgent)
	var err error
	if f.authority, f.vault, err = f.loadKeys(); err != nil {
		return nil, err
	}
	if err := f.load(); err != nil {
		return nil, err
	}
	f.openDepot()
	if err := f.Configure(settings); err != nil {
		return nil, err
	}
	f.tasks.Go(f.keepTrimming)
	if f.resume(); f.peer != nil {
		f.join()
	}
	return f, nil
}

func (f *Fleet) path(parts ...string) string {
	return filepath.Join(f.config.Dir, filepath.Join(parts...))
}

// background runs a task that Close waits for, unless that has begun. The caller holds f.mu.
func (f *Fleet) background(task func()) {
	if !f.closed {
		f.tasks.Go(task)
	}
}

// Close hibernates every sandbox, to be resumed by the next server or another node, and leaves nothing running.
func (f *Fleet) Close() error {
	if f.expelled() {
		f.abandon()
	}
	f.mu.Lock()
	f.closed = true
	boxes := slices.Collect(maps.Values(f.boxes))
	f.mu.Unlock()
	f.stop()

	var parking sync.WaitGroup
	slots := make(chan struct{}, cap(f.starts))
	errs := make([]error, len(boxes))
	for i, b := range boxes {
		parking.Go(func() {
			if err := f.park(b, slots); err != nil {
				errs[i] = fmt.Errorf("sandbox %s is lost: %w", b.id, err)
			}
		})
	}
	parking.Wait()
	f.tasks.Wait()
	if f.blanks.keepOnly(nil); f.expelled() {
		return nil
	}
	return errors.Join(errors.Join(errs...), f.config.Store.Now())
}

// park is a sandbox's part of a clean stop.
func (f *Fleet) park(b *box, slots chan struct{}) error {
	b.turn <- struct{}{}
	defer b.endTurn()
	defer b.activity.close()
	f.mu.Lock()
	m := b.machine
	f.mu.Unlock()
	// Guests that are silent are waited for side by side, and keep no other from its slot.
	err := m.answers(b.ctx)
	if err == nil {
		slots <- struct{}{}
		err = f.hibernate(b, forStop)
		<-slots
	}
	f.mu.Lock()
	b.stopTimers()
	m, gone := b.machine, b.gone != nil
	f.mu.Unlock()
	if m == nil || gone {
		if m != nil {
			m.destroy()
		}
		return nil
	}
	f.lose(b, m, fmt.Sprintf("it could not be hibernated when the server stopped: %v", err))
	return err
}

// Drain has the node refuse new sandboxes, and give up its warm ones. Those that it has go on, in a
// cluster on other nodes, to which they move in the background.
func (f *Fleet) Drain(on bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.draining = on; f.peer != nil {
		bell.Ring(f.peer.drain)
		f.hint()
	}
	for _, p := range f.pools {
		p.stock.poke()
	}
}

// Node describes the whole fleet.
func (f *Fleet) Node() api.Node {
	backend := f.config.Runtimes[f.config.Backend].Version()
	f.mu.Lock()
	defer f.mu.Unlock()
	n := api.Node{Version: f.config.Version, Backend: backend, Draining: f.draining, Used: f.used(""), Limit: f.settings.Limit}
	if f.peer != nil {
		n.Name = f.peer.name
	}
	for _, b := range f.boxes {
		switch {
		case !b.visible():
		case b.State == api.Running:
			n.Running++
		case b.State == api.Hibernated:
			n.Hibernated++
		}
	}
	for _, p := range f.pools {
		n.Warm += len(p.stock.warm)
	}
	return n
}
