// Package modelhub reads a model's files from a Hugging Face hub, whole or in parts.
package modelhub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"belljar/internal/bounded"
	"belljar/internal/outward"
	"belljar/internal/retry"
)

const maxListing = 32 << 20

// Model is one commit of a model.
type Model struct {
	Commit string `json:"sha"`
	Files  []File `json:"siblings"`
	Tags   []string

	name, endpoint, token string
	client                *http.Client
}

// File is one of its files. Its name is the author's, and unchecked.
type File struct {
	Name string `json:"rfilename"`
	// LFS has the digest of a large file, where the hub gives it.
	LFS struct{ SHA256 string }
}

// Open lists a model at $HF_ENDPOINT, with the user's token if there is one. revision defaults to main.
// Under a guard, the token is not used, and what lies beyond the endpoint is judged.
func Open(ctx context.Context, name, revision string, guard *outward.Guard) (*Model, error) {
	m := &Model{
		name: name, endpoint: strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
	}
	if guard == nil {
		m.token = userToken()
	}
	m.client = &http.Client{
		Transport:     retry.Default().Transport(guard.Around(http.DefaultTransport.(*http.Transport), m.endpoint)),
		CheckRedirect: outward.CheckRedirect, Timeout: 10 * time.Minute,
	}
	listing, err := m.list(ctx, cmp.Or(revision, "main"))
	if err != nil {
		return nil, err
	}
	if json.NewDecoder(bounded.JSON(bytes.NewReader(listing))).Decode(m) != nil || !regexp.MustCompile(`^[0-9a-f]{40,64}$`).MatchString(m.Commit) {
		return nil, errors.New("the hub's answer is not a model's listing; check HF_ENDPOINT")
	}
	return m, nil
}

// list starts again if it is cut off, since a branch may have moved meanwhile.
func (m *Model) list(ctx context.Context, revision string) ([]byte, error) {
	for tries := retry.Default(); ; {
		response, err := m.get(ctx, "/api/models/"+m.name+"/revision/"+url.PathEscape(revision)+"?blobs=true", "")
		if err != nil {
			return nil, err
		}
		listing, err := io.ReadAll(io.LimitReader(answer{response.Body}, maxListing))
		if _ = response.Body.Close(); !retry.Broken(err) || !tries.Again(ctx, 0) {
			return listing, err
		}
	}
}

// answer says of a body that breaks off that the hub is down.
type answer struct{ io.Reader }

func (a answer) Read(p []byte) (int, error) {
	n, err := a.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = outward.Down(fmt.Errorf("the hub's answer broke off (%w); try again", err))
	}
	return n, err
}

// Licence is the one on the model's card, or "".
func (m *Model) Licence() string {
	for _, tag := range m.Tags {
		if licence, ok := strings.CutPrefix(tag, "license:"); ok {
			return licence
		}
	}
	return ""
}

func (m *Model) get(ctx context.Context, path, span string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, m.endpoint+path, nil)
	if err != nil {
		return nil, errors.New("HF_ENDPOINT is not a URL; mend it or unset it")
	}
	request.Header.Set("User-Agent", "belljar")
	if span != "" {
		request.Header.Set("Range", "bytes="+span)
	}
	if m.token != "" {
		request.Header.Set("Authorization", "Bearer "+m.token)
	}
	response, err := m.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok { // Its address may hold a password.
		return nil, outward.Down(fmt.Errorf("%s did not answer (%w); check the network and HF_ENDPOINT", request.URL.Host, failed.Err))
	} else if err != nil {
		return nil, err
	}
	next := "try again later"
	switch response.StatusCode {
	case http.StatusOK, http.StatusPartialContent, http.StatusRequestedRangeNotSatisfiable:
		return response, nil
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		next = "check the name and the revision, and set HF_TOKEN for a gated or private model"
	case http.StatusTooManyRequests:
		next = "this is its rate limit, so try again in five minutes, or set HF_TOKEN for a higher one"
	}
	_ = response.Body.Close()
	return nil, outward.DownAt(response.StatusCode, fmt.Errorf("%s answered %d; %s", request.URL.Host, response.StatusCode, next))
}

// Part is a stretch of a file.
type Part struct {
	io.Reader
	io.Closer
	// Size is the whole file's, or -1 if the server does not serve ranges.
	Size int64
}

// ErrNoRanges means that the server sends only whole files.
var ErrNoRanges = errors.New("the server does not serve ranges")

// Read returns up to length bytes from offset, and goes on from where it is cut off. At offset 0 it
// needs no support for ranges.
func (m *Model) Read(ctx context.Context, file string, offset, length int64) (Part, error) {
	path := (&url.URL{Path: "/" + m.name + "/resolve/" + m.Commit + "/" + file}).EscapedPath()
	size := int64(-1)
	body, err := retry.Default().Resume(ctx, func(done int64) (io.ReadCloser, error) {
		response, err := m.get(ctx, path, fmt.Sprintf("%d-%d", offset+done, offset+length-1))
		if err != nil {
			return nil, err
		}
		switch {
		case response.StatusCode == http.StatusRequestedRangeNotSatisfiable: // The file ends before there.
			return http.NoBody, response.Body.Close()
		case response.StatusCode == http.StatusOK && offset > 0, retry.SkipTo(response, offset+done) != nil:
			return nil, errors.Join(ErrNoRanges, response.Body.Close())
		case response.StatusCode == http.StatusPartialContent:
			_, _ = fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", new(int64), new(int64), &size)
		}
		return response.Body, nil
	})
	if err != nil {
		return Part{}, err
	}
	return Part{io.LimitReader(answer{body}, length), body, size}, nil
}

// ReaderAt reads a file by ranges, and fails once it has fetched budget bytes. It is not safe
// for concurrent use.
func (m *Model) ReaderAt(ctx context.Context, file string, budget int64) io.ReaderAt {
	return &ranges{budget: budget, read: func(offset, length int64) (Part, error) { return m.Read(ctx, file, offset, length) }}
}

// ErrBudget means that a ReaderAt has fetched all that it may.
var ErrBudget = errors.New("too much of it would have to be fetched")

type ranges struct {
	read       func(offset, length int64) (Part, error)
	budget, at int64
	block      []byte
}

func (r *ranges) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		from := offset + int64(n)
		if end := r.at + int64(len(r.block)); from < r.at || from >= end {
			length := int64(64 << 10)
			if from == end { // Whoever reads on will want more.
				length = min(max(length, 2*int64(len(r.block))), 8<<20)
			}
			if r.budget -= length; r.budget < 0 {
				return n, ErrBudget
			}
			part, err := r.read(from, length)
			if err != nil {
				return n, err
			}
			r.at = from
			r.block, err = io.ReadAll(part)
			if err = errors.Join(err, part.Close()); err != nil || len(r.block) == 0 {
				return n, cmp.Or(err, io.EOF)
			}
		}
		n += copy(p[n:], r.block[from-r.at:])
	}
	return n, nil
}
