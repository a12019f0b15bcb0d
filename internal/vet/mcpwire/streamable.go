package mcpwire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"belljar/internal/retry"
)

const (
	maxErrorBody = 1 << 20
	listenTime   = time.Second // some servers send no headers until their first event
	// The pause before a stream is resumed doubles while nothing new comes.
	resumePause, slowestResume = 50 * time.Millisecond, time.Second
)

// errReplied ends the reading of a response.
var errReplied = errors.New("replied")

// post sends a message and returns the reply to it, or nil if that is to come
// by another stream. An HTTP error is returned as a reply that is a failure.
func (t *web) post(ctx context.Context, out outgoing) (*message, error) {
	resp, err := t.do(ctx, out)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	ok := resp.StatusCode/100 == 2
	if session := resp.Header.Get("Mcp-Session-Id"); ok && session != "" && out.method == "initialize" {
		t.updateRoute(func(r *route) { r.session = session })
	}
	r := t.currentRoute()
	if out.id == 0 || ok && (r.oldSSE || r.settled && resp.StatusCode == http.StatusAccepted) {
		return nil, nil
	}

	var reply *message
	receive := func(m message) error {
		if m.repliesTo(out.id) || m.isReply() && (!ok || m.truncated || !m.id.present()) {
			reply = &m
			return errReplied
		}
		if m.noise { // a web page is not the server's stdout
			return t.conn.waste(len(m.raw))
		}
		return t.conn.receive(m)
	}
	if ok && isEventStream(resp) {
		err = t.follow(ctx, resp.Body, out.revision.era, receive)
		if reply != nil {
			return reply, nil
		}
		return nil, err
	}

	limit := maxMessage
	if !ok || !r.settled && !strings.Contains(resp.Header.Get("Content-Type"), "json") {
		limit = maxErrorBody
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	err = t.conn.receiveFrame(body[:min(len(body), limit)], len(body) > limit, receive)
	switch {
	case resp.StatusCode == http.StatusNotFound && r.settled && (r.session != "" || r.oldSSE) &&
		(reply == nil || !reply.repliesTo(out.id)):
		return nil, errors.New("the server has forgotten the session")
	case reply != nil:
		return reply, nil
	case err != nil:
		return nil, err
	}
	failure := localFailure(strings.TrimSpace(fmt.Sprintf("HTTP %d %s", resp.StatusCode, excerpt(body))))
	failure.status = resp.StatusCode
	return &failure, nil
}

// follow reads a response's events until receive fails. A legacy server's stream may end or
// break early, and the client then comes back for the rest, after the pause that the server named.
func (t *web) follow(ctx context.Context, body io.Reader, era Era, receive func(message) error) error {
	events := t.events(body)
	err := t.readEvents(events, receive)
	for least := time.Duration(0); retry.Broken(err) && events.lastID != "" && era == Legacy; {
		select {
		case <-time.After(max(events.retry, least)):
		case <-ctx.Done():
		}
		from := events.lastID
		resp, getErr := t.get(ctx, t.currentRoute(), from)
		if getErr != nil {
			return getErr
		}
		err = t.readEvents(events.from(resp.Body, maxMessage, t.conn.waste), receive)
		_ = resp.Body.Close()
		if least = min(max(2*least, resumePause), slowestResume); events.lastID != from {
			least = resumePause
		}
	}
	return err
}

func (t *web) events(body io.Reader) *eventReader {
	return new(eventReader).from(body, maxMessage, t.conn.waste)
}

// readEvents always ends in an error, io.EOF at best.
func (t *web) readEvents(events *eventReader, receive func(message) error) error {
	for {
		e, err := events.next()
		if err != nil {
			return err
		}
		if e.name == "endpoint" && !t.currentRoute().settled {
			return errors.New("the server speaks HTTP+SSE here")
		}
		if e.name == "" || e.name == "message" {
			err = t.conn.receiveFrame(e.data, e.truncated, receive)
		} else { // Clients pass over any other event, so a reply in one would be for our eyes only.
			err = t.conn.waste(len(e.data))
		}
		if err != nil {
			return err
		}
	}
}

// listen opens the stream on which a legacy server sends requests of its own,
// such as roots/list. They are lost if it is not open yet; many servers have none.
func (t *web) listen(ctx context.Context) {
	r := t.currentRoute()
	if r.oldSSE {
		return
	}
	opened := make(chan struct{})
	started := t.spawn(func() {
		resp, err := t.get(t.conn.life, r, "")
		close(opened)
		if err == nil {
			defer resp.Body.Close()
			_ = t.follow(t.conn.life, resp.Body, Legacy, t.conn.receive) // requests do not depend on it
		}
	})
	if started {
		select {
		case <-opened:
		case <-time.After(listenTime):
		case <-ctx.Done():
		}
	}
}

func isEventStream(resp *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/event-stream")
}
