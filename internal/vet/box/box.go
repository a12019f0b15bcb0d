// Package box starts a sandbox behind a sealed gateway.
package box

import (
	"context"
	"net/http"
	"sync"
	"time"

	"belljar/internal/gateway"
	"belljar/internal/guest"
	"belljar/internal/sandbox"
)

// Box is a sandbox with its agent and its gateway.
type Box struct {
	sandbox.Instance
	Guest *guest.Client
	wire  *wire
	// lull is how long the wire must be silent to count as still.
	lull time.Duration

	// mu guards closeGateway, which is nil once the box is closed.
	mu           sync.Mutex
	closeGateway func()
	close        func() error
}

// Start boots a box. It is closed when ctx ends, at the latest.
func Start(ctx context.Context, runtime sandbox.Runtime, spec sandbox.Spec, sealed gateway.Sealed) (*Box, error) {
	spec.Network = true
	instance, err := runtime.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	b := &Box{Instance: instance, wire: &wire{ReadWriteCloser: instance.NIC()}}
	if notFound := sealed.NotFound; notFound != nil {
		sealed.NotFound = func(host string, request *http.Request) bool {
			defer b.wire.hold()() // It may have to ask another program.
			return notFound(host, request)
		}
	}
	var gate *gateway.Gateway
	if b.Guest, err = guest.NewClient(instance.Agent()); err == nil {
		gate, err = gateway.NewSealed(b.wire, sealed)
	}
	if err != nil {
		_ = instance.Destroy()
		return nil, err
	}
	b.closeGateway = gate.Close
	b.close = sync.OnceValue(func() error {
		err := instance.Destroy()
		_ = b.Guest.Close()
		b.mu.Lock()
		defer b.mu.Unlock()
		b.closeGateway()
		b.closeGateway = nil
		_ = b.wire.ReadWriteCloser.Close()
		return err
	})
	context.AfterFunc(ctx, func() { _ = b.close() })
	return b, nil
}

// Still returns the guest's status, and says whether only a timer or we can set anything going. Work
// passes between guest and gateway, so the wire is looked at before the guest and after.
func (b *Box) Still(ctx context.Context) (status sandbox.Status, still bool, err error) {
	before, stillBefore := b.wire.still(b.lull)
	status, err = b.Status(ctx)
	after, stillAfter := b.wire.still(b.lull)
	return status, stillBefore && stillAfter && before == after && !status.Busy && !status.Stirring, err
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
