package fleet

import (
	"sync"

	"belljar/internal/cluster"
	"belljar/internal/store"
)

// peer is what a fleet has as a node of a cluster.
type peer struct {
	ledger
	node *cluster.Node
	name string
	// These each wake one of its tasks.
	sweep, hint, mirror, drain chan struct{}
	// evacuating is held while sandboxes are moved away.
	evacuating sync.Mutex

	// Fleet.mu guards the rest.
	// moves has a channel for each sandbox that is arriving or leaving, which is closed once it has.
	moves map[string]chan struct{}
	// sightings say where other nodes' sandboxes last were, for when Postgres cannot.
	sightings map[string]sighting
	// stale holds the tables that have changed since they were mirrored.
	stale map[store.Table]bool
	// leaving says that the server is about to stop.
	leaving bool
}

// newPeer is nil on a single node.
func newPeer(config Config) *peer {
	if config.Cluster == nil {
		return nil
	}
	self := config.Cluster.Self()
	return &peer{
		ledger: ledger{config.Store, self.Run}, node: config.Cluster, name: self.Name,
		sweep: make(chan struct{}, 1), hint: make(chan struct{}, 1), mirror: make(chan struct{}, 1), drain: make(chan struct{}, 1),
		moves: map[string]chan struct{}{}, sightings: map[string]sighting{}, stale: map[store.Table]bool{},
	}
}

// join starts a node's tasks.
func (f *Fleet) join() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.background(f.keepMirrors)
	f.background(f.keepSweeping)
	f.background(f.keepScavenging)
	f.background(f.keepHinting)
	f.background(f.keepEvacuating)
	f.background(func() {
		select {
		case <-f.peer.node.Expelled():
			f.abandon()
		case <-f.ctx.Done():
		}
	})
}

// up fails, without waiting, while a cluster's database is out of reach.
func (f *Fleet) up() error {
	if f.peer == nil {
		return nil
	}
	return f.peer.node.Up()
}

func (f *Fleet) expelled() bool {
	if f.peer == nil {
		return false
	}
	select {
	case <-f.peer.node.Expelled():
		return true
	default:
		return false
	}
}

// abandon kills every guest of a node that the cluster has given up, and saves nothing: their rows are others' now.
func (f *Fleet) abandon() {
	var dying sync.WaitGroup
	f.mu.Lock()
	f.closed = true
	for _, b := range f.boxes {
		if b.gone == nil {
			b.gone = store.ErrExpelled
		}
		b.cancel(b.gone)
		b.stopTimers()
		dying.Go(b.machine.destroy)
	}
	f.mu.Unlock()
	f.stop()
	dying.Wait()
}

// newSandboxID starts with the node's tag, by which others can guess where it is.
func (f *Fleet) newSandboxID() string {
	id := newID("sb")
	if f.peer == nil {
		return id
	}
	return sandboxPrefix(f.peer.name) + id[len("sb-"):]
}

func sandboxPrefix(node string) string { return "sb-" + cluster.Tag(node) }
