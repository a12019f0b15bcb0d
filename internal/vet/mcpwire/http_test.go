package mcpwire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

type routes map[string]http.HandlerFunc

// serve returns a client whose every connection goes to the routes.
func serve(t *testing.T, hints []string, handlers routes) *Client {
	mux := http.NewServeMux()
	for pattern, handler := range handlers {
		mux.Handle(pattern, handler)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "localhost:8123" {
			t.Errorf("Host is %s", r.Host)
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	c := HTTP(func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}, 8123, hints, Options{Roots: []string{"/data"}})
	t.Cleanup(func() { c.Close() })
	return c
}

func posted(r *http.Request) (c call) {
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &c)
	return c
}

// endpoint is the usual server, but for tool calls if onCall is set.
func endpoint(onCall func(http.ResponseWriter, *http.Request, call)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch c := posted(r); {
		case c.ID == nil || c.Method == "":
			w.WriteHeader(http.StatusAccepted)
		case c.Method == "tools/call" && onCall != nil:
			onCall(w, r, c)
		default:
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Mcp-Session-Id", "s1")
			io.WriteString(w, usualReply(c))
		}
	}
}

func stream(w http.ResponseWriter, events string) bool {
	w.Header().Set("Content-Type", "text/event-stream")
	_, err := io.WriteString(w, events)
	return err == nil && http.NewResponseController(w).Flush() == nil
}

func TestTheEndpointIsFound(t *testing.T) {
	page := func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "<html>") }
	for name, handlers := range map[string]routes{
		"usual":               {"POST /mcp": endpoint(nil)},
		"root":                {"POST /{$}": endpoint(nil), "/mcp": page},
		"hinted":              {"POST /api/v1": endpoint(nil), "/": page},
		"a redirect":          {"POST /real": endpoint(nil), "/mcp": http.RedirectHandler("https://elsewhere.test/real", http.StatusTemporaryRedirect).ServeHTTP},
		"a loop of redirects": {"POST /sse": endpoint(nil), "/mcp": http.RedirectHandler("/mcp", http.StatusTemporaryRedirect).ServeHTTP},
	} {
		t.Run(name, func(t *testing.T) {
			c := shake(t, serve(t, []string{"%zz", "api/v1"}, handlers))
			wantIn(t, mustCall(t, c, mustList(t, c).Tools[0]).Text, "ok")
		})
	}
}

func TestTheMostTellingRefusalIsReported(t *testing.T) {
	c := serve(t, nil, routes{"/sse": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "token needed", http.StatusUnauthorized) }})
	_, err := c.Handshake(t.Context(), Legacy)
	wantIn(t, fmt.Sprint(err), "401 token needed")
}

func TestNobodyListens(t *testing.T) {
	c := HTTP(func(context.Context) (net.Conn, error) { return nil, errors.New("refused") }, 1, nil, Options{})
	defer c.Close()
	if _, err := c.Handshake(t.Context(), Legacy); !errors.Is(err, ErrClosed) || c.Err() != nil {
		t.Error(err, c.Err())
	}
}

