package box

import (
	"errors"
	"io"
	"sync"
	"time"

	"belljar/internal/sandbox/idle"
)

// gatewayLimit is how long the gateway is taken to be at work on a packet when this process has
// other work too, and so cannot tell.
const gatewayLimit = 500 * time.Millisecond

// wire is the gateway's end of the NIC. It knows whether a packet is on its way.
type wire struct {
	io.ReadWriteCloser

	mu sync.Mutex
	// packets counts those sent either way, last is when the latest was, and held counts what
	// the gateway is in the middle of, where the scheduler would not show it.
	packets uint64
	last    time.Time
	held    int
	// handled is what packets was when the gateway was last known to have nothing to do.
	handled uint64
}

// moved counts a packet. The lock must be held.
func (w *wire) moved() { w.packets, w.last = w.packets+1, time.Now() }

// hold keeps the wire from being still until release, which counts as a packet.
func (w *wire) hold() (release func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held++
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.held--
		w.moved()
	}
}

func (w *wire) Write(packet []byte) (int, error) {
	defer w.hold()()
	return w.ReadWriteCloser.Write(packet)
}

// Close ends a gateway's reads and writes, but leaves the NIC open for the next, if it can.
func (w *wire) Close() error {
	if w.setDeadline(time.Now()) == nil {
		return nil
	}
	return w.ReadWriteCloser.Close()
}

func (w *wire) setDeadline(at time.Time) error {
	if nic, ok := w.ReadWriteCloser.(interface{ SetDeadline(time.Time) error }); ok {
		return nic.SetDeadline(at)
	}
	return errors.New("this sandbox's NIC cannot be handed on")
}

// plainRead is for a NIC whose queues cannot be looked into.
func (w *wire) plainRead(packet []byte) (int, error) {
	n, err := w.ReadWriteCloser.Read(packet)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.moved()
	return n, err
}

// still says whether no packet is in flight and the gateway has done with all that it was sent. A
// gateway that waits on real hosts must also have been silent for lull.
func (w *wire) still(lull time.Duration) (packets uint64, still bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.held > 0 || w.queued() || time.Since(w.last) < lull {
		return w.packets, false
	}
	if w.handled != w.packets && (idle.Now() || time.Since(w.last) > gatewayLimit) {
		w.handled = w.packets
	}
	return w.packets, w.handled == w.packets
}
