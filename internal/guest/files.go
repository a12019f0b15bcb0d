package guest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"time"
)

// Get asks for a file's bytes. They follow the reply as a Body.
type Get struct {
	Path string `json:"path"`
	// Length defaults to all that follows Offset.
	Offset int64 `json:"offset,omitempty"`
	Length int64 `json:"length,omitempty"`
}

// Put replaces a file, in one step, with the Body that follows the reply. Missing parents are made.
type Put struct {
	Path string `json:"path"`
	// Mode defaults to the old file's, or 0644.
	Mode fs.FileMode `json:"mode,omitempty"`
}

// Entry describes a file.
type Entry struct {
	Path     string      `json:"path"`
	Mode     fs.FileMode `json:"mode"`
	Size     int64       `json:"size"`
	Modified time.Time   `json:"modified"`
	User     int         `json:"user"`
	// Target is where a symbolic link leads.
	Target string `json:"target,omitempty"`
}

// Open starts to read a regular file. A file that is cut short gives an error, never a clean end.
func (c *Client) Open(ctx context.Context, get Get) (io.ReadCloser, Entry, error) {
	stream, reply, err := c.stream(ctx, Request{Get: &get})
	if err != nil {
		return nil, Entry{}, err
	}
	return Pipes{ReadCloser: io.NopCloser(ReadBody(stream)), WriteCloser: stream}, reply.Entry, nil
}

// ReadAll reads a file of at most limit bytes.
func (c *Client) ReadAll(ctx context.Context, path string, limit int64) ([]byte, error) {
	body, _, err := c.Open(ctx, Get{Path: path})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	var data bytes.Buffer
	if n, err := data.ReadFrom(io.LimitReader(body, limit+1)); err != nil {
		return nil, err
	} else if n > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, limit>>20)
	}
	return data.Bytes(), nil
}

// WriteFile replaces a file with content. If content fails, the old file stays.
func (c *Client) WriteFile(ctx context.Context, put Put, content io.Reader) error {
	_, err := c.upload(ctx, Request{Put: &put}, content)
	return err
}

// upload sends a request and then a Body, and returns the reply that follows that.
func (c *Client) upload(ctx context.Context, request Request, content io.Reader) (Reply, error) {
	stream, _, err := c.stream(ctx, request)
	if err != nil {
		return Reply{}, err
	}
	defer stream.Close()
	if err := WriteBody(stream, func(w io.Writer) error {
		_, err := io.CopyBuffer(w, struct{ io.Reader }{content}, make([]byte, chunkSize))
		return err
	}); err != nil {
		return Reply{}, err
	}
	var reply Reply
	if err := Receive(stream, &reply); err != nil {
		return reply, fmt.Errorf("%w: %w", ErrGone, err)
	}
	return reply, reply.refusal()
}
