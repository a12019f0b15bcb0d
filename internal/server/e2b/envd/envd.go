// Package envd answers the calls that E2B's clients make inside a sandbox: commands, terminals,
// files and watches. It runs on the host, over the Go SDK, and what it must remember of a command
// is kept in the sandbox. Whoever mounts it has checked the caller.
package envd

import (
	"context"
	"io"
	"net/http"
	"time"

	"belljar/client"
	"belljar/internal/api"
)

// Handler serves the sandbox that a request is for, and says that it is gone if that is nil.
func Handler(sandbox func(*http.Request) *client.Sandbox) http.Handler {
	mux := http.NewServeMux()
	processRoutes(mux)
	filesystemRoutes(mux)
	new(watchers).routes(mux)
	mux.Handle("GET /health", plain(health))
	mux.Handle("GET /files", plain(download))
	mux.Handle("POST /files", plain(upload))
	mux.HandleFunc("/", unsupported)
	return handler{mux, sandbox}
}

type handler struct {
	mux     *http.ServeMux
	sandbox func(*http.Request) *client.Sandbox
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A guest's bytes, and its words in an error, must never be a page on our origin.
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	c := &call{box: h.sandbox(r), header: r.Header}
	if c.box == nil {
		refuse(w, http.StatusBadGateway, goneText)
		return
	}
	if c.user, _, _ = r.BasicAuth(); r.URL.Path == "/files" {
		c.user = r.URL.Query().Get("username")
	}
	control := http.NewResponseController(w)
	r = r.WithContext(context.WithValue(r.Context(), callKey{}, c))
	if r.ContentLength == 0 {
		_ = control.SetReadDeadline(time.Time{})
	} else {
		r.Body = &pacedBody{ReadCloser: r.Body, control: control}
	}
	h.mux.ServeHTTP(pacedWriter{w, control}, r)
}

// call is one request.
type call struct {
	box    *client.Sandbox
	header http.Header
	// user is the name that the caller gave, if any.
	user string
	// tables has the sandbox's /etc/passwd and /etc/group, once they are needed.
	tables map[string][]account
}

type callKey struct{}

func callOf(ctx context.Context) *call {
	c, _ := ctx.Value(callKey{}).(*call)
	return c
}

func health(c *call, w http.ResponseWriter, r *http.Request) error {
	info, err := c.box.Describe(r.Context())
	if err != nil {
		return err
	}
	if info.State == api.StateLost {
		return api.Errorf(api.Lost, "it was lost")
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// stall is how long a caller may neither send nor take a byte that is due. A stream itself has no limit.
const stall = 10 * time.Minute

type pacedBody struct {
	io.ReadCloser
	control *http.ResponseController
	ended   bool
}

func (b *pacedBody) Read(p []byte) (int, error) {
	if b.ended {
		return 0, io.EOF
	}
	_ = b.control.SetReadDeadline(time.Now().Add(stall))
	n, err := b.ReadCloser.Read(p)
	if b.ended = err == io.EOF; b.ended {
		_ = b.control.SetReadDeadline(time.Time{}) // Left set, it would end the answer.
	}
	return n, err
}

type pacedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func (w pacedWriter) Write(p []byte) (int, error) {
	_ = w.control.SetWriteDeadline(time.Now().Add(stall))
	return w.ResponseWriter.Write(p)
}

func (w pacedWriter) Flush() { _ = w.control.Flush() }
