package gateway

import "sync/atomic"

// What a gateway buffers is the host's memory, outside the guest's quota. Each connection has a
// little for itself, and borrows the rest from one account. A loan is granted while the account
// stays under the ceiling for its purpose, so speed yields to evidence, and both to requests.
const (
	// A few fast connections must leave fair buffers for many others.
	forTopSpeed = 8 << 20
	forSpeed    = 16 << 20
	forBodies   = forSpeed + maxBody*5/4 // A slice grows by a quarter.
	forRequests = forBodies + 8<<20
)

// loan is one user's share of the account. It is not for concurrent use.
type loan struct {
	account *atomic.Int64
	size    int64
}

func (g *Gateway) loan() loan { return loan{account: &g.lent} }

// raise makes the loan at least size, unless that would take the account past ceiling.
func (l *loan) raise(size int, ceiling int64) bool {
	for more := int64(size) - l.size; more > 0; {
		lent := l.account.Load()
		if lent+more > ceiling {
			return false
		}
		if l.account.CompareAndSwap(lent, lent+more) {
			l.size += more
			break
		}
	}
	return true
}

func (l *loan) repay() {
	l.account.Add(-l.size)
	l.size = 0
}

// Borrow allows a buffer that only makes a connection faster, or returns nil if memory is short.
func (a *Attempt) Borrow(size int) (repay func()) {
	if l := a.c.loan(); l.raise(size, forTopSpeed) {
		return l.repay
	}
	return nil
}
