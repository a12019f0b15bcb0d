package box

import (
	"net"
	"time"

	"belljar/internal/egress"
)

// liveLull is how long a real host is given to answer, before the wire counts as still.
const liveLull = 300 * time.Millisecond

// Unseal puts a gate to the real network in the sealed gateway's place. The guest's connections, and
// the addresses that it has looked up, end with the old gateway. Closing the box closes the gate.
func (b *Box) Unseal(policy egress.Policy, config egress.Config) (*egress.Gate, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closeGateway == nil {
		return nil, net.ErrClosed
	}
	b.closeGateway()
	b.closeGateway = func() {}
	if err := b.wire.setDeadline(time.Time{}); err != nil {
		return nil, err
	}
	gate, err := egress.Serve(b.wire, policy, config)
	if err != nil {
		return nil, err
	}
	b.closeGateway, b.lull = gate.Close, liveLull
	return gate, nil
}
