// Package crates picks and downloads Rust crates from a sparse registry.
package crates

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"belljar/internal/outward"
	"belljar/internal/registry"
	"belljar/internal/retry"
)

const (
	maxIndex = 64 << 20
	maxCrate = 512 << 20
)

// Registry is one sparse index.
type Registry struct {
	index, token string
	transport    *http.Transport

	// Guard, if set, judges where a redirect leads.
	Guard *outward.Guard
}

// Release is one version of a crate.
type Release struct {
	Name     string
	Version  string `json:"vers"`
	Checksum string `json:"cksum"`
	Yanked   bool
	// Published is in RFC 3339 form, if the index says.
	Published string `json:"pubtime"`
	// LastRelease is the date of the crate's newest release; zero if unknown.
	LastRelease time.Time `json:"-"`
}

// Resolve returns an exact version, or for "" the one that `cargo add` would pick.
func (r *Registry) Resolve(ctx context.Context, name, version string) (Release, error) {
	lower := strings.ToLower(name)
	lines, err := r.get(ctx, r.index+prefix(lower)+"/"+lower)
	if errors.Is(err, registry.ErrNotFound) {
		return Release{}, fmt.Errorf("the crate %s was %w; check its name, in which - and _ differ", name, err)
	} else if err != nil {
		return Release{}, err
	}
	return pick(lines, name, version)
}

func pick(lines []byte, name, version string) (best Release, err error) {
	rank := func(r Release) (rank int) {
		if !r.Yanked {
			rank += 2
		}
		if semver.Prerelease("v"+r.Version) == "" {
			rank++
		}
		return rank
	}
	var last time.Time
	for line := range bytes.Lines(lines) {
		var r Release
		// Like cargo, we pass over a line that we cannot read.
		if json.Unmarshal(line, &r) != nil || !strings.EqualFold(r.Name, name) || !semver.IsValid("v"+r.Version) {
			continue
		}
		if date, _ := time.Parse(time.RFC3339, r.Published); date.After(last) {
			last = date
		}
		if version != "" && semver.Compare("v"+r.Version, "v"+version) != 0 {
			continue
		}
		if best.Version == "" || cmp.Or(rank(r)-rank(best), semver.Compare("v"+r.Version, "v"+best.Version)) > 0 {
			best = r
		}
	}
	if best.LastRelease = last; best.Version == "" {
		return best, fmt.Errorf("the crate %s has no version %s; `cargo info %s` shows the newest", name, cmp.Or(version, "at all"), name)
	}
	return best, nil
}

// prefix is the folder of a crate in an index.
func prefix(name string) string {
	switch len(name) {
	case 1, 2:
		return fmt.Sprint(len(name))
	case 3:
		return "3/" + name[:1]
	}
	return name[:2] + "/" + name[2:4]
}

// Download writes a crate's file, and returns its SHA-256 in hex. One that is not the index's
// gives a *registry.IntegrityError.
func (r *Registry) Download(ctx context.Context, release Release, to io.Writer) (string, error) {
	data, err := r.get(ctx, r.index+"config.json")
	if err != nil {
		return "", err
	}
	var config struct {
		DL   string
		Auth bool `json:"auth-required"`
	}
	if json.Unmarshal(data, &config) != nil || config.DL == "" {
		return "", errors.New("the registry's config.json does not say where its files are; check the index in cargo's settings")
	}
	if !strings.Contains(config.DL, "{") {
		config.DL = strings.TrimRight(config.DL, "/") + "/{crate}/{version}/download"
	}
	address := strings.NewReplacer("{crate}", release.Name, "{version}", release.Version, "{sha256-checksum}", release.Checksum,
		"{prefix}", prefix(release.Name), "{lowerprefix}", strings.ToLower(prefix(release.Name))).Replace(config.DL)
	files, hash := *r, sha256.New()
	if !config.Auth {
		files.token = ""
	}
	if err := files.getFile(ctx, address, io.MultiWriter(to, hash)); err != nil {
		return "", fmt.Errorf("cannot download the crate %s: %w", release.Name, err)
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	if !strings.EqualFold(sum, release.Checksum) {
		return sum, &registry.IntegrityError{Want: "sha256:" + release.Checksum, Got: "sha256:" + sum, SHA256: sum}
	}
	return sum, nil
}

// get takes a document from its start again if it is cut off, since it may have changed meanwhile.
func (r *Registry) get(ctx context.Context, address string) ([]byte, error) {
	for tries := retry.Default(); ; {
		body, err := r.open(ctx, address, nil)
		if err != nil {
			return nil, err
		}
		var data bytes.Buffer
		if err := drain(&data, body, maxIndex); !retry.Broken(err) || !tries.Again(ctx, 0) {
			return data.Bytes(), err
		}
	}
}

// getFile goes on from where it is cut off.
func (r *Registry) getFile(ctx context.Context, address string, to io.Writer) error {
	body, err := retry.Default().Resume(ctx, func(offset int64) (io.ReadCloser, error) { return r.open(ctx, address, &offset) })
	if err != nil {
		return err
	}
	return drain(to, body, maxCrate)
}

// open asks for a file from an offset or, without one, for a document, which may be compressed on
// its way. It never repeats an address in an error, since one may hold a password.
func (r *Registry) open(ctx context.Context, address string, offset *int64) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("the registry's address is not a URL; check cargo's settings")
	}
	request.Header.Set("User-Agent", "belljar")
	if r.token != "" {
		request.Header.Set("Authorization", r.token)
	}
	var from int64
	if offset != nil {
		from = *offset
		retry.AskFrom(request, from)
	}
	client := http.Client{
		Transport:     retry.Default().Transport(r.Guard.Around(r.transport, r.index, address)),
		CheckRedirect: outward.CheckRedirect, Timeout: 5 * time.Minute,
	}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, outward.Down(fmt.Errorf("%w: %s (%w); check the network and cargo's settings", registry.ErrUnreachable, request.URL.Host, failed.Err))
	} else if err != nil {
		return nil, err
	}
	switch response.StatusCode {
	case http.StatusOK, http.StatusPartialContent:
		err = retry.SkipTo(response, from)
	case http.StatusNotFound, http.StatusGone, http.StatusUnavailableForLegalReasons:
		err = fmt.Errorf("%w at %s", registry.ErrNotFound, request.URL.Host)
	default:
		next := "check the name, and the token in cargo's settings"
		if retry.Passing(response.StatusCode) {
			next = "try again later"
		}
		err = outward.DownAt(response.StatusCode, fmt.Errorf("%w: %s answered %d; %s", registry.ErrUnreachable, request.URL.Host, response.StatusCode, next))
	}
	if err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return response.Body, nil
}

// drain copies an answer, and closes it.
func drain(to io.Writer, body io.ReadCloser, limit int64) error {
	defer body.Close()
	n, err := io.Copy(to, io.LimitReader(body, limit+1))
	if n > limit {
		return fmt.Errorf("the registry sent more than %d MiB, which no crate needs", limit>>20)
	} else if retry.Broken(err) || errors.Is(err, context.DeadlineExceeded) {
		return outward.Down(fmt.Errorf("%w: its answer broke off (%w); try again", registry.ErrUnreachable, err))
	}
	return err
}
