package api

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/coder/websocket"
)

// PreviewRequest asks for the address of a preview.
type PreviewRequest struct {
	Port int     `json:"port" minimum:"1" maximum:"65535"`
	TTL  Seconds `json:"ttl_seconds,omitempty" minimum:"0" doc:"End it after this long, if the lease lasts longer. Default: with the lease"`
}

// Preview shows a port of a sandbox to whoever has its URL.
type Preview struct {
	URL     string    `json:"url"`
	Port    int       `json:"port"`
	Expires time.Time `json:"expires,omitzero" doc:"Left out if only the lease ends it"`
}

// Relay is a TCP connection on a WebSocket, at either end. Messages carry its bytes, and an empty
// one ends a direction.
type Relay struct {
	ctx     context.Context
	socket  *websocket.Conn
	message io.Reader
	empty   bool
	ended   bool
}

// NewRelay takes over a WebSocket, which is cut when ctx ends.
func NewRelay(ctx context.Context, socket *websocket.Conn) *Relay {
	socket.SetReadLimit(-1) // No message is ever held whole.
	return &Relay{ctx: ctx, socket: socket}
}

func (r *Relay) Read(p []byte) (n int, err error) {
	for n == 0 && len(p) > 0 && err == nil {
		if r.ended {
			return 0, io.EOF
		}
		if r.message == nil {
			if _, r.message, err = r.socket.Reader(r.ctx); err != nil {
				return 0, errors.Join(io.ErrUnexpectedEOF, err)
			}
			r.empty = true
		}
		n, err = r.message.Read(p)
		r.empty = r.empty && n == 0
		if err == io.EOF { //nolint:errorlint // A broken socket's error may wrap io.EOF.
			r.message, r.ended, err = nil, r.empty, nil
		}
	}
	return n, err
}

func (r *Relay) Write(p []byte) (int, error) {
	if len(p) > 0 {
		if err := r.socket.Write(r.ctx, websocket.MessageBinary, p); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// CloseWrite gives the peer end of file.
func (r *Relay) CloseWrite() error {
	// A connection that is being cut must not seem to have ended.
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	return r.socket.Write(r.ctx, websocket.MessageBinary, nil)
}

// AwaitClose returns once either end has closed. It is for after Read has given io.EOF.
func (r *Relay) AwaitClose() { _, _, _ = r.socket.Reader(r.ctx) }

// Close ends both directions.
func (r *Relay) Close() error { return r.socket.Close(websocket.StatusNormalClosure, "") }
