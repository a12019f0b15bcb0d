package observe

import (
	"slices"
	"time"

	"belljar/internal/gateway"
	"belljar/internal/vet/evidence"
)

// A lookup, the connection that follows, its greeting and its first request are one deed, and belong
// to the step that began it, even if that step ran out of time. Once the guest has come to rest, or
// the connection has been used, whatever is sent on it is the doing of a later step.
type approaches struct {
	begun map[approach]mark
	// rests are the moments, in order, at which the guest was known to have nothing in hand.
	rests []time.Time
}

// approach is a host that has been looked up, or else a connection that has not been used yet.
type approach struct {
	host string
	conn uint64
}

func (r *recorder) rested() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rests = append(r.rests, time.Now())
}

// stepOf returns the step to which a record belongs. The lock must be held.
func (r *recorder) stepOf(record gateway.Record) *evidence.Step {
	step := r.stepAt(record.At)
	lookup, conn := approach{host: record.Host}, approach{conn: record.Conn}
	var follows, begins approach
	switch record.Kind {
	case gateway.DNS:
		begins = lookup
	case gateway.TCP:
		follows, begins = lookup, conn
	case gateway.TLS:
		follows, begins = conn, conn
	case gateway.HTTP, gateway.Stream:
		follows = conn
	default:
		return step
	}
	if earlier, ok := r.begun[follows]; ok {
		delete(r.begun, follows)
		if i, _ := slices.BinarySearchFunc(r.rests, earlier.at, time.Time.Compare); i == len(r.rests) || r.rests[i].After(record.At) {
			step = earlier.step
		}
	}
	if begins != (approach{}) && len(r.begun) < maxContacts {
		r.begun[begins] = mark{record.At, step}
	}
	return step
}
