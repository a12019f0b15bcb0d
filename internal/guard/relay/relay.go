// Package relay stands between an MCP client and a hostile server, both on
// stdio, and lets through only the definitions and features that its rules allow.
//
// One goroutine reads each side and writes straight to the other. What we say
// to a side ourselves goes through a queue, since it may not read while it writes.
// Relay.mu is never held during a write or a call to Config.
package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"belljar/internal/guard/pins"
)

// Rules say what a server may show and ask.
type Rules struct {
	Tools, Prompts               map[string]string // the pinned digest of each, by name
	Instructions                 string            // their pinned digest; "" if the server had none
	Sampling, Elicitation, Roots bool
}

// Config sets up a Relay. Each function may be nil, and may be called from several goroutines.
type Config struct {
	Rules Rules
	// Held is called once for each distinct definition that is held back. The client is told the advice.
	Held func(pins.Definition) (advice string)
	// Refused is called when the server asks for "sampling", "elicitation" or "roots", and may not.
	Refused func(feature string) (advice string)
	// Blocked returns sentences on what the network has refused since its last call.
	// They are added to the answer of a tool call that was pending then, if it failed.
	Blocked func() []string
	// Answered is called after the server's answer to a tool call was passed on. It must not block.
	Answered func()
	// Log takes lines that are safe for a terminal.
	Log func(string)
}

// ErrServerEnded says that the server's output ended while the client still had use for it.
var ErrServerEnded = errors.New("the server ended")

const (
	maxMessage = 64 << 20
	maxPending = 1 << 14 // requests of the client's
	maxQueued  = 1 << 10 // messages of our own to each side, and requests of the server's
	maxLogged  = 200     // lines a minute

	maxStall = 10 * time.Minute // of a write to the server

	// These bound the wait once the client's input has closed.
	maxSilence = 2 * time.Minute
	maxDrain   = time.Hour
	exitTime   = 2 * time.Second // for the last words, to or from either side
)

// Relay serves one session.
type Relay struct {
	config             Config
	limit              int // on a message's size
	rules              atomic.Pointer[Rules]
	client, server     outlet
	toClient, toServer chan queued
	settled            chan struct{} // tells drain that a request is pending no more
	progress           chan struct{} // tells drain that the server spoke
	listed             chan struct{} // tells awaitList to look again
	stop               context.CancelCauseFunc
	done               chan struct{}

	mu         sync.Mutex
	pending    map[string]*request // the client's requests, by idKey
	waiting    map[string]int      // how many of each method are not yet settled
	asked      map[string][]byte   // the ids of the server's requests, by idKey
	held       map[subject]string  // the advice for what was last seen unpinned
	advice     map[version]string  // what Config.Held said
	unsaid     string              // what Config.Blocked said during a call that is not over
	session    bool                // initialize was answered
	slowLists  bool                // a list took too long, so calls wait for none
	clientGone bool
	ended      string // why no request can be answered any more
	logged     int
	logSince   time.Time
}

// New returns a relay that is ready to run.
func New(config Config) *Relay {
	r := &Relay{
		config: config, limit: maxMessage,
		client: outlet{busy: make(chan struct{}, 1)}, server: outlet{busy: make(chan struct{}, 1)},
		toClient: make(chan queued, maxQueued), toServer: make(chan queued, maxQueued),
		settled: make(chan struct{}, 1), progress: make(chan struct{}, 1), listed: make(chan struct{}, 1), done: make(chan struct{}),
		pending: map[string]*request{}, waiting: map[string]int{}, asked: map[string][]byte{},
		held: map[subject]string{}, advice: map[version]string{},
	}
	r.rules.Store(config.Rules.clone())
	return r
}

