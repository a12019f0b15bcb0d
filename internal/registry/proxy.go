package registry

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// Proxy serves the registries to a sandbox over plain HTTP: npm's at /npm/,
// and PyPI's at /pypi/simple/. Only a valid package name goes upstream, and no
// address, header or error text from there comes back.
//
// When the registry fails, the guest gets 424 and not a 5xx: we have retried
// already, and npm would spend a minute doing so again.
type Proxy struct {
	// Offers picks the versions that are listed. Set it before the first request. Default: all.
	Offers func(name, version string) bool
	// Python is the guest's version, such as "3.11.7". Default: wheels for any are listed.
	Python string

	client *Client
	served atomic.Int64 // bytes of files, which all land in the host's cache

	mu  sync.Mutex
	err error
}

// Proxy returns a new proxy, for one sandbox.
func (c *Client) Proxy() *Proxy { return &Proxy{client: c} }

// Err returns the first failure other than "not found". It tells a registry
// that is down from dependencies that cannot be resolved.
func (p *Proxy) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	// Filling a cache that dies with the sandbox would only cost the guest time.
	w.Header().Set("Cache-Control", "no-store")
	if req.Method != http.MethodGet && req.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		refuse(w, http.StatusMethodNotAllowed)
		return
	}
	var err error
	switch r, ok := parseRoute(req.URL.Path); {
	case !ok:
		err = ErrNotFound
	case r.file != "":
		err = p.serveFile(w, req, r)
	default:
		err = p.serveList(req.Context(), w, r, "http://"+req.Host)
	}
	switch {
	case err == nil:
	case errors.Is(err, ErrNotFound):
		refuse(w, http.StatusNotFound)
	default:
		p.mu.Lock()
		if p.err == nil && req.Context().Err() == nil {
			p.err = err
		}
		p.mu.Unlock()
		refuse(w, http.StatusFailedDependency)
	}
}

func refuse(w http.ResponseWriter, status int) { http.Error(w, http.StatusText(status), status) }

func (p *Proxy) serveList(ctx context.Context, w http.ResponseWriter, r route, origin string) error {
	if r.eco == NPM {
		doc, err := p.client.packument(ctx, r.name, abbreviated)
		if err != nil {
			return err
		}
		return serveJSON(w, "application/json", doc.forGuest(origin, p.offers))
	}
	doc, err := p.client.project(ctx, r.name)
	if err != nil {
		return err
	}
	return serveJSON(w, simpleJSON, doc.forGuest(origin, p.Python, p.offers))
}

func (p *Proxy) offers(name, version string) bool { return p.Offers == nil || p.Offers(name, version) }

func serveJSON(w http.ResponseWriter, contentType string, doc any) error {
	data, err := json.Marshal(doc, tolerant(), json.Deterministic(true))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data)
	return nil
}

func (p *Proxy) serveFile(w http.ResponseWriter, req *http.Request, r route) error {
	release, err := p.release(req.Context(), r)
	if err != nil {
		return err
	}
	if limit := p.client.limits.proxyBytes; p.served.Load() >= limit {
		return fmt.Errorf("cannot get %s: the install has asked for more than %s of files. Choose a package with fewer dependencies", release, byteSize(limit))
	}
	archive, err := p.client.Download(req.Context(), release)
	if err != nil {
		return err
	}
	f, err := os.Open(archive.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil {
		p.served.Add(info.Size())
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, req, "", time.Time{}, f)
	return nil
}

func (p *Proxy) release(ctx context.Context, r route) (Release, error) {
	if !r.metadata {
		return p.client.File(ctx, r.eco, r.name, r.file)
	}
	doc, f, err := p.client.pypiFile(ctx, r.name, r.file)
	if err != nil {
		return Release{}, err
	}
	if !f.HasMetadata {
		return Release{}, ErrNotFound
	}
	return doc.release(f.metadataFile()), nil
}
