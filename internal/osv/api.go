package osv

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"belljar/internal/bounded"
	"belljar/internal/retry"
)

const (
	maxBatch       = 1000 // the API's limit
	maxPages       = 100
	maxRecords     = 10000
	detailRequests = 16
	attempts       = 3
)

// api is OSV's HTTP service, or one like it.
type api struct {
	base string
	// connect bounds the wait for a connection, so that a machine with no way out is not kept waiting.
	// total bounds a whole lookup, and backoff is the pause before a second try.
	connect, total, backoff time.Duration
}

func newAPI(base string) api {
	base = strings.TrimSuffix(strings.TrimRight(base, "/"), "/v1")
	return api{base: base, connect: 2500 * time.Millisecond, total: 30 * time.Second, backoff: 200 * time.Millisecond}
}

type query struct {
	Package struct {
		Ecosystem string `json:"ecosystem"`
		Name      string `json:"name"`
	} `json:"package"`
	Version   string `json:"version"`
	PageToken string `json:"page_token,omitzero"`
}

type batchReply struct {
	Results []struct {
		Vulns []struct {
			ID string `json:"id"`
		} `json:"vulns"`
		NextPageToken string `json:"next_page_token"`
	} `json:"results"`
}

var (
	errUnreachable = errors.New("could not be reached")
	errSlow        = errors.New("did not answer in time")
	errMalformed   = errors.New("did not answer as OSV does")
	errTooMany     = errors.New("listed more advisories than we can read")
)

func (a api) lookup(ctx context.Context, packages []Package) (map[Package][]*record, error) {
	// Only the host is ever shown: the address may hold a password.
	u, err := url.Parse(a.base)
	if err != nil || u.Host == "" {
		return nil, errors.New("BELLJAR_OSV is not a valid URL")
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: detailRequests}
	defer transport.CloseIdleConnections()
	ctx, cancel := context.WithTimeoutCause(ctx, a.total, errSlow)
	defer cancel()

	found, err := session{a, &http.Client{Transport: transport}, new(bounded.Scale)}.lookup(ctx, packages)
	if err != nil {
		return nil, fmt.Errorf("OSV at %s %w; to check offline, set BELLJAR_OSV to the path of an export", u.Host, err)
	}
	return found, nil
}

// A session is one lookup.
type session struct {
	api
	client *http.Client
	scale  *bounded.Scale
}

func (s session) lookup(ctx context.Context, packages []Package) (map[Package][]*record, error) {
	hits := map[string][]Package{}
	for batch := range slices.Chunk(packages, maxBatch) {
		if err := s.list(ctx, batch, hits); err != nil {
			return nil, err
		}
	}
	ids := slices.Sorted(maps.Keys(hits))
	records := make([]*record, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(detailRequests)
	for i, id := range ids {
		group.Go(func() error {
			data, err := s.do(ctx, http.MethodGet, "/v1/vulns/"+url.PathEscape(id), nil)
			if err != nil {
				return err
			}
			if records[i], err = parseRecord(data); err != nil {
				return errMalformed
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	found := map[Package][]*record{}
	for i, id := range ids {
		for _, p := range hits[id] {
			found[p] = append(found[p], records[i])
		}
	}
	return found, nil
}

// list adds to hits the packages that each advisory applies to. Each query has pages of its own.
func (s session) list(ctx context.Context, batch []Package, hits map[string][]Package) error {
	queries := make([]query, len(batch))
	for i, p := range batch {
		queries[i].Package.Ecosystem, queries[i].Package.Name, queries[i].Version = p.Ecosystem, p.Name, p.Version
	}
	for range maxPages {
		body, err := json.Marshal(map[string][]query{"queries": queries}, jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return err
		}
		data, err := s.do(ctx, http.MethodPost, "/v1/querybatch", body)
		if err != nil {
			return err
		}
		var reply batchReply
		if decode(data, &reply) != nil || len(reply.Results) != len(queries) {
			return errMalformed
		}
		var next []query
		for i, result := range reply.Results {
			q := queries[i]
			for _, v := range result.Vulns {
				hits[v.ID] = append(hits[v.ID], Package{q.Package.Ecosystem, q.Package.Name, q.Version})
			}
			if q.PageToken = result.NextPageToken; q.PageToken != "" {
				next = append(next, q)
			}
		}
		if len(hits) > maxRecords {
			break
		}
		if queries = next; len(queries) == 0 {
			return nil
		}
	}
	return errTooMany
}

// do makes a request, and tries again after a fault that may pass.
func (s session) do(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	for tries := (retry.Policy{Attempts: attempts, Backoff: s.backoff, Patience: s.total}); ; {
		data, err := s.attempt(ctx, method, path, body)
		if fault, ok := errors.AsType[passing](err); !ok || !tries.Again(ctx, fault.pause) {
			return data, err
		}
	}
}

// passing is a fault that may pass, with the pause that OSV asked for. Every request only reads, the POST too.
type passing struct {
	error
	pause time.Duration
}

func (p passing) Unwrap() error { return p.error }

func (s session) attempt(parent context.Context, method, path string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	waiting := time.AfterFunc(s.connect, cancel)
	defer waiting.Stop()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { waiting.Stop() }})

	req, err := http.NewRequestWithContext(ctx, method, s.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, errMalformed
	}
	req.Header.Set("User-Agent", "belljar")
	req.Header.Set("Content-Type", "application/json")
	var data []byte
	resp, err := s.client.Do(req)
	if err == nil {
		defer resp.Body.Close()
		data, err = io.ReadAll(s.scale.JSON(io.LimitReader(resp.Body, maxRecordBytes)))
	}
	switch {
	case parent.Err() != nil:
		return nil, context.Cause(parent)
	case errors.Is(err, bounded.ErrTooLarge):
		return nil, errTooMany
	case err != nil && (resp != nil || retry.Broken(err)):
		return nil, passing{errUnreachable, 0}
	case err != nil:
		return nil, errUnreachable
	case resp.StatusCode != http.StatusOK:
		if err = fmt.Errorf("answered with status %d", resp.StatusCode); retry.Passing(resp.StatusCode) {
			pause, _ := retry.After(resp.Header)
			err = passing{err, pause}
		}
		return nil, err
	}
	return data, nil
}