// Run relays until the session is over, and closes serverIn. It returns nil if
// the client ended the session, and ErrServerEnded if the server did. It does
// not wait for a read or write that is stuck: the caller ends the server, and so those.
func (r *Relay) Run(ctx context.Context, clientIn io.Reader, clientOut io.Writer, serverIn io.WriteCloser, serverOut io.Reader) error {
	ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	r.client.to, r.server.to = clientOut, serverIn
	closeServer := sync.OnceFunc(func() {
		r.server.closed.Store(true)
		_ = serverIn.Close() // If that fails, the server has gone already.
	})
	go r.empty(r.toClient, r.tell)
	go r.empty(r.toServer, func(m []byte) { _ = r.server.write(m) }) // Its end shows in its output.

	go r.watch()

	clientEnd, serverEnd := make(chan error, 1), make(chan error, 1)
	go func() {
		clientEnd <- readLines(clientIn, r.limit, func(line []byte) { eachMessage(line, r.fromClient) }, r.clientTooLong)
	}()
	go func() {
		serverEnd <- readLines(serverOut, r.limit, func(line []byte) { eachMessage(line, r.fromServer) }, r.serverTooLong)
	}()

	var err error
	select {
	case <-ctx.Done():
		err = context.Cause(ctx)
	case err = <-serverEnd:
		err = serverEnded(err)
	case readErr := <-clientEnd:
		if err = r.drain(ctx, serverEnd, closeServer); readErr != nil {
			err = fmt.Errorf("cannot read from the client: %w", readErr)
		}
	}
	r.finish(err)
	close(r.done)
	r.client.closed.Store(true)
	closeServer()
	return err
}

// watch ends a session whose server has stopped reading, since behind a write that
// is stuck we would never see the client leave. A client that does not read excuses it.
func (r *Relay) watch() {
	tick := time.NewTicker(maxStall)
	defer tick.Stop()
	for before := uint64(0); ; {
		select {
		case <-tick.C:
		case <-r.done:
			return
		}
		now := r.server.turns.Load()
		if r.client.turns.Load()%2 == 1 {
			now = 0
		} else if now%2 == 1 && now == before {
			r.stop(fmt.Errorf("the server has not read its input for %v", maxStall))
		}
		before = now
	}
}

func serverEnded(cause error) error {
	if cause != nil {
		return fmt.Errorf("%w: %w", ErrServerEnded, cause)
	}
	return ErrServerEnded
}

// drain waits for the answers that a client is owed after its input has closed.
// Only then is the server's input closed, since many servers exit at once on that.
func (r *Relay) drain(ctx context.Context, serverEnd <-chan error, closeServer func()) error {
	r.clientLeft()
	silence, limit := time.NewTicker(maxSilence), time.After(maxDrain)
	defer silence.Stop()
	for r.owed() > 0 {
		select {
		case <-r.settled:
		case <-r.progress:
			silence.Reset(maxSilence)
		case <-silence.C:
			return fmt.Errorf("the server was silent for %v after the client's input closed", maxSilence)
		case <-limit:
			return fmt.Errorf("the server had not finished %v after the client's input closed", maxDrain)
		case <-ctx.Done():
			return context.Cause(ctx)
		case err := <-serverEnd:
			if r.owed() == 0 {
				return nil
			}
			return serverEnded(err)
		}
	}
	flush(r.toServer, time.After(exitTime))
	closeServer()
	select {
	case err := <-serverEnd:
		if err != nil {
			r.log("the server's output broke off", []byte(err.Error()))
		}
	case <-ctx.Done():
	case <-time.After(exitTime):
	}
	flush(r.toClient, orDone(ctx, maxSilence))
	return nil
}

// orDone is like time.After, but does not outlast ctx.
func orDone(ctx context.Context, d time.Duration) <-chan time.Time {
	timer := time.NewTimer(d)
	context.AfterFunc(ctx, func() { timer.Reset(0) })
	return timer.C
}

// finish answers all that is still pending with an error.
func (r *Relay) finish(cause error) {
	why := "belljar guard: the session is over."
	if cause != nil {
		why = fmt.Sprintf("belljar guard: no answer came: %v.", cause)
	}
	r.mu.Lock()
	r.ended = why
	r.mu.Unlock()
	limit := time.After(5 * exitTime)
	if errors.Is(cause, context.Canceled) {
		limit = time.After(exitTime)
	}
	for _, q := range r.takeAll() {
		select {
		case r.toClient <- queued{message: r.lastWord(q, why)}:
		case <-limit:
			return
		}
	}
	flush(r.toClient, limit)
}
