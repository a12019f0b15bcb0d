// Package feed reads the lists and the MCP registries that name the tools of the long tail.
package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"belljar/internal/outward"
	"belljar/internal/retry"
	"belljar/internal/vet/source"
)

// listable returns the name under which a target may stand in the catalogue.
func listable(arg string) (canonical string, ok bool) {
	target, err := source.ParsePublic(arg)
	return target.Canonical(), err == nil && !target.Secret()
}

// download gets a URL that the operator configured. The guard judges where it redirects to.
func download(ctx context.Context, address string, guard outward.Guard, limit int) ([]byte, error) {
	client := &http.Client{
		Transport:     retry.Default().Transport(guard.Around(http.DefaultTransport.(*http.Transport), address)),
		CheckRedirect: outward.CheckRedirect, Timeout: 2 * time.Minute,
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("its address is not a URL; write it like https://HOST")
	}
	request.Header.Set("User-Agent", "belljar")
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if retry.Passing(response.StatusCode) {
		return nil, fmt.Errorf("it answered %d; it will be asked again later", response.StatusCode)
	} else if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d; check its address", response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("it sent more than %d MiB; check its address", limit>>20)
	}
	return data, err
}
