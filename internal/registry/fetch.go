package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"belljar/internal/outward"
	"belljar/internal/retry"
)

// location is a URL, and the index that led to it, whose credentials may apply.
type location struct{ url, index string }

// request is a GET.
type request struct {
	location
	what   string // names the thing in errors
	accept string
	// verbatim asks for the bytes as stored. Some servers label a .tgz as
	// gzip-encoded, and decoding it would change its digest.
	verbatim bool
	limit    transfer
	slots    slots
	// consume reads a successful reply. It runs afresh on each attempt.
	consume func(resp *http.Response, body io.Reader) error
}

// get makes a request, and tries again after a fault that may pass.
func (c *Client) get(ctx context.Context, cfg *config, r request) error {
	if err := r.slots.acquire(ctx); err != nil {
		return err
	}
	defer r.slots.release()

	start := time.Now()
	tries := retry.Default()
	tries.Backoff = c.limits.backoff
	for {
		err := cfg.attempt(ctx, c.transport(ctx, cfg, r.location), r)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		f, ok := errors.AsType[*fault](err)
		if !ok {
			return err
		}
		// Time-outs add up, and a user is waiting to hear that the registry is down.
		waitedEnough := f.timeout && time.Since(start) > 3*dialTimeout/2
		if f.transient && !waitedEnough && tries.Again(ctx, f.retryAfter) {
			continue
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		err = fail(f.kind, "cannot get %s: %s %s. %s", r.what, f.host, f.cause, f.advice)
		if f.transient || f.stalled {
			return outward.Down(err)
		}
		return err
	}
}

func (cfg *config) attempt(ctx context.Context, transport http.RoundTripper, r request) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(r.limit.stall, func() { cancel(errStalled) })
	defer stall.Stop()
	defer time.AfterFunc(r.limit.total, func() { cancel(errStalled) }).Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, nil)
	home, homeErr := url.Parse(r.index)
	if err != nil || homeErr != nil || !isWeb(req.URL) {
		return fail(ErrUnreachable, "cannot get %s: the registry gives no http or https address for it. %s", r.what, adviceOperator)
	}
	req.Header.Set("User-Agent", "belljar")
	req.Header.Set("Accept", r.accept)
	if r.verbatim {
		req.Header.Set("Accept-Encoding", "identity")
	}
	host := req.URL.Host
	client := http.Client{
		Transport: authorizer{cfg, home, transport},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects || via[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
				return errBadRedirect
			}
			host = next.URL.Host
			return nil
		},
	}
	resp, err := client.Do(req)
	if err != nil {
		return networkFault(host, errors.Join(err, context.Cause(ctx)))
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return statusFault(host, resp)
	}

	body := &watchedBody{r: resp.Body, left: r.limit.bytes, progress: func() { stall.Reset(r.limit.stall) }}
	if resp.ContentLength > r.limit.bytes {
		body.err = errTooLarge
	} else {
		err = r.consume(resp, body)
	}
	_, tooMuch := errors.AsType[excess](err)
	switch {
	case tooMuch:
		return fail(errTooLarge, "cannot get %s: %v. Ask whoever runs %s", r.what, err, host)
	case errors.Is(body.err, errTooLarge):
		return fail(errTooLarge, "cannot get %s: it is larger than the limit of %s. Choose a smaller release, or ask whoever runs %s", r.what, byteSize(r.limit.bytes), host)
	case body.err != nil:
		return networkFault(host, errors.Join(body.err, context.Cause(ctx)))
	case errors.Is(err, errMalformed):
		return &fault{kind: ErrUnreachable, host: host, cause: "did not answer as a package registry does", advice: adviceSettings}
	}
	return err
}

// watchedBody bounds a body and keeps its error, which tells a broken
// connection from a fault of the consumer.
type watchedBody struct {
	r        io.Reader
	left     int64
	progress func()
	err      error
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	if n > 0 {
		b.progress()
	}
	if b.left -= int64(n); b.left < 0 {
		n, err = 0, errTooLarge
	}
	if err != nil && err != io.EOF {
		b.err = err
	}
	return n, err
}

func byteSize(n int64) string {
	if n >= 1<<20 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return strconv.FormatInt(n, 10) + " bytes"
}
