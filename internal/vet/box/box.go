// Package box starts a sandbox behind a sealed gateway.
package box

import (
	"context"
	"sync"

	"belljar/internal/gateway"
	"belljar/internal/guest"
	"belljar/internal/sandbox"
)

// Box is a sandbox with its agent and its gateway.
type Box struct {
	sandbox.Instance
	Guest   *guest.Client
	Gateway *gateway.Gateway
	close   func() error
}

// Start boots a box. It is closed when ctx ends, at the latest.
func Start(ctx context.Context, runtime sandbox.Runtime, spec sandbox.Spec, sealed gateway.Sealed) (*Box, error) {
	spec.Network = true
	instance, err := runtime.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	b := &Box{Instance: instance}
	if b.Guest, err = guest.NewClient(instance.Agent()); err == nil {
		b.Gateway, err = gateway.NewSealed(instance.NIC(), sealed)
	}
	if err != nil {
		_ = instance.Destroy()
		return nil, err
	}
	b.close = sync.OnceValue(func() error {
		err := instance.Destroy()
		_ = b.Guest.Close()
		b.Gateway.Close()
		return err
	})
	context.AfterFunc(ctx, func() { _ = b.close() })
	return b, nil
}

// Close destroys the sandbox, and returns once its last events and records have been delivered.
func (b *Box) Close() error { return b.close() }

// Output keeps the start and the end of what a program prints.
type Output struct {
	mu         sync.Mutex
	head, tail []byte
}

const keptOutput = 16 << 10

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := min(len(p), keptOutput-len(o.head))
	o.head, o.tail = append(o.head, p[:n]...), append(o.tail, p[n:]...)
	if len(o.tail) > 2*keptOutput {
		o.tail = append([]byte{'\n'}, o.tail[len(o.tail)-keptOutput:]...)
	}
	return len(p), nil
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.head) + string(o.tail)
}
