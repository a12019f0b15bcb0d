package oci

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"belljar/internal/outward"
	"belljar/internal/retry"
	"belljar/internal/text"
)

var (
	errRedirect = errors.New("it redirects without end, to an internal address, or from https to http")
	// errChallenged means that a request without a token was told where to get one.
	errChallenged = errors.New("it wants a token")
)

// refusal explains the registry's own answer, with the reason that it gives.
func (r *Remote) refusal(response *http.Response, manifest bool) error {
	host := r.repository.RegistryStr()
	isBearer := func(value string) bool { return strings.HasPrefix(strings.ToLower(value), "bearer ") }
	switch {
	case response.StatusCode == http.StatusNotFound && !manifest:
		return fmt.Errorf("%s lacks a part of the image, and belljar fetches no foreign layer from elsewhere; give a `docker save` archive", host)
	case response.StatusCode == http.StatusUnauthorized && !isBearer(response.Request.Header.Get("Authorization")) &&
		slices.ContainsFunc(response.Header.Values("WWW-Authenticate"), isBearer):
		return r.status(response.StatusCode, errChallenged)
	}
	var body struct{ Errors []struct{ Message string } }
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&body) // It may be in any format.
	if len(body.Errors) == 0 || body.Errors[0].Message == "" {
		return r.status(response.StatusCode, nil)
	}
	return r.status(response.StatusCode, errors.New(text.Cut(text.Line(body.Errors[0].Message), 200)))
}

// status words a refusal. Its reason may be nil.
func (r *Remote) status(code int, reason error) error {
	host := r.repository.RegistryStr()
	what, next := fmt.Sprintf("answered with status %d", code), "give a `docker save` archive"
	switch {
	case code == http.StatusNotFound:
		return fmt.Errorf("%s has no such image; check its name and tag", host)
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		what, next = "refused access", "check the image's name, or run `docker login "+host+"`"
	case code == http.StatusTooManyRequests:
		what, next = what+", its limit on pulls", "try again later, or run `docker login "+host+"` for a higher one"
	case retry.Passing(code):
		next = "try again later, or " + next
	}
	if reason != nil {
		return outward.DownAt(code, fmt.Errorf("%s %s (%w); %s", host, what, reason, next))
	}
	return outward.DownAt(code, fmt.Errorf("%s %s; %s", host, what, next))
}

// explain words any other failure. It never quotes a token service, whose answers may hold credentials.
func (r *Remote) explain(err error) error {
	host := r.repository.RegistryStr()
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		// This is how OAuth refuses an identity token that has expired.
		if refusal.StatusCode == http.StatusBadRequest && refusal.Request != nil && refusal.Request.Method == http.MethodPost {
			return r.status(http.StatusUnauthorized, nil)
		}
		return r.status(refusal.StatusCode, nil)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // A redirect's address may hold a token.
	}
	switch {
	case errors.Is(err, outward.ErrRefused):
		return fmt.Errorf("%s, or a host that it names, is refused: %w", host, outward.ErrRefused)
	case errors.Is(err, errRedirect):
		return fmt.Errorf("%s is not followed: %w; give a `docker save` archive", host, errRedirect)
	case strings.Contains(err.Error(), "no token in bearer response"): // The library has no type for it.
		return r.status(http.StatusUnauthorized, errors.New("its token service gave no token"))
	}
	return outward.Down(fmt.Errorf("cannot reach %s (%s); check your connection, or give a `docker save` archive", host, text.Cut(err.Error(), 200)))
}