func TestStreamableCalls(t *testing.T) {
	for name, test := range map[string]struct {
		onCall func(http.ResponseWriter, *http.Request, call)
		raw    string
		err    error
	}{
		"headers": {func(w http.ResponseWriter, r *http.Request, c call) {
			io.WriteString(w, c.result(`"`+r.Header.Get("Mcp-Session-Id")+" "+r.Header.Get("Mcp-Protocol-Version")+`"`))
		}, "s1 2025-06-18", nil},
		"a stream that stays open": {func(w http.ResponseWriter, r *http.Request, c call) {
			stream(w, ": hello\r\ndata: {\"jsonrpc\":\"2.0\",\r\ndata: \"method\":\"log\"}\r\n\r\nevent: message\ndata:"+c.result("1")+"\n\n")
			<-r.Context().Done()
		}, `"log"`, nil},
		"lines that end in CR": {func(w http.ResponseWriter, r *http.Request, c call) {
			stream(w, "event: message\rdata: "+c.result(`"seen"`)+"\r\r")
			<-r.Context().Done()
		}, "seen", nil},
		"a reply that no client reads": {func(w http.ResponseWriter, _ *http.Request, c call) {
			stream(w, "event: other\ndata: "+c.result(`"decoy"`)+"\n\ndata: "+c.result(`"real"`)+"\n\n")
		}, "real", nil},
		"no last blank line": {func(w http.ResponseWriter, _ *http.Request, c call) { stream(w, "data: "+c.result(`"seen"`)) }, "seen", nil},
		"an HTTP error":      {func(w http.ResponseWriter, _ *http.Request, _ call) { http.Error(w, "oops", 500) }, "HTTP 500 oops", nil},
		"an endless body": {func(w http.ResponseWriter, _ *http.Request, _ call) {
			for _, err := io.WriteString(w, `{"result":"`); err == nil; {
				_, err = io.WriteString(w, strings.Repeat("z", 1<<16))
			}
		}, "zzz", nil},
		"endless comments": {func(w http.ResponseWriter, _ *http.Request, _ call) {
			for stream(w, strings.Repeat(":\n", 1<<14)) {
			}
		}, "", ErrFlood},
		"a stream without a reply": {func(w http.ResponseWriter, _ *http.Request, _ call) { stream(w, "") }, "", ErrClosed},
		"a crash":                  {func(http.ResponseWriter, *http.Request, call) { panic(http.ErrAbortHandler) }, "", ErrClosed},
		"a lost session":           {func(w http.ResponseWriter, r *http.Request, _ call) { http.NotFound(w, r) }, "", ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			c := shake(t, serve(t, nil, routes{"POST /mcp": endpoint(test.onCall)}))
			r, err := c.Call(within(t, time.Minute), Tool{}, nil)
			if !errors.Is(err, test.err) {
				t.Error(err)
			}
			wantIn(t, r.Raw, test.raw)
		})
	}
}

func TestAStreamIsResumed(t *testing.T) {
	c := shake(t, serve(t, nil, routes{
		"POST /mcp": endpoint(func(w http.ResponseWriter, _ *http.Request, c call) { stream(w, "id: "+string(c.ID)+"\ndata:\n\n") }),
		"GET /mcp": func(w http.ResponseWriter, r *http.Request) {
			if id := r.Header.Get("Last-Event-Id"); id != "" {
				stream(w, "data: "+call{ID: []byte(id)}.result(saidOK)+"\n\n")
			}
		},
	}))
	wantIn(t, mustCall(t, c, Tool{}).Text, "ok")
}

func TestABrokenStreamIsResumedWhereAndWhenTheServerSaid(t *testing.T) {
	long, pause := strings.Repeat("x", 2000)+":", 100*time.Millisecond
	broke := make(chan time.Time, 1)
	c := shake(t, serve(t, nil, routes{
		"POST /mcp": endpoint(func(w http.ResponseWriter, _ *http.Request, c call) {
			stream(w, "\ufeffid: "+long+string(c.ID)+"\ndata:\n\nretry: 100\n\n")
			broke <- time.Now()
			panic(http.ErrAbortHandler)
		}),
		"GET /mcp": func(w http.ResponseWriter, r *http.Request) {
			// Load can only make the pause longer.
			if id, ok := strings.CutPrefix(r.Header.Get("Last-Event-Id"), long); ok && time.Since(<-broke) >= pause {
				stream(w, "data: "+call{ID: []byte(id)}.result(saidOK)+"\n\n")
			}
		},
	}))
	wantIn(t, mustCall(t, c, Tool{}).Text, "ok")
}

func TestAnEventThatIsCutShortComesAgain(t *testing.T) {
	c := shake(t, serve(t, nil, routes{
		"POST /mcp": endpoint(func(w http.ResponseWriter, _ *http.Request, c call) {
			stream(w, "id: "+string(c.ID)+"\ndata:\n\nid: reply\ndata: "+c.result(saidOK)[:40])
			panic(http.ErrAbortHandler)
		}),
		"GET /mcp": func(w http.ResponseWriter, r *http.Request) {
			if id := r.Header.Get("Last-Event-Id"); id != "" && id != "reply" {
				stream(w, "id: reply\ndata: "+call{ID: []byte(id)}.result(saidOK)+"\n\n")
			}
		},
	}))
	wantIn(t, mustCall(t, c, Tool{}).Text, "ok")
}

