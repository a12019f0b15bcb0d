package fleet

import (
	"cmp"
	"context"
	"time"

	"belljar/internal/api"
)

// Claim takes a warm sandbox, else clones a snapshot, else boots.
func (f *Fleet) Claim(ctx context.Context, who Caller, c api.Claim) (api.Sandbox, error) {
	if err := cmp.Or(checkClaim(c), f.up()); err != nil {
		return api.Sandbox{}, err
	}
	from, err := f.sourceOf(ctx, who, c)
	if err != nil {
		return api.Sandbox{}, err
	}
	f.mu.Lock()
	r, p, err := f.drawAdmitted(who, c, from)
	// Another node may have made the tenant or the pool just now.
	if err != nil && f.peer != nil && api.CodeOf(err) != api.NodeFull {
		f.mu.Unlock()
		f.catchUp(who.Tenant)
		f.mu.Lock()
		r, p, err = f.drawAdmitted(who, c, from)
	}
	if err != nil {
		f.mu.Unlock()
		return api.Sandbox{}, err
	}
	stock, fits := p.stock, from == nil && shapeOf(r).equal(p.stock.shape)
	var m *machine
	if fits {
		m = stock.take()
	}
	if m != nil {
		r.ID, r.Source = m.id, api.FromWarm
		r.Secrets = r.Secrets.over(stock.placeholders)
	}
	b := f.reserve(r)
	if m != nil && !r.Record && f.peer == nil {
		defer f.mu.Unlock()
		f.begin(b, m, c.TTL)
		return f.describe(b), nil
	}
	f.mu.Unlock()
	if err := f.enrol([]*box{b}, m != nil); err != nil {
		stock.takeBack(m)
		return api.Sandbox{}, err
	}

	boxes, err := f.bringUp(ctx, []*box{b}, c.TTL, func(ctx context.Context, b *box) (started *machine, err error) {
		source, note := api.FromClone, ""
		switch {
		case m != nil:
			if started, source = m, api.FromWarm; r.Record {
				m.record(ctx, b.activity)
			}
		case from != nil:
			started, note, err = f.branch(ctx, from, r, b.activity, c.FilesOnly)
		default:
			if started, source, err = stock.start(ctx, r); err == nil && r.Record {
				started.record(ctx, b.activity)
			}
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		if b.Source, b.Note = source, note; from == nil {
			b.Secrets = b.Secrets.over(stock.placeholders)
		}
		return started, err
	})
	if err != nil {
		return api.Sandbox{}, err
	}
	return boxes[0], nil
}

// sourceOf finds the snapshot that a claim names, if any.
func (f *Fleet) sourceOf(ctx context.Context, who Caller, c api.Claim) (*snapshot, error) {
	key := cmp.Or(c.Checkpoint, c.Template)
	switch {
	case key == "":
		return nil, nil
	case f.peer != nil:
		return f.findSharedSnapshot(ctx, who, key, c.Template != "")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.findSnapshot(who, key, c.Template != "")
}

func (f *Fleet) drawAdmitted(who Caller, c api.Claim, from *snapshot) (r record, p *pool, err error) {
	if r, p, err = f.draw(who, c, from); err == nil {
		err = f.admit(r, 1)
	}
	return r, p, err
}

// draw works out the sandbox that a claim comes to. The caller holds f.mu.
func (f *Fleet) draw(who Caller, c api.Claim, from *snapshot) (r record, p *pool, err error) {
	var moved bool
	if from != nil {
		if moved = c.Pool != "" && c.Pool != from.Pool; f.pools[from.Pool] != nil {
			c.Pool = cmp.Or(c.Pool, from.Pool)
		}
	}
	if p, err = f.findPool(who, cmp.Or(c.Pool, defaultPool)); err != nil {
		return r, nil, err
	}
	base := p.stock.base
	if from != nil {
		base = from.Origin
		base.Parent = cmp.Or(from.Name, from.ID)
	}
	// A pool that is asked for by name has its way, even at the cost of the copy's memory.
	if moved {
		base.Backend, base.Network = p.stock.base.Backend, p.stock.base.Network
	}
	r.Sandbox = api.Sandbox{
		ID: f.newSandboxID(), Tenant: who.Tenant, State: api.Running, Pool: p.Name, Parent: base.Parent, Image: base.Image,
		Memory: cmp.Or(c.Memory, base.Memory), CPUs: cmp.Or(c.CPUs, base.CPUs), Volumes: base.Volumes, Created: time.Now().UTC(),
		Idle: cmp.Or(c.Idle, p.Idle), Labels: merged(nil, c.Labels), Env: merged(base.Env, c.Env), Record: c.Record, OnExpiry: c.OnExpiry,
		Backend: base.Backend, Network: base.Network,
	}
	if len(c.Volumes) > 0 {
		r.Volumes = withPaths(c.Volumes)
	}
	if (from != nil || p.Template != "") && !shapeOf(r).equal(shapeOf(base)) {
		return r, nil, api.Errorf(api.Invalid, "a copy keeps the size and the volumes of what it is a copy of; leave them out of the claim")
	}
	r.Expires, r.Egress, r.Secrets = leaseEnd(c.TTL), base.Egress, base.Secrets
	if c.Egress == nil && from != nil {
		// A private host that another pool allowed does not come along to where nobody lists it.
		if r.Egress = f.inForce(r); r.Pool != from.Pool && len(f.ceilings(r)) == 0 && !who.isRoot() {
			r.Egress.Private = nil
		}
		return r, p, checkSize(r)
	}
	r.Egress, r.Secrets, err = f.narrow(who, r, c.Egress)
	return r, p, cmp.Or(err, checkSize(r))
}

// reserve counts a sandbox against every limit, and gives the caller its turn. The caller holds f.mu.
func (f *Fleet) reserve(r record) *box {
	b := f.newBox(r)
	b.starting = true
	b.turn <- struct{}{}
	f.boxes[b.id] = b
	return b
}

// begin hands a reserved sandbox over. The caller holds f.mu.
func (f *Fleet) begin(b *box, m *machine, ttl api.Seconds) {
	f.run(b, m)
	// In a cluster, its row has been committed.
	if f.peer == nil {
		b.Expires = leaseEnd(ttl)
		f.save(b, "")
	}
	f.applyEgress(b)
	f.setLease(b)
	f.journal(b, "claimed")
	b.endTurn()
}

// bringUp starts reserved sandboxes side by side, and hands over all of them or none.
func (f *Fleet) bringUp(ctx context.Context, boxes []*box, ttl api.Seconds, start func(context.Context, *box) (*machine, error)) ([]api.Sandbox, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(f.ctx, func() { cancel(errStopping()) })()
	machines, errs := make([]*machine, len(boxes)), make(chan error)
	f.mu.Lock()
	for i, b := range boxes {
		if f.peer == nil {
			f.save(b, "")
		}
		go func() {
			defer context.AfterFunc(b.ctx, func() { cancel(context.Cause(b.ctx)) })()
			var err error
			machines[i], err = start(ctx, b)
			errs <- err
		}()
	}
	f.mu.Unlock()
	// The rows let the next server say that these were lost. A full disk does not stop a claim.
	if f.peer == nil {
		_ = f.config.Store.Now()
	}
	for range boxes {
		if err := <-errs; err != nil {
			cancel(err)
		}
	}
	if f.peer != nil && ctx.Err() == nil {
		if err := f.confirm(boxes, ttl); err != nil {
			cancel(err)
		}
	}

	f.mu.Lock()
	err := context.Cause(ctx)
	for _, b := range boxes {
		err = cmp.Or(err, b.gone)
	}
	if f.closed {
		err = errStopping()
	}
	if err == nil {
		defer f.mu.Unlock()
		var started []api.Sandbox
		for i, b := range boxes {
			f.begin(b, machines[i], ttl)
			started = append(started, f.describe(b))
		}
		return started, nil
	}
	f.mu.Unlock()
	for _, m := range machines {
		m.destroy()
	}
	f.unreserve(boxes)
	return nil, err
}

func (f *Fleet) unreserve(boxes []*box) {
	for _, b := range boxes {
		b.activity.remove()
		f.mu.Lock()
		delete(f.boxes, b.id)
		f.config.Store.Later(f.remove(b))
		f.hint()
		f.mu.Unlock()
		b.cancel(nil)
		b.endTurn()
	}
}
