package guest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
)

// Linux's numbers, whatever the host is.
const (
	SIGKILL = 9
	SIGTERM = 15
)

// Process is a program that runs in the guest.
type Process struct {
	client *Client
	stream net.Conn
	pid    int
	done   chan struct{}
	exit   Exit
	err    error
}

// Start starts a command. Its output is written, with back-pressure, until it exits; children
// that it leaves behind go on running, unheard.
func (c *Client) Start(ctx context.Context, command Command, stdout, stderr io.Writer) (*Process, error) {
	stream, reply, err := c.open(ctx, Request{Exec: &command})
	if err != nil {
		return nil, err
	}
	p := &Process{client: c, stream: stream, pid: reply.PID, done: make(chan struct{})}
	go func() {
		p.err = p.receive(stdout, stderr)
		close(p.done)
		_ = stream.Close()
	}()
	return p, nil
}

// Run starts a command with no input and waits for it. If ctx ends first, the command is killed.
func (c *Client) Run(ctx context.Context, command Command, stdout, stderr io.Writer) (Exit, error) {
	p, err := c.Start(ctx, command, stdout, stderr)
	if err != nil {
		return Exit{}, err
	}
	_ = p.Stdin().Close() // If the stream is broken, Wait says so.
	exit, err := p.Wait(ctx)
	if ctx.Err() != nil {
		_ = p.Signal(context.WithoutCancel(ctx), SIGKILL)
	}
	return exit, err
}

func (p *Process) receive(stdout, stderr io.Writer) error {
	for {
		kind, payload, err := ReadFrame(p.stream)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrGone, err)
		}
		switch kind {
		case Stdout:
			_, err = stdout.Write(payload)
		case Stderr:
			_, err = stderr.Write(payload)
		default:
			if kind != Message || json.Unmarshal(payload, &p.exit) != nil {
				return ErrGone
			}
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// Done is closed once the process has ended and all of its output is written.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for Done.
func (p *Process) Wait(ctx context.Context) (Exit, error) {
	select {
	case <-p.done:
		return p.exit, p.err
	case <-ctx.Done():
		return Exit{}, context.Cause(ctx)
	}
}

// Signal signals the process's group.
func (p *Process) Signal(ctx context.Context, number int) error {
	_, err := p.client.ask(ctx, Request{Signal: &Signal{PID: p.pid, Number: number}})
	return err
}

// Resize changes the size of the process's terminal.
func (p *Process) Resize(ctx context.Context, size Size) error {
	_, err := p.client.ask(ctx, Request{Resize: &Resize{PID: p.pid, Size: size}})
	return err
}

// Stdin is the process's input. Close gives it end of file.
func (p *Process) Stdin() io.WriteCloser { return input{p.stream} }

type input struct{ stream io.Writer }

func (in input) Write(data []byte) (int, error) { return Frames(in.stream, Stdin).Write(data) }

func (in input) Close() error { return WriteFrame(in.stream, Stdin, nil) }
