package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (f transport) client(options ...Option) *Client {
	c, err := New("http://server.test", "", append(options, WithTransport(f))...)
	if err != nil {
		panic(err)
	}
	return c
}

func failing(err error) transport {
	return func(*http.Request) (*http.Response, error) { return nil, err }
}

func answering(status int, after string, body func() io.Reader) transport {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {after}}, Body: io.NopCloser(body())}, nil
	}
}

func refusing(status int, code Code, after string) transport {
	return answering(status, after, func() io.Reader { return strings.NewReader(`{"code":"` + string(code) + `","message":"no"}`) })
}

func TestOnlyWhatIsSafeIsTriedAgain(t *testing.T) {
	type call func(context.Context, *Sandbox) error
	only := func(_ any, err error) error { return err }
	idempotent := map[string]call{
		"describe": func(ctx context.Context, s *Sandbox) error { return only(s.Describe(ctx)) },
		"write":    func(ctx context.Context, s *Sandbox) error { return s.WriteBytes(ctx, "a", []byte("all of it")) },
		"dial":     func(ctx context.Context, s *Sandbox) error { return only(s.Dial(ctx, 80)) },
		"close":    func(_ context.Context, s *Sandbox) error { return s.Close() },
	}
	others := map[string]call{
		"claim":  func(ctx context.Context, s *Sandbox) error { return only(s.client.Claim(ctx, Claim{})) },
		"run":    func(ctx context.Context, s *Sandbox) error { return only(s.Run(ctx, Command{Line: "x"})) },
		"exec":   func(ctx context.Context, s *Sandbox) error { return only(s.Exec(ctx, Command{Line: "x"})) },
		"fork":   func(ctx context.Context, s *Sandbox) error { return only(s.Fork(ctx, Fork{})) },
		"remove": func(ctx context.Context, s *Sandbox) error { return s.RemoveFile(ctx, "a", true) },
	}
	upload := map[string]call{"upload": func(ctx context.Context, s *Sandbox) error {
		return only(s.WriteFile(ctx, "a", strings.NewReader("once"), Writing{}))
	}}
	for failure, want := range map[string]struct {
		transport
		idempotent, others int
	}{
		"refused":             {failing(&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}), 3, 3},
		"a dial's time-out":   {failing(&net.OpError{Op: "dial", Err: context.DeadlineExceeded}), 1, 1},
		"cut":                 {failing(io.EOF), 3, 1},
		"reset":               {failing(&net.OpError{Op: "read", Err: syscall.ECONNRESET}), 3, 1},
		"distrusted":          {failing(&tls.CertificateVerificationError{Err: io.EOF}), 1, 1},
		"full":                {refusing(429, NodeFull, "1"), 3, 3},
		"over quota":          {refusing(429, QuotaExceeded, "1"), 3, 3},
		"full, with no pause": {refusing(429, NodeFull, ""), 1, 1},
		"full for long":       {refusing(429, NodeFull, "99999999999999999999"), 1, 1},
		"stopping":            {refusing(503, Unavailable, "1"), 3, 1},
		"a proxy's":           {refusing(502, "", ""), 3, 1},
		"the guest's":         {refusing(502, GuestFailed, ""), 1, 1},
		"forbidden":           {refusing(403, Forbidden, "1"), 1, 1},
	} {
		for i, calls := range []map[string]call{idempotent, others, upload} {
			for name, call := range calls {
				synctest.Test(t, func(t *testing.T) {
					var bodies []string
					err := call(t.Context(), transport(func(r *http.Request) (*http.Response, error) {
						if i == 2 && r.Method == http.MethodGet {
							return answering(200, "", func() io.Reader { return strings.NewReader(`{"id":"id"}`) })(r)
						}
						var body []byte
						if r.Body != nil {
							body, _ = io.ReadAll(r.Body)
						}
						bodies = append(bodies, string(body))
						return want.transport(r)
					}).client().Sandbox("id"))
					if n := []int{want.idempotent, want.others, 1}[i]; err == nil || len(bodies) != n || bodies[0] != bodies[n-1] {
						t.Errorf("%s, %s: sent %q and got %v; want %d alike, and an error", name, failure, bodies, err, n)
					}
				})
			}
		}
	}
}

func TestPausesAreBoundedAndCancellable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full := refusing(429, NodeFull, "4")
		check := func(ctx context.Context, c *Client, want error, least, most time.Duration) {
			t.Helper()
			began := time.Now()
			if err, took := c.Health(ctx), time.Since(began); !errors.Is(err, want) || took < least || took > most {
				t.Errorf("got %v after %v, want %v after %v to %v", err, took, want, least, most)
			}
		}
		check(t.Context(), full.client(), NodeFull, 8*time.Second, 10*time.Second)
		check(t.Context(), full.client(WithRetries(0)), NodeFull, 0, 0)
		dated := refusing(429, NodeFull, time.Now().Add(5*time.Second).UTC().Format(http.TimeFormat))
		check(t.Context(), dated.client(WithRetries(1)), NodeFull, 4*time.Second, 7*time.Second)
		short, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		check(short, full.client(), NodeFull, 0, 0)
		left, leave := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, leave)
		check(left, full.client(), context.Canceled, time.Second, time.Second)
	})
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnEndlessAnswerIsRefused(t *testing.T) {
	box := answering(200, "", func() io.Reader { return endless{} }).client().Sandbox("id")
	if _, err := box.ReadBytes(t.Context(), "a"); !errors.Is(err, TooLarge) {
		t.Errorf("a whole answer gave %v", err)
	}
	stream, err := box.Exec(t.Context(), Command{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := stream.Next(); !errors.Is(err, TooLarge) {
		t.Errorf("a line gave %v", err)
	}
}

func FuzzAStreamGivesNoMoreValuesThanLines(f *testing.F) {
	for _, seed := range []string{"{}\n{", `{"error":{"code":"lost"}}` + "\n{}\n", "\n", `{"stdout":"` + strings.Repeat("a", 9000) + "\"}\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		stream, err := answering(200, "", func() io.Reader { return strings.NewReader(body) }).client().Sandbox("id").Exec(t.Context(), Command{})
		values := -1
		for ; err == nil; values++ {
			_, err = stream.Next()
		}
		whole := body == "" || strings.HasSuffix(body, "\n")
		if lines := strings.Count(body, "\n"); values > lines || errors.Is(err, io.EOF) && (values != lines || !whole) {
			t.Errorf("%d values and %v, of %d lines", values, err, lines)
		}
	})
}

func TestAStreamThatIsCutAnywhereGivesItsWholeLines(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		pieces := rapid.SliceOfN(rapid.StringN(1, 20, -1), 1, 5).Draw(r, "pieces")
		var body []byte
		for _, piece := range pieces {
			line, _ := json.Marshal(map[string]string{"stdout": piece})
			body = append(append(body, line...), '\n')
		}
		body = body[:rapid.IntRange(0, len(body)).Draw(r, "cut")]
		stream, err := answering(200, "", func() io.Reader { return bytes.NewReader(body) }).client().Sandbox("id").Exec(t.Context(), Command{})
		got := []string{}
		for err == nil {
			output, failed := stream.Next()
			if err = failed; err == nil {
				got = append(got, output.Stdout)
			}
		}
		whole := len(body) == 0 || body[len(body)-1] == '\n'
		if !slices.Equal(got, pieces[:bytes.Count(body, []byte("\n"))]) || !whole && errors.Is(err, io.EOF) {
			r.Fatalf("got %q, %v", got, err)
		}
	})
}
