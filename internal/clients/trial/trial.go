// Package trial finds out whether a client's server works under guard, before its entry is rewritten.
package trial

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"belljar/internal/clients"
	"belljar/internal/text"
	"belljar/internal/vet/mcpwire"
)

const (
	// limit allows for the download, the install and the vetting of a first use.
	limit = 10 * time.Minute
	// grace is how long guard has to end, once it is asked to.
	grace = 15 * time.Second
)

// ServerExited starts guard's message by which a crash is told from a refusal, which has the same exit code.
const ServerExited = "the server exited"

// The outcomes of a trial.
const (
	Ready   = "ready"
	Refused = "refused"
	Failed  = "failed"
)

// Run does what the client will: it starts the new command, shakes hands and lists the tools.
func Run(ctx context.Context, belljar string, tool clients.Tool, plan clients.Plan) (outcome, detail string) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var said lastWords
	child := exec.CommandContext(ctx, belljar, plan.Args...)
	child.Dir, child.Stderr, child.WaitDelay = plan.Dir, &said, grace
	child.Env = append(child.Environ(), plan.Env...)
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	stdin, errIn := child.StdinPipe()
	stdout, errOut := child.StdoutPipe()
	err := errors.Join(errIn, errOut)
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return Failed, fmt.Sprintf("Guard did not start: %v.", err)
	}

	client := mcpwire.Stdio(stdout, stdin, mcpwire.Options{})
	var listing mcpwire.Listing
	if _, err = client.Handshake(ctx, mcpwire.Legacy); err == nil {
		listing, err = client.List(ctx)
	}
	late := ctx.Err() != nil
	_, _ = client.Close(), stdin.Close()
	defer time.AfterFunc(grace, cancel).Stop()
	_ = child.Wait() // Its state tells.

	words := text.Cut(strings.TrimSpace(tool.Mask(said.String(), plan.Env...)), 4000)
	switch {
	case err == nil:
		return Ready, fmt.Sprintf("It works under guard, with %s.", text.Count(len(listing.Tools), "tool"))
	case late:
		return Failed, fmt.Sprintf("It did not answer in %.0f minutes.\n%s", limit.Minutes(), words)
	case child.ProcessState.ExitCode() == 1 && !strings.Contains(said.String(), "belljar: "+ServerExited):
		return Refused, words
	}
	return Failed, fmt.Sprintf("It did not work under guard: %s.\n%s", text.Cut(tool.Mask(err.Error(), plan.Env...), 300), words)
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
