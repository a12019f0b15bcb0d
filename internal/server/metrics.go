package server

import (
	"context"
	"runtime"
	runtimemetrics "runtime/metrics"

	"belljar/internal/api"
	"belljar/internal/catalog"
	"belljar/internal/fleet"
	"belljar/internal/vetapi"
)

// metrics writes Prometheus's text format itself. The libraries for it work at start-up, which every
// part of every sandbox would pay for.
type metrics struct{ claims, requests, events, redirects, proxied series }

func (p *page) amounts(prefix string, a api.Amounts) {
	p.sample("", prefix+labels("resource", "sandboxes"), a.Sandboxes)
	p.sample("", prefix+labels("resource", "memory_bytes"), a.Memory)
	p.sample("", prefix+labels("resource", "snapshots"), a.Snapshots)
	p.sample("", prefix+labels("resource", "disk_bytes"), a.Disk)
}

func (s *Server) exposition(ctx context.Context) []byte {
	p, node, pools := new(page), s.fleet.Node(), s.fleet.Pools(fleet.Caller{})
	s.metrics.claims.each(p.family("claim_seconds", "histogram", "Claims, by where the sandbox came from.").histogram)
	s.metrics.requests.each(p.family("request_seconds", "histogram", "Requests. A stream counts when it ends.").histogram)
	s.metrics.events.each(p.family("events_total", "counter", "Entries of the usage journal.").count)

	states := map[api.State]int{}
	for _, box := range s.fleet.Here(fleet.Caller{}, nil) {
		states[box.State]++
	}
	p.family("sandboxes", "gauge", "Claimed sandboxes.")
	for _, state := range []api.State{api.Running, api.Hibernated, api.StateLost} {
		p.sample("", labels("state", string(state)), states[state])
	}
	byPool := func(name, help string, value func(api.PoolStatus) int) {
		p.family(name, "gauge", help)
		for _, pool := range pools {
			p.sample("", labels("pool", pool.Name), value(pool))
		}
	}
	byPool("pool_ready", "Sandboxes that are warm.", func(pool api.PoolStatus) int { return pool.Ready })
	byPool("pool_wanted", "Sandboxes that should be warm.", func(pool api.PoolStatus) int { return pool.Warm })
	byPool("pool_failing", "1 if the pool cannot be filled.", func(pool api.PoolStatus) int { return oneIf(pool.Error != "") })
	p.family("used", "gauge", "What the server holds.").amounts("", node.Used)
	p.family("limit", "gauge", "The most that it may hold. 0 is no limit.").amounts("", node.Limit)
	p.family("tenant_used", "gauge", "What a tenant holds.")
	tenants, _ := s.fleet.Tenants() // While a cluster's database is down, the other metrics matter all the more.
	for _, tenant := range tenants {
		p.amounts(labels("tenant", tenant.Name)+",", tenant.Used)
	}
	p.family("draining", "gauge", "1 if new sandboxes are refused.").sample("", "", oneIf(node.Draining))
	p.family("goroutines", "gauge", "The server's goroutines.").sample("", "", runtime.NumGoroutine())
	heap := []runtimemetrics.Sample{{Name: "/gc/heap/live:bytes"}}
	runtimemetrics.Read(heap)
	p.family("heap_bytes", "gauge", "What the last garbage collection found in use.").sample("", "", heap[0].Value.Uint64())
	s.clusterMetrics(p)
	s.queueMetrics(ctx, p)
	return p.Bytes()
}

func (s *Server) clusterMetrics(p *page) {
	if s.node == nil {
		return
	}
	states := map[api.NodeState]int{}
	for _, n := range s.clusterNodes() {
		states[n.State]++
	}
	p.family("cluster_nodes", "gauge", "The cluster's nodes, as this one last saw them.")
	for _, state := range []api.NodeState{api.NodeAlive, api.NodeDead} {
		p.sample("", labels("state", string(state)), states[state])
	}
	p.family("cluster_database_up", "gauge", "1 if this node reaches the database.").sample("", "", oneIf(s.node.Up() == nil))
	s.metrics.redirects.each(p.family("cluster_redirects_total", "counter", "Callers who were sent to another node.").count)
	s.metrics.proxied.each(p.family("cluster_proxied_total", "counter", "Requests that were passed to another node.").count)
}

// queueMetrics are left out while the queue cannot be read, which a scraper sees as a gap.
func (s *Server) queueMetrics(ctx context.Context, p *page) {
	if s.catalog == nil {
		return
	}
	queue, err := s.catalog.Queue(ctx, catalog.Caller{})
	if err != nil {
		s.log.Warn("cannot read the queue of scans", "error", err.Error())
		return
	}
	running := map[vetapi.Lane]int{}
	for _, job := range queue.Jobs {
		running[job.Lane] += oneIf(job.Run.State == vetapi.Running)
	}
	byLane := func(name, help string, counts map[vetapi.Lane]int) {
		p.family(name, "gauge", help)
		for _, lane := range []vetapi.Lane{vetapi.Waited, vetapi.Recheck, vetapi.Fill} {
			p.sample("", labels("lane", string(lane)), counts[lane])
		}
	}
	byLane("scans_queued", "Runs that wait for a slot.", queue.Waiting)
	byLane("scans_running", "Runs under way.", running)
	p.family("scan_slots", "gauge", "How many runs may go on at once.").sample("", "", queue.Slots)
}
