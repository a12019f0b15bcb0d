package catalog

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"belljar/internal/api"
	"belljar/internal/store"
	"belljar/internal/vet/source"
	"belljar/internal/vetapi"
)

const maxCachedVerdicts = 4096

// Verdict is what the catalogue has on a target, without fetching anything. For a target with a
// version, it is about that version alone. What it points to is shared, and must not be changed.
func (c *Catalog) Verdict(ctx context.Context, who Caller, target string) (vetapi.Verdict, error) {
	// Word of another node's write comes a moment late, and a hold must apply at once.
	if c.member != nil {
		return c.verdict(ctx, who, target)
	}
	key, epoch := verdictKey{target, who.Operator()}, c.db.changed()
	if v, ok := c.scans.verdicts.get(epoch, key); ok && (v.Review.Approval == nil || v.Review.Approval.Expires.After(c.now())) {
		return v, nil
	}
	v, err := c.verdict(ctx, who, target)
	// A pending run changes without a write: it makes progress, or its time runs out.
	if err == nil && !v.Run.State.Pending() {
		c.scans.verdicts.put(epoch, key, v)
	}
	return v, err
}

func (c *Catalog) verdict(ctx context.Context, who Caller, typed string) (vetapi.Verdict, error) {
	target, err := source.ParsePublic(typed)
	if err != nil {
		return vetapi.Verdict{}, api.Errorf(api.Invalid, "%v", err)
	}
	v := vetapi.Verdict{Target: typed, Run: vetapi.Run{State: vetapi.NotRun}}
	o := newOrder(who, target, vetapi.ScanRequest{}, vetapi.ScanOptions{})
	if o.private() {
		return v, nil
	}
	// The run is read first, so that one that has ended never comes with the head from before.
	run, err := c.RunOf(ctx, who, o.tool())
	if err != nil {
		return v, err
	}
	tool, err := c.tool(ctx, c.db.reader, who, o.tool())
	if errors.Is(err, api.NotFound) {
		return v, nil
	} else if err != nil {
		return v, err
	}
	v.Tool, v.Review = tool.ID, tool.Review
	if target.Version == "" || tool.Head != nil && isPackage(target.Kind) && tool.Head.Version == target.Version {
		v.Head, v.Run = tool.Head, run
		return v, nil
	}

	v.Review.Approval = nil
	s, run, err := c.look(ctx, "(request = $1 OR twin = $1) ORDER BY state = 'completed' DESC, seq DESC", o.key())
	if errors.Is(err, sql.ErrNoRows) {
		return v, nil
	} else if err != nil {
		return v, err
	}
	if v.Run = run; tool.Review.Hold != nil && !who.Operator() {
		return v, nil
	}
	v.Head = new(vetapi.Head)
	err = c.db.reader.QueryRowContext(ctx, `SELECT gist FROM audits WHERE id = $1`, s.audit).Scan(store.JSON(v.Head))
	if approval := tool.Review.Approval; err == nil && approval != nil && approval.Digest == v.Head.Digest {
		v.Review.Approval = approval
	}
	return v, err
}

type verdictKey struct {
	target   string
	operator bool
}

// verdictCache holds the verdicts that a single node has read since the last write, whatever it was.
type verdictCache struct {
	mu      sync.RWMutex
	epoch   <-chan struct{}
	entries map[verdictKey]vetapi.Verdict
}

func (vc *verdictCache) get(epoch <-chan struct{}, key verdictKey) (vetapi.Verdict, bool) {
	vc.mu.RLock()
	defer vc.mu.RUnlock()
	v, ok := vc.entries[key]
	return v, ok && vc.epoch == epoch
}

func (vc *verdictCache) put(epoch <-chan struct{}, key verdictKey, v vetapi.Verdict) {
	vc.mu.Lock()
	defer vc.mu.Unlock()
	if vc.epoch != epoch || len(vc.entries) >= maxCachedVerdicts {
		vc.epoch, vc.entries = epoch, map[verdictKey]vetapi.Verdict{}
	}
	vc.entries[key] = v
}
