package cli

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"belljar/internal/clients/trial"
)

const parallelTrials = 3

// tryAll starts each server under guard, and changes the outcome of those that do not work.
func tryAll(tools []*guardedTool) error {
	ctx, stop := interruptible()
	defer stop()
	progress := startProgress()
	defer progress.stop()
	// The entries of one target take turns, so that it is vetted once.
	byTarget := map[string][]*guardedTool{}
	for _, t := range tools {
		byTarget[t.Target] = append(byTarget[t.Target], t)
	}
	var group errgroup.Group
	var done atomic.Int64
	group.SetLimit(parallelTrials)
	for _, entries := range byTarget {
		group.Go(func() error {
			tried := map[string]*guardedTool{}
			for _, t := range entries {
				progress.set(fmt.Sprintf("%d of %d done · starting %s under guard", done.Load(), len(tools), t.Name))
				if key := fmt.Sprintf("%q %q %q", t.plan.Args, t.plan.Env, t.plan.Dir); tried[key] != nil {
					t.Outcome, t.Detail = tried[key].Outcome, tried[key].Detail
				} else if ctx.Err() == nil {
					t.Outcome, t.Detail = trial.Run(ctx, ownPath(), t.Tool, t.plan)
					tried[key] = t
				}
				done.Add(1)
			}
			return nil
		})
	}
	_ = group.Wait() // Each tool keeps its own outcome.
	return context.Cause(ctx)
}
