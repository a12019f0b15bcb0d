package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/coder/websocket"

	"belljar/internal/api"
	"belljar/internal/guest"
	"belljar/internal/server/config"
)

// bare is a server without a fleet, for routes of a test's own. Its callers are root.
func bare(t *testing.T) (s *Server, url string, stop func()) {
	s = &Server{log: slog.New(slog.DiscardHandler)}
	s.stopping, stop = context.WithCancel(t.Context())
	s.settings.Store(new(config.Config))
	s.describe("test")
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.answer(w, r, true) }))
	t.Cleanup(listener.Close)
	return s, listener.URL + "/v1", stop
}

func get(t *testing.T, url string) (status int, body string, err error) {
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

func TestStreamsNeverPassForWhole(t *testing.T) {
	s, url, _ := bare(t)
	type input struct {
		Begun bool `query:"begun"`
	}
	failure := &guest.Refusal{Text: "gone" + strings.Repeat("é", 100), Cause: guest.NotFound}
	handleLines(s, route{ownToken, "GET /test-lines", "testLines", ""}, func(_ context.Context, in *input, out *lines[int]) error {
		if in.Begun {
			out.Send(7)
		}
		return failure
	})
	handleRaw(s, route{ownToken, "GET /test-raw", "testRaw", ""}, "text/plain", func(_ context.Context, in *input, w http.ResponseWriter) error {
		if in.Begun {
			w.Write(make([]byte, 100_000))
		}
		return failure
	})
	handleSocket(s, route{ownToken, "GET /test-socket", "testSocket", ""}, func(_ context.Context, _ *input, accept func() (*websocket.Conn, error)) error {
		accept()
		return failure
	})

	for _, path := range []string{"/test-lines", "/test-raw"} {
		if status, body, _ := get(t, url+path); status != 404 || !strings.HasPrefix(body, `{"code":"not_found"`) {
			t.Errorf("%s, before it has begun: %d %s", path, status, body)
		}
	}
	if _, body, _ := get(t, url+"/test-lines?begun=true"); !strings.HasPrefix(body, "7\n"+`{"error":{"code":"not_found"`) {
		t.Errorf("lines that have begun: %s", body)
	}
	if _, _, err := get(t, url+"/test-raw?begun=true"); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("bytes that have begun end with %v", err)
	}
	conn, _, err := websocket.Dial(t.Context(), url+"/test-socket", nil) //nolint:bodyclose // The library does.
	if err != nil {
		t.Fatal(err)
	}
	_, _, err = conn.Read(t.Context())
	if closed, _ := errors.AsType[websocket.CloseError](err); closed.Code != api.CloseFailed || !strings.HasPrefix(closed.Reason, "not_found: gone") || !utf8.ValidString(closed.Reason) {
		t.Errorf("a WebSocket ends with %v", err)
	}
}

func TestStalledPeersDoNotHoldUpAStop(t *testing.T) {
	s, url, stop := bare(t)
	begun, ended := make(chan struct{}), make(chan error, 2)
	handleLines(s, route{ownToken, "GET /test-flood", "testFlood", ""}, func(_ context.Context, _ *struct{}, out *lines[[]byte]) (err error) {
		for err == nil {
			err = out.Send(make([]byte, 1<<20))
		}
		ended <- err
		return err
	})
	handleLines(s, route{ownToken, "POST /test-sink", "testSink", ""}, func(ctx context.Context, _ *struct{}, _ *lines[int]) error {
		close(begun)
		_, err := io.Copy(io.Discard, rawBody(ctx))
		ended <- err
		return err
	}, takes("text/plain"))

	unread, err := http.Get(url + "/test-flood")
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Body.Close()
	unsent, sender := io.Pipe()
	defer sender.Close()
	go http.Post(url+"/test-sink", "text/plain", unsent)
	<-begun
	stop()
	for range 2 {
		if err := <-ended; err == nil {
			t.Error("a call that was cut short saw no error")
		}
	}
}

func TestGuestsErrorsStayShortText(t *testing.T) {
	hostile := "\x1b[2J\n" + strings.Repeat("a", 1<<20)
	for want, err := range map[api.Code]error{
		api.Invalid:     &guest.Refusal{Text: hostile, Cause: "unauthorized"},
		api.Conflict:    fmt.Errorf("move: %w", &guest.Refusal{Text: hostile, Cause: guest.Exists}),
		api.DiskFull:    &guest.Refusal{Text: hostile, Cause: guest.Full},
		api.GuestFailed: fmt.Errorf("%w: %s", guest.ErrGone, hostile),
	} {
		if got := apiError(err); got.Code != want || len(got.Message) > 2*mostText || strings.ContainsAny(got.Message, "\x1b\n") {
			t.Errorf("got %s, %.40q of %d bytes; want %s", got.Code, got.Message, len(got.Message), want)
		}
	}
}

func TestEveryRouteIsDescribed(t *testing.T) {
	_, url, _ := bare(t)
	_, body, _ := get(t, url+"/openapi.json")
	var document struct {
		Paths map[string]map[string]struct {
			Summary   string
			Responses map[string]any
		}
	}
	if err := json.Unmarshal([]byte(body), &document); err != nil || len(document.Paths) == 0 {
		t.Fatalf("%v: %.200s", err, body)
	}
	for path, methods := range document.Paths {
		for method, op := range methods {
			if op.Summary == "" || op.Responses["default"] == nil || len(op.Responses) != 2 {
				t.Errorf("%s %s needs a summary, one answer and an error: %+v", method, path, op)
			}
		}
	}
}
