package mcpwire

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"
)

const (
	maxRedirects = 5
	offerTime    = 5 * time.Second // for a message that nobody waits for
	offerWorkers = 4
)

// HTTP returns a client for a server that listens on port. It speaks streamable
// HTTP or the older HTTP+SSE, at whichever of hintedPaths and the usual paths
// answers the handshake. Every connection comes from dial and is addressed to
// localhost, whatever URL or redirect the server names.
//
// A request that cannot reach the server fails with ErrClosed, but may be tried again.
func HTTP(dial func(context.Context) (net.Conn, error), port int, hintedPaths []string, o Options) *Client {
	c := newConn(o)
	t := &web{conn: c, host: "localhost:" + strconv.Itoa(port), offers: make(chan outgoing, maxQueued)}
	t.candidates = t.endpoints(hintedPaths)
	t.client = &http.Client{
		Transport: &http.Transport{
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				conn, err := dial(ctx)
				if err != nil {
					return nil, err
				}
				return abortable{conn}, nil
			},
			// On a reused connection, an idle time-out would look like a crash.
			DisableKeepAlives:      true,
			DisableCompression:     true,
			MaxResponseHeaderBytes: 64 << 10,
		},
		CheckRedirect: func(req *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return http.ErrUseLastResponse
			}
			req.URL, req.Host = t.local(req.URL), t.host
			maps.Copy(req.Header, via[0].Header)
			return nil
		},
	}
	return t.start()
}

func (t *web) start() *Client {
	t.conn.transport = t
	for range offerWorkers {
		t.workers.Go(t.sendOffers)
	}
	client := newClient(t.conn)
	client.web = t
	return client
}

// abortable makes Close interrupt a Read, which a multiplexed stream's Close need not do.
type abortable struct{ net.Conn }

func (c abortable) Close() error {
	_ = c.SetDeadline(time.Unix(1, 0)) // best effort
	return c.Conn.Close()
}

// web is the transport for both kinds of HTTP.
type web struct {
	conn       *conn
	client     *http.Client
	host       string
	origin     *origin // nil unless the server is remote
	candidates []*url.URL
	offers     chan outgoing
	workers    sync.WaitGroup

	mu    sync.Mutex
	route route
}

// route is where and how messages are posted.
type route struct {
	url     *url.URL
	settled bool // false while url is only being tried
	oldSSE  bool // replies come on a stream of their own
	session string
	version string
}

func (t *web) currentRoute() route {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.route
}

func (t *web) updateRoute(change func(*route)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.route)
}

// local keeps only the path and query of a URL that the server named.
func (t *web) local(u *url.URL) *url.URL {
	return &url.URL{Scheme: "http", Host: t.host, Path: u.Path, RawPath: u.RawPath, RawQuery: u.RawQuery}
}

func (t *web) send(ctx context.Context, out outgoing) error {
	if out.method == initialized {
		t.updateRoute(func(r *route) { r.version = out.revision.version })
		t.listen(ctx)
	}
	post := t.post
	if !t.currentRoute().settled {
		post = t.find
	}
	reply, err := post(ctx, out)
	if err != nil {
		return gone(err)
	}
	if reply != nil {
		reply.id = value(strconv.FormatInt(out.id, 10))
		t.conn.deliver(*reply)
	}
	return nil
}

func (t *web) offer(out outgoing) {
	// A modern request is cancelled by closing its response, which has happened.
	if out.revision.era == Modern && out.id == 0 {
		return
	}
	select {
	case t.offers <- out:
	default:
	}
}

func (t *web) sendOffers() {
	for {
		select {
		case out := <-t.offers:
			ctx, cancel := context.WithTimeout(t.conn.life, offerTime)
			if resp, err := t.do(ctx, out); err == nil {
				_ = resp.Body.Close()
			}
			cancel()
		case <-t.conn.life.Done():
			return
		}
	}
}

// spawn runs f in a goroutine that wait waits for. After the end it reports false instead.
func (t *web) spawn(f func()) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conn.life.Err() != nil {
		return false
	}
	t.workers.Go(f)
	return true
}

func (t *web) wait() {
	t.updateRoute(func(*route) {}) // lets a spawn that is under way finish
	t.workers.Wait()
	t.client.CloseIdleConnections() // also cancels dials
}

// do posts a message.
func (t *web) do(ctx context.Context, out outgoing) (*http.Response, error) {
	r := t.currentRoute()
	if r.url == nil {
		return nil, errors.New("no endpoint has been found")
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url.String(), bytes.NewReader(out.body))
	if err != nil {
		return nil, err
	}
	req.Header = r.header("application/json, text/event-stream")
	req.Header.Set("Content-Type", "application/json")
	if out.revision.era == Modern {
		maps.Copy(req.Header, out.header)
		req.Header.Set("Mcp-Protocol-Version", out.revision.version)
		req.Header.Set("Mcp-Method", out.method)
	}
	return t.exchange(req)
}

// get opens an event stream.
func (t *web) get(ctx context.Context, r route, lastEventID string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header = r.header("text/event-stream")
	if lastEventID != "" {
		req.Header.Set("Last-Event-Id", lastEventID)
	}
	resp, err := t.exchange(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK || !isEventStream(resp) {
		_ = resp.Body.Close()
		return nil, errors.New("the server offers no event stream")
	}
	return resp, nil
}

func (r route) header(accept string) http.Header {
	h := http.Header{"Accept": {accept}}
	if r.session != "" {
		h.Set("Mcp-Session-Id", r.session)
	}
	if r.version != "" {
		h.Set("Mcp-Protocol-Version", r.version)
	}
	return h
}

// Address is the URL at which the handshake was answered, or "" over stdio.
func (c *Client) Address() string {
	if c.web == nil {
		return ""
	}
	route := c.web.currentRoute()
	if route.oldSSE || route.url == nil { // What it posts to belongs to one session.
		return "http://" + c.web.host + "/sse"
	}
	return "http://" + c.web.host + route.url.EscapedPath()
}
