package feed

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	"belljar/internal/bounded"
	"belljar/internal/outward"
	"belljar/internal/text"
	"belljar/internal/vetapi"
)

const (
	maxRegistryPages     = 5000
	maxRegistryPageBytes = 16 << 20
	// maxServerTargets bounds what one entry of a registry adds.
	maxServerTargets = 8
)

// ReadRegistry pages through an MCP registry's API, version 0.1. No error repeats its URL.
func ReadRegistry(ctx context.Context, base string, guard outward.Guard, enter func([]vetapi.Listing) error) error {
	address, err := url.Parse(base)
	if err != nil || address.Host == "" {
		return errors.New("its address is not a URL; write it like https://HOST")
	}
	address.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/servers"), "/v0.1") + "/v0.1/servers"
	query := address.Query()
	query.Set("limit", "100")
	query.Set("version", "latest")
	for seen := map[string]bool{}; len(seen) < maxRegistryPages; {
		address.RawQuery = query.Encode()
		data, err := download(ctx, address.String(), guard, maxRegistryPageBytes)
		if err != nil {
			return err
		}
		listings, next, err := parseRegistryPage(data)
		if err == nil {
			err = enter(listings)
		}
		if err != nil || next == "" {
			return err
		} else if seen[next] {
			break
		}
		seen[next] = true
		query.Set("cursor", next)
	}
	return errors.New("its pages never end; tell whoever runs it")
}

// parseRegistryPage passes over an entry that it cannot use, since anyone may have published it.
func parseRegistryPage(data []byte) (listings []vetapi.Listing, next string, err error) {
	var page struct {
		Servers  *[]json.RawMessage
		Metadata *struct{ NextCursor string }
	}
	if bounded.Heavy(data) || json.Unmarshal(data, &page) != nil || page.Servers == nil && page.Metadata == nil {
		return nil, "", errors.New("its answer is not a list of servers; check that it serves /v0.1/servers")
	}
	if page.Metadata != nil {
		next = page.Metadata.NextCursor
	}
	if page.Servers == nil {
		return nil, next, nil
	}
	for _, raw := range *page.Servers {
		var entry registryEntry
		if json.Unmarshal(raw, &entry) != nil || entry.Meta.Official.Status == "deleted" {
			continue
		}
		for _, target := range entry.targets() {
			listings = append(listings, vetapi.Listing{Target: target, Description: text.Cut(entry.Server.Description, 1000)})
		}
	}
	return listings, next, nil
}

type registryEntry struct {
	Server struct {
		Description string
		Packages    []struct{ RegistryType, Identifier string }
		Remotes     []struct {
			URL     string
			Headers []registryHeader
		}
		Repository struct{ URL, Subfolder string }
	}
	Meta struct {
		Official struct{ Status string } `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

type registryHeader struct{ IsRequired bool }

// targets are the server's packages and the URLs that need no settings, or else its repository.
func (e registryEntry) targets() (targets []string) {
	add := func(arg string) {
		if target, ok := listable(arg); ok && len(targets) < maxServerTargets && !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	for _, p := range e.Server.Packages {
		if kind := map[string]string{"npm": "npm", "pypi": "pypi", "oci": "oci", "cargo": "crates"}[p.RegistryType]; kind != "" {
			add(kind + ":" + p.Identifier)
		}
	}
	for _, remote := range e.Server.Remotes {
		if strings.HasPrefix(remote.URL, "http") && !strings.Contains(remote.URL, "{") && !slices.Contains(remote.Headers, registryHeader{true}) {
			add(remote.URL)
		}
	}
	if repository := e.Server.Repository; len(targets) == 0 && repository.URL != "" {
		add("git+" + strings.TrimPrefix(repository.URL, "git+") + "#subdirectory=" + repository.Subfolder)
	}
	return targets
}
