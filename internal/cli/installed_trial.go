package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"belljar/internal/clients"
	"belljar/internal/text"
	"belljar/internal/vet/mcpwire"
)

const (
	// trialLimit allows for the download, the install and the vetting of a first use.
	trialLimit = 10 * time.Minute
	// trialGrace is how long guard has to end, once it is asked to.
	trialGrace     = 15 * time.Second
	parallelTrials = 3
)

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
					t.Outcome, t.Detail = try(ctx, t.Tool, t.plan)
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

// try does what the client will: it starts the new command, shakes hands and lists the tools.
func try(ctx context.Context, tool clients.Tool, plan clients.Plan) (outcome, detail string) {
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	var said lastWords
	child := exec.CommandContext(ctx, ownPath(), plan.Args...)
	child.Dir, child.Stderr, child.WaitDelay = plan.Dir, &said, trialGrace
	child.Env = append(child.Environ(), plan.Env...)
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	stdin, errIn := child.StdinPipe()
	stdout, errOut := child.StdoutPipe()
	err := errors.Join(errIn, errOut)
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return outcomeFailed, fmt.Sprintf("Guard did not start: %v.", err)
	}

	client := mcpwire.Stdio(stdout, stdin, mcpwire.Options{})
	var listing mcpwire.Listing
	if _, err = client.Handshake(ctx, mcpwire.Legacy); err == nil {
		listing, err = client.List(ctx)
	}
	late := ctx.Err() != nil
	_, _ = client.Close(), stdin.Close()
	defer time.AfterFunc(trialGrace, cancel).Stop()
	_ = child.Wait() // Its state tells.

	words := text.Cut(strings.TrimSpace(tool.Mask(said.String(), plan.Env...)), 4000)
	switch {
	case err == nil:
		return outcomeReady, fmt.Sprintf("It works under guard, with %s.", text.Count(len(listing.Tools), "tool"))
	case late:
		return outcomeFailed, fmt.Sprintf("It did not answer in %.0f minutes.\n%s", trialLimit.Minutes(), words)
	case child.ProcessState.ExitCode() == 1 && !strings.Contains(said.String(), "belljar: "+serverExited):
		return outcomeRefused, words
	}
	return outcomeFailed, fmt.Sprintf("It did not work under guard: %s.\n%s", text.Cut(tool.Mask(err.Error(), plan.Env...), 300), words)
}

// lastWords keeps the end of a stream, where the cause of a failure is.
type lastWords struct {
	data []byte
	cut  bool
}

func (w *lastWords) Write(p []byte) (int, error) {
	const most = 3000
	if w.data = append(w.data, p...); len(w.data) > most {
		w.data, w.cut = w.data[len(w.data)-most:], true
	}
	return len(p), nil
}

// String leaves out a line that was cut, since a part of a secret would not be recognised.
func (w *lastWords) String() string {
	if !w.cut {
		return string(w.data)
	}
	_, whole, _ := strings.Cut(string(w.data), "\n")
	return whole
}
