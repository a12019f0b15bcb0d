package relay

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"belljar/internal/bell"
)

// listTime bounds how long a call waits for a list that was asked for before it.
const listTime = 10 * time.Second

// admit notes a request of the client's, or says why it cannot go on.
func (r *Relay) admit(q *request) (refusal string) {
	key := idKey(q.id)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.ended != "":
		return r.ended
	case r.pending[key] != nil:
		return "belljar guard: a request with this id is still pending."
	case len(r.pending) >= maxPending:
		return fmt.Sprintf("belljar guard: %d requests are pending already. Wait for their answers.", maxPending)
	}
	r.pending[key] = q
	r.waiting[q.method]++
	return ""
}

// take returns the request that an id answers, and only once. Clients differ
// on whether "1" answers 1, so we let it, and put the id right.
func (r *Relay) take(id []byte) *request {
	key := idKey(id)
	if key == "" {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending[key] == nil {
		var quoted bool
		if key, quoted = strings.CutPrefix(key, `"`); !quoted {
			key = `"` + key
		}
	}
	return r.remove(key)
}

// forget takes the request with just this id.
func (r *Relay) forget(id []byte) *request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.remove(idKey(id))
}

// endSubscription forgets the one kind of the client's requests that a server may cancel.
func (r *Relay) endSubscription(id []byte) {
	r.mu.Lock()
	q := r.pending[idKey(id)]
	ended := q != nil && q.method == listen
	if ended {
		r.remove(idKey(id))
	}
	r.mu.Unlock()
	if ended {
		r.settle(q)
	}
}

// remove needs r.mu.
func (r *Relay) remove(key string) *request {
	q := r.pending[key]
	delete(r.pending, key)
	return q
}

// settle ends a request that was taken, once its answer is written or queued.
func (r *Relay) settle(q *request) {
	r.mu.Lock()
	if r.waiting[q.method]--; r.waiting[q.method] == 0 {
		delete(r.waiting, q.method)
	}
	r.mu.Unlock()
	bell.Ring(r.settled)
	bell.Ring(r.listed)
}

func (r *Relay) takeAll() (all []*request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range r.pending {
		all = append(all, r.remove(key))
	}
	return all
}

// owed counts the requests that must be answered. A subscription lasts for as long as it is let.
func (r *Relay) owed() (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for method, count := range r.waiting {
		if method != listen {
			n += count
		}
	}
	return n
}

func (r *Relay) count(method string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.waiting[method]
}

// awaitList keeps a call from overtaking the list that would show its tool to
// have changed. It gives way when the server waits for the client, whom we are not reading.
func (r *Relay) awaitList(method string) {
	var limit <-chan time.Time
	for {
		r.mu.Lock()
		wait := r.waiting[method] > 0 && len(r.asked) == 0 && !r.slowLists
		r.mu.Unlock()
		if !wait {
			return
		}
		if limit == nil {
			limit = time.After(listTime)
		}
		select {
		case <-r.listed:
		case <-r.done:
			return
		case <-limit:
			r.mu.Lock()
			r.slowLists = true
			r.mu.Unlock()
		}
	}
}

const noClient = "belljar guard: the client has closed its input, and cannot answer."

// ask notes a request of the server's, or says why it cannot go on.
func (r *Relay) ask(id []byte) (refusal string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.clientGone:
		return noClient
	case len(r.asked) >= maxQueued:
		return "belljar guard: too many requests wait for the client."
	}
	r.asked[idKey(id)] = bytes.Clone(id)
	bell.Ring(r.listed)
	return ""
}

// unask reports whether the server was waiting for an answer with this id.
func (r *Relay) unask(id []byte) bool {
	key := idKey(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	_, ok := r.asked[key]
	delete(r.asked, key)
	return ok
}

func (r *Relay) clientLeft() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clientGone = true
	for _, id := range r.asked {
		offer(r.toServer, failure(id, internalError, noClient))
	}
	clear(r.asked)
}
