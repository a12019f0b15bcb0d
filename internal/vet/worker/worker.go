// Package worker unpacks and reads hostile files in a child process, which has a cap on its memory,
// a time limit for each job, and none of our keys or variables.
//
// The worker also owns the run's folder, and removes it if we are killed.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"belljar/internal/scratch"
	"belljar/internal/text"
	"belljar/internal/vet/box"
)

const (
	roleName   = "belljar-worker"
	jobTimeout = 5 * time.Minute
)

type request struct {
	ID    int
	Job   string
	Input json.RawMessage
}

type reply struct {
	ID     int
	Output json.RawMessage
	Error  string
}

// Worker is safe for concurrent use.
type Worker struct {
	dir    *scratch.Dir
	cmd    *exec.Cmd
	stderr box.Output
	gone   chan struct{}

	writing sync.Mutex
	stdin   io.Writer

	mu      sync.Mutex
	pending []chan reply
}

// Start makes a folder for the run in parent, and a worker for it.
func Start(parent string) (*Worker, error) {
	dir, err := scratch.New(parent)
	if err != nil {
		return nil, err
	}
	w := &Worker{dir: dir, gone: make(chan struct{})}
	w.cmd = command(dir)
	w.cmd.Stderr = &w.stderr
	var stdout io.Reader
	if w.stdin, err = w.cmd.StdinPipe(); err == nil {
		stdout, err = w.cmd.StdoutPipe()
	}
	if err == nil {
		err = w.cmd.Start()
	}
	if err != nil {
		_ = dir.Remove()
		return nil, fmt.Errorf("cannot start the process that unpacks targets: %w", err)
	}
	go w.receive(stdout)
	return w, nil
}

// Dir is the run's folder.
func (w *Worker) Dir() string { return w.dir.Path }

// Close ends the worker, and removes the run's folder.
func (w *Worker) Close() error {
	_ = w.cmd.Process.Kill()
	<-w.gone
	return w.dir.RemoveLarge()
}

func (w *Worker) receive(stdout io.Reader) {
	defer close(w.gone)
	for decoder := json.NewDecoder(stdout); ; {
		var r reply
		if decoder.Decode(&r) != nil {
			_ = w.cmd.Process.Kill()
			_ = w.cmd.Wait() // Its last words are in stderr.
			return
		}
		w.mu.Lock()
		if r.ID >= 0 && r.ID < len(w.pending) && len(w.pending[r.ID]) == 0 {
			w.pending[r.ID] <- r
		}
		w.mu.Unlock()
	}
}

// job is something that the worker can do.
type job[In, Out any] struct {
	name string
	do   func(In) (Out, error)
}

// Do runs the job in the worker.
func (j job[In, Out]) Do(ctx context.Context, w *Worker, in In) (out Out, err error) {
	input, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	answer := make(chan reply, 1)
	w.mu.Lock()
	w.pending = append(w.pending, answer)
	line, _ := json.Marshal(request{len(w.pending) - 1, j.name, input})
	w.mu.Unlock()
	w.writing.Lock()
	_, _ = w.stdin.Write(line) // If the worker is gone, that is reported below.
	w.writing.Unlock()
	select {
	case r := <-answer:
		if r.Error != "" {
			// Our folder's name means nothing to the user, and is gone by the time they read this.
			return out, errors.New(strings.ReplaceAll(r.Error, w.Dir()+string(os.PathSeparator), ""))
		}
		return out, json.Unmarshal(r.Output, &out)
	case <-w.gone:
		last, _, _ := strings.Cut(w.stderr.String(), "\n")
		return out, fmt.Errorf("reading it took more than belljar allows, or failed (%s); treat the target as unsafe", text.Cut(last, 200))
	case <-time.After(jobTimeout):
		return out, fmt.Errorf("reading it took more than %s; treat the target as unsafe", jobTimeout)
	case <-ctx.Done():
		return out, context.Cause(ctx)
	}
}
