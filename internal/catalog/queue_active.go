package catalog

import (
	"context"
	"maps"
	"slices"
	"sync"

	"belljar/internal/bell"
	"belljar/internal/text"
)

// activeRun is a run of this process.
type activeRun struct {
	cancel   context.CancelFunc
	progress string
}

// begin notes a run, unless it is under way, and returns the way to say what it is doing.
func (s *scanner) begin(id string, cancel context.CancelFunc) (progress func(string), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.active[id] != nil {
		return nil, false
	}
	run := &activeRun{cancel: cancel}
	s.active[id] = run
	return func(words string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		run.progress = text.Cut(words, maxDetail)
	}, true
}

func (s *scanner) progress(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if run := s.active[id]; run != nil {
		return run.progress
	}
	return ""
}

// running lists the runs that are under way.
func (s *scanner) running() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.active))
}

// forget breaks off a run, if it is under way.
func (s *scanner) forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if run := s.active[id]; run != nil {
		run.cancel()
		delete(s.active, id)
	}
}

// shareProgress also writes a run's progress where other nodes read it. The run never waits for that.
func (c *Catalog) shareProgress(ctx context.Context, id string, note func(string)) (progress func(string), stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	news := make(chan struct{}, 1)
	var writing sync.WaitGroup
	writing.Go(func() {
		for {
			select {
			case <-news:
			case <-ctx.Done():
				return
			}
			// Words that are lost make no difference to the run. A statement that is cancelled costs a connection.
			_, _ = c.db.writer.ExecContext(context.WithoutCancel(ctx), `UPDATE runs SET progress = $1 WHERE id = $2 AND node = $3`, c.scans.progress(id), id, c.self())
			c.pause(ctx)
		}
	})
	return func(words string) { note(words); bell.Ring(news) }, func() { cancel(); writing.Wait() }
}
