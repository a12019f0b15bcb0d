// Package kernel runs code in interpreters that keep their variables between cells.
//
// An interpreter is a job of the guest's agent: a supervisor that queues cells on a unix socket, and
// the worker that runs them. All state is in the guest, so it goes wherever the guest goes.
package kernel

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"io/fs"
	"net"
	"path"
	"slices"
	"strconv"
	"sync"
	"time"

	"belljar/internal/api"
	"belljar/internal/guest"
	"belljar/internal/text"
)

//go:embed belljar_kernel/*.py belljar_kernel/worker.js belljar_kernel/worker.sh
var scripts embed.FS

const (
	scriptDir = "belljar_kernel"
	// startTime is generous, for a loaded machine.
	startTime = time.Minute
)

// Guest is a sandbox that is awake.
type Guest struct {
	Client *guest.Client
	Env    []string
	Dir    string
}

// Host starts the interpreters of any number of guests. Its zero value is ready.
type Host struct {
	mu sync.Mutex
	// changing has a channel for each guest in which an interpreter starts or stops just now.
	changing map[*guest.Client]chan struct{}
}

// lock waits for the turn to start or stop a guest's interpreters.
func (h *Host) lock(ctx context.Context, g Guest) (unlock func(), _ error) {
	for {
		h.mu.Lock()
		busy := h.changing[g.Client]
		if busy == nil {
			break
		}
		h.mu.Unlock()
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	defer h.mu.Unlock()
	if h.changing == nil {
		h.changing = map[*guest.Client]chan struct{}{}
	}
	done := make(chan struct{})
	h.changing[g.Client] = done
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.changing, g.Client)
		close(done)
	}, nil
}

// Start starts an interpreter that has a new name.
func (h *Host) Start(ctx context.Context, g Guest, spec api.Interpreter) (none api.InterpreterStatus, _ error) {
	spec, err := complete(g, spec)
	if err != nil {
		return none, err
	}
	unlock, err := h.lock(ctx, g)
	if err != nil {
		return none, err
	}
	defer unlock()
	if _, err := load(ctx, g, spec.Name); err == nil {
		return none, api.Errorf(api.Conflict, "the sandbox has an interpreter named %s already. Stop it, or choose another name", spec.Name)
	}
	return api.InterpreterStatus{Interpreter: spec, Running: true}, create(ctx, g, spec)
}

// Restart ends an interpreter, with all that it started, and starts it again without its variables.
func (h *Host) Restart(ctx context.Context, g Guest, name string) (none api.InterpreterStatus, _ error) {
	unlock, err := h.lock(ctx, g)
	if err != nil {
		return none, err
	}
	defer unlock()
	spec, err := load(ctx, g, name)
	if err != nil {
		return none, err
	}
	return api.InterpreterStatus{Interpreter: spec, Running: true}, launch(ctx, g, spec, false)
}

// Stop ends an interpreter, with all that it started, and forgets it.
func (h *Host) Stop(ctx context.Context, g Guest, name string) error {
	unlock, err := h.lock(ctx, g)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := load(ctx, g, name); api.CodeOf(err) == api.NotFound {
		return err
	}
	return forget(ctx, g, name)
}

// List describes a guest's interpreters, by name.
func List(ctx context.Context, g Guest) ([]api.InterpreterStatus, error) {
	names, err := g.Client.Names(ctx, home, mostInterpreters)
	if err != nil {
		return nil, err
	}
	jobs, err := g.Client.Jobs(ctx)
	if err != nil {
		return nil, err
	}
	list := []api.InterpreterStatus{}
	for _, name := range names {
		if spec, err := load(ctx, g, name); err == nil {
			running := slices.ContainsFunc(jobs, func(j guest.Job) bool { return j.ID == jobName(name) && j.Exit == nil })
			list = append(list, api.InterpreterStatus{Interpreter: spec, Running: running})
		}
	}
	return list, context.Cause(ctx)
}

