package catalog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"belljar/internal/api"
	"belljar/internal/outward"
	"belljar/internal/registry"
	"belljar/internal/vet"
	"belljar/internal/vetapi"
)

// Limits of static reads, each of which costs a process.
const (
	maxReads       = 4
	maxTenantReads = 2
	// maxTenantRequests counts those that wait for a read too.
	maxTenantRequests = 32
	readTimeout       = 10 * time.Minute
)

// scanner holds what the scans keep in memory. None of it has to outlive the process.
type scanner struct {
	// life ends when the catalogue closes, which waits for the reads in work.
	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup

	flights singleflight.Group
	reads   chan struct{}

	mu     sync.Mutex
	shares map[string]*share
	// active holds the runs of this process, by scan.
	active map[string]*activeRun

	verdicts verdictCache
}

// share is what one tenant has of the reads.
type share struct {
	requests int
	reads    chan struct{}
	// forgotten says that the tenant was deleted while these requests were under way.
	forgotten atomic.Bool
}

// shareName makes background work a tenant of its own.
func shareName(lane vetapi.Lane, tenant string) string {
	return fmt.Sprint(lane == vetapi.Waited, tenant)
}

// disown keeps a deleted tenant's reads from being stored as its own.
func (s *scanner) disown(tenant string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := shareName(vetapi.Waited, tenant)
	if mine := s.shares[name]; mine != nil {
		mine.forgotten.Store(true)
		delete(s.shares, name)
	}
}

func newScanner() *scanner {
	s := &scanner{reads: make(chan struct{}, maxReads), shares: map[string]*share{}, active: map[string]*activeRun{}}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

func (s *scanner) close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.work.Wait()
}

// admit counts a request against its tenant until leave is called.
func (c *Catalog) admit(ctx context.Context, o order) (mine *share, leave func(), err error) {
	if !o.Static {
		if err := c.checkQuota(ctx, c.db.reader, o); err != nil {
			return nil, nil, err
		}
	}
	mine, leaveHere, err := c.scans.admit(shareName(o.lane, o.tenant))
	if err != nil {
		return nil, nil, err
	}
	leaveCluster, err := c.countRequest(ctx, o)
	if err != nil {
		leaveHere()
		return nil, nil, err
	}
	return mine, func() { leaveCluster(); leaveHere() }, nil
}

func errTooManyRequests() error {
	return api.Errorf(api.QuotaExceeded, "%d of your scans are still being read; ask again when they have answered", maxTenantRequests)
}

func (s *scanner) admit(name string) (mine *share, leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return nil, nil, errStopping()
	}
	if mine = s.shares[name]; mine == nil {
		mine = &share{reads: make(chan struct{}, maxTenantReads)}
		s.shares[name] = mine
	}
	if mine.requests >= maxTenantRequests {
		return nil, nil, errTooManyRequests()
	}
	mine.requests++
	s.work.Add(1)
	return mine, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if mine.requests--; mine.requests == 0 && s.shares[name] == mine {
			delete(s.shares, name)
		}
		s.work.Done()
	}, nil
}

func (c *Catalog) admitAndRead(ctx context.Context, o order) (id string, err error) {
	mine, leave, err := c.admit(ctx, o)
	if err != nil {
		return "", err
	}
	return c.sharedRead(ctx, o, mine, leave)
}

// sharedRead reads the target, or waits for an equal request that does. The read goes on if the
// caller gives up, since others may wait for it; done is called when it has ended, and is
// how Close waits for it.
func (c *Catalog) sharedRead(ctx context.Context, o order, mine *share, done func()) (string, error) {
	type outcome struct {
		id  string
		err error
	}
	ended := make(chan outcome, 1)
	go func() {
		for {
			led := false
			id, err, _ := c.scans.flights.Do(o.key(), func() (any, error) { led = true; return c.read(o, mine) })
			// A quota is that of whoever made the read.
			if led || !errors.Is(err, api.QuotaExceeded) {
				done()
				ended <- outcome{id.(string), err}
				return
			}
		}
	}()
	select {
	case out := <-ended:
		return out.id, out.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (c *Catalog) read(o order, mine *share) (id string, err error) {
	ctx, cancel := context.WithTimeout(c.scans.life, readTimeout)
	defer cancel()
	defer func() {
		switch p := recover(); {
		case p != nil:
			err = fmt.Errorf("reading a target: %v", p)
		case err == nil:
		case c.scans.life.Err() != nil:
			err = errStopping()
		case ctx.Err() != nil:
			err = api.Errorf(api.TimedOut, "the target was not read within %v; ask again later", readTimeout)
		}
	}()
	// An equal request on another node goes first, and its scan is then found below.
	done, err := c.alone(ctx, "read "+o.key())
	if err != nil {
		return "", err
	}
	defer done()
	for _, turn := range []chan struct{}{mine.reads, c.scans.reads} {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	if o.lane == vetapi.Waited {
		if id, err := c.shared(ctx, c.db.reader, o); id != "" || err != nil {
			return id, err
		}
	}
	vetter, err := c.config.Vetter(ctx)
	if err != nil {
		return "", api.Errorf(api.Unavailable, "this server cannot vet: %v", err)
	}
	request := c.vetRequest(o.target)
	request.Args, request.Probe, request.StaticOnly = o.args, o.Probe, true
	if !o.Static {
		request.Pending = string(vetapi.Queued)
	}
	before, err := c.knownIdentity(ctx, o.tool())
	if err != nil {
		return "", err
	}
	result, err := vetter.Vet(ctx, request)
	if err != nil {
		return "", api.Errorf(blame(err), "%s", c.explain(err, o.id))
	}
	if c.member != nil && o.upload != "" && result.Sandbox.State == string(vetapi.Queued) {
		if o.object, err = c.publishUpload(ctx, o); err != nil {
			return "", err
		}
	}
	return c.store(ctx, o, mine, result, c.isLatest(ctx, vetter, o, result, before))
}

// blame tells a caller whether a target that could not be fetched is worth asking for again.
func blame(err error) api.Code {
	switch {
	case errors.Is(err, outward.ErrDown):
		return api.Unavailable
	case errors.Is(err, registry.ErrNotFound):
		return api.NotFound
	}
	return api.Invalid
}

// knownIdentity is what a tool was last seen to publish, or empty.
func (c *Catalog) knownIdentity(ctx context.Context, tool string) (identity string, err error) {
	err = c.db.reader.QueryRowContext(ctx, `SELECT COALESCE(MAX(identity), '') FROM tools WHERE id = $1`, tool).Scan(&identity)
	return identity, err
}

// isLatest says whether the result is of what the tool publishes now. It asks if a version was named,
// or if another read has found something else since this one began, when the known identity was before.
func (c *Catalog) isLatest(ctx context.Context, vetter Vetter, o order, result vet.Result, before string) bool {
	if o.private() {
		return false
	}
	if known, err := c.knownIdentity(ctx, o.tool()); err == nil && o.target.Version == "" && (known == before || known == result.Identity) {
		return true
	}
	request := c.vetRequest(o.target)
	request.Target.Version, request.Known = "", result.Identity
	identity, err := vetter.Identify(ctx, request)
	return err == nil && identity == result.Identity
}