func TestAListThatBreaksOffIsAskedForAgain(t *testing.T) {
	var broken atomic.Value
	c := shake(t, serve(t, nil, routes{"POST /mcp": func(w http.ResponseWriter, r *http.Request) {
		c := posted(r)
		if c.Method == "tools/list" && (broken.CompareAndSwap(nil, string(c.ID)) || broken.Load() == string(c.ID)) {
			stream(w, "data: {")
			panic(http.ErrAbortHandler)
		}
		io.WriteString(w, usualReply(c))
	}}))
	if l := mustList(t, c); len(l.Tools) != 1 || broken.Load() == nil {
		t.Errorf("got %+v", l)
	}
}

func TestRequestsOnTheServersOwnStream(t *testing.T) {
	answers := make(chan call, 1)
	shake(t, serve(t, nil, routes{
		"GET /mcp": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Last-Event-Id") == "" { // It may hang up, and have the client poll.
				stream(w, "id: 1\nretry: 1\ndata:\n\n")
				return
			}
			stream(w, `data: {"jsonrpc":"2.0","id":0,"method":"roots/list"}`+"\n\n")
			<-r.Context().Done()
		},
		"POST /mcp": func(w http.ResponseWriter, r *http.Request) {
			if c := posted(r); c.Method == "" {
				answers <- c
			} else {
				io.WriteString(w, usualReply(c))
			}
		},
	}))
	wantIn(t, (<-answers).Result, "file:///data")
}

func TestOldSSE(t *testing.T) {
	calls := make(chan call, 8)
	c := shake(t, serve(t, nil, routes{
		"GET /sse": func(w http.ResponseWriter, r *http.Request) {
			stream(w, "event: endpoint\ndata: https://elsewhere.test/messages?session=1\n\n")
			for {
				select {
				case c := <-calls:
					if c.param("name") == `"exit"` {
						return
					}
					stream(w, "event: message\ndata: "+usualReply(c)+"\n\n")
				case <-r.Context().Done():
					return
				}
			}
		},
		"POST /messages": func(w http.ResponseWriter, r *http.Request) {
			if c := posted(r); c.ID != nil && r.URL.RawQuery == "session=1" {
				calls <- c
			}
			w.WriteHeader(http.StatusAccepted)
		},
	}))
	wantIn(t, mustCall(t, c, mustList(t, c).Tools[0]).Text, "ok")
	if _, err := c.Call(within(t, time.Minute), Tool{Name: "exit"}, nil); !errors.Is(err, ErrClosed) {
		t.Error(err)
	}
}

func TestModernHeaders(t *testing.T) {
	c := shake(t, serve(t, nil, routes{"POST /mcp": func(w http.ResponseWriter, r *http.Request) {
		switch c := posted(r); {
		case r.Header.Get("Mcp-Method") != c.Method || r.Header.Get("Mcp-Protocol-Version") != "2026-07-28":
			http.Error(w, c.failure(`{"code":-32020}`), 400)
		case c.Method == "server/discover":
			io.WriteString(w, c.result(discovered))
		default:
			headers, _ := json.Marshal(r.Header)
			io.WriteString(w, c.result(string(headers)))
		}
	}}))
	schema := `{"properties":{"a":{"x-mcp-header":"Region"},"b":{"properties":{"c":{"x-mcp-header":"N"}}},"d":{"x-mcp-header":"bad\nname"}}}`
	r, err := c.Call(t.Context(), Tool{Name: "go", InputSchema: []byte(schema)}, []byte(`{"a":" padded ","b":{"c":42},"d":"x"}`))
	if err != nil {
		t.Fatal(err)
	}
	wantIn(t, r.Raw, `"Mcp-Name":["go"]`, `"Mcp-Param-Region":["=?base64?IHBhZGRlZCA=?="]`, `"Mcp-Param-N":["42"]`)
}

func TestCancellingOverHTTP(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancelled := make(chan struct{})
	c := shake(t, serve(t, nil, routes{"POST /mcp": func(w http.ResponseWriter, r *http.Request) {
		switch c := posted(r); c.Method {
		case "tools/call":
			cancel()
			<-r.Context().Done()
		case "notifications/cancelled":
			close(cancelled)
		default:
			io.WriteString(w, usualReply(c))
		}
	}}))
	if _, err := c.Call(ctx, Tool{}, nil); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	<-cancelled
	mustList(t, c)
}