// connect reaches an interpreter. If none answers, it starts the one that is written down, or else wanted.
func (h *Host) connect(ctx context.Context, g Guest, wanted api.Interpreter) (net.Conn, error) {
	socket := path.Join(folder(wanted.Name), "socket")
	if conn, err := g.Client.DialSocket(ctx, socket); !refused(err) {
		return conn, err
	}
	unlock, err := h.lock(ctx, g)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if conn, err := g.Client.DialSocket(ctx, socket); !refused(err) {
		return conn, err
	}
	spec, err := load(ctx, g, wanted.Name)
	if api.CodeOf(err) == api.NotFound {
		err = create(ctx, g, wanted)
	} else if err == nil {
		err = launch(ctx, g, spec, true)
	}
	if err != nil {
		return nil, err
	}
	return g.Client.DialSocket(ctx, socket)
}

func refused(err error) bool {
	_, is := errors.AsType[*guest.Refusal](err)
	return is
}

func jobName(name string) string { return "interpreter." + name }

func kill(ctx context.Context, g Guest, name string) error {
	if _, err := g.Client.Job(ctx, guest.JobRequest{ID: jobName(name), Remove: true}); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func forget(ctx context.Context, g Guest, name string) error {
	if err := kill(ctx, g, name); err != nil {
		return err
	}
	return g.Client.Write(ctx, []guest.File{{Path: folder(name), Remove: true}})
}

// create launches a new interpreter, and leaves nothing of one that fails.
func create(ctx context.Context, g Guest, spec api.Interpreter) error {
	names, err := g.Client.Names(ctx, home, mostInterpreters)
	if err != nil {
		return err
	}
	if len(names) >= mostInterpreters {
		return api.Errorf(api.QuotaExceeded, "the sandbox has %d interpreters already. Stop one", mostInterpreters)
	}
	if err = launch(ctx, g, spec, false); err != nil {
		_ = forget(context.WithoutCancel(ctx), g, spec.Name) // The first error says more.
	}
	return err
}

// launch starts an interpreter in place of any of its name. lost has its first cell say that it restarted.
func launch(ctx context.Context, g Guest, spec api.Interpreter, lost bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTime, api.Errorf(api.TimedOut, "the interpreter did not start within a minute. See whether the sandbox is overloaded"))
	defer cancel()
	if err := kill(ctx, g, spec.Name); err != nil {
		return err
	}
	if err := g.Client.Write(ctx, filesOf(g, spec)); err != nil {
		return err
	}
	program, python := cmp.Or(spec.Program, programOf(spec.Language)), "python3"
	if spec.Language == "python" {
		python = program
	}
	if path.Base(python) != python {
		python = within(spec.Dir, python)
	}
	supervisor := path.Join(folder(spec.Name), scriptDir, "start.py")
	job, err := g.Client.Launch(ctx, guest.Launch{Name: jobName(spec.Name), Set: variables(spec.Env), Command: guest.Command{
		Argv: []string{python, "-I", "-S", supervisor, spec.Language, program, spec.Dir, strconv.FormatBool(lost)}, Env: g.Env, Dir: "/",
	}})
	if refusal, ok := errors.AsType[*guest.Refusal](err); ok && refusal.Code == 127 {
		return api.Errorf(api.ProgramMissing, "%.200q is not installed in this sandbox, and interpreters need Python 3.8 or later. Use an image that has it", python)
	} else if err != nil {
		return err
	}
	defer job.Close()
	return awaitReady(ctx, job)
}

// awaitReady waits for the line that a supervisor prints once it listens.
func awaitReady(ctx context.Context, job *guest.Attachment) error {
	said := guest.Capture{Limit: 600, Tail: true}
	for {
		piece, err := job.Next()
		switch {
		case err != nil:
			return cmp.Or(context.Cause(ctx), err)
		case piece.Kind == guest.Stdout && bytes.HasSuffix(piece.Data, []byte("ready\n")):
			return nil
		case piece.Kind == guest.Message:
			code := api.Invalid
			if piece.Exit != nil && piece.Exit.Code == 127 {
				code = api.ProgramMissing
			}
			return api.Errorf(code, "the interpreter did not start: %s", cmp.Or(text.Line(said.String()), "its program ended without a word. Name another"))
		}
		_, _ = said.Write(piece.Data)
	}
}
