package registry

import (
	"context"
	"encoding/json/jsontext"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Prefetch warms the packuments and tarballs that npm is likely to pick for
// deps, which maps names to ranges. Run it while npm resolves. It returns when
// it is done or ctx ends; whoever really needs a file will meet its errors.
// Unless got is nil, it is called with each tarball, concurrently.
func (c *Client) Prefetch(ctx context.Context, deps map[string]string, got func(Archive)) {
	p := &prefetch{client: c, downloads: make(slots, downloadRequests-2)}
	c.walk(ctx, deps, func(ctx context.Context, r Release) {
		if archive, ok := p.download(ctx, r); ok && got != nil {
			got(archive)
		}
	})
}

// prefetch is one Prefetch.
type prefetch struct {
	client    *Client
	downloads slots // fewer than the client has, to leave some for what is surely needed
	bytes     atomic.Int64
}

func (p *prefetch) download(ctx context.Context, r Release) (Archive, bool) {
	// Without a digest, the file could not be found in the cache again.
	if r.Integrity == "" || p.downloads.acquire(ctx) != nil {
		return Archive{}, false
	}
	defer p.downloads.release()
	if p.bytes.Load() >= p.client.limits.prefetchBytes {
		return Archive{}, false
	}
	archive, err := p.client.Download(ctx, r)
	if info, err := os.Stat(archive.Path); err == nil {
		p.bytes.Add(info.Size())
	}
	return archive, err == nil
}

// walk calls found, concurrently, with each version that npm is likely to pick for deps.
func (c *Client) walk(ctx context.Context, deps map[string]string, found func(context.Context, Release)) {
	w := &walk{client: c, found: found, seen: map[string]bool{}}
	for name, spec := range deps {
		w.visit(ctx, name, spec, true) // Any of them may be optional, and for another platform.
	}
	w.wg.Wait()
}

type walk struct {
	client *Client
	found  func(context.Context, Release)
	wg     sync.WaitGroup

	mu   sync.Mutex
	seen map[string]bool
}

// first reports whether key is new, and within the walk's bounds.
func (w *walk) first(key string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen[key] || len(w.seen) >= prefetchSteps {
		return false
	}
	w.seen[key] = true
	return true
}

func (w *walk) visit(ctx context.Context, name, spec string, optional bool) {
	name, spec, ok := registrySpec(name, spec)
	if !ok || !w.first("spec "+name+" "+spec) {
		return
	}
	w.wg.Go(func() {
		p, err := w.client.packument(ctx, name, abbreviated)
		if err != nil {
			return
		}
		m := p.pick(spec, w.client.engines)
		if m == nil || optional && !m.runsOnLinux(runtime.GOARCH) || !w.first("version "+name+" "+string(m.Version)) {
			return
		}
		w.visitDependencies(ctx, m)
		w.found(ctx, p.release(m))
	})
}

func (w *walk) visitDependencies(ctx context.Context, m *manifest) {
	bundle := m.Bundle
	if bundle == nil {
		bundle = m.Bundled
	}
	bundled := loosely[[]text](bundle)
	optional := loosely[map[string]text](m.Optional)
	for name, spec := range optional {
		w.visit(ctx, name, string(spec), true)
	}
	for name, spec := range loosely[map[string]text](m.Dependencies) {
		// Publishing copies optional dependencies into this list.
		if _, isOptional := optional[name]; !isOptional && string(bundle) != "true" && !slices.Contains(bundled, text(name)) {
			w.visit(ctx, name, string(spec), false)
		}
	}
	meta := loosely[map[string]map[string]any](m.PeersMeta)
	for name, spec := range loosely[map[string]text](m.Peers) {
		if meta[name]["optional"] != true {
			w.visit(ctx, name, string(spec), false)
		}
	}
}

// registrySpec sees through an alias, and refuses what is not in a registry: git, URLs and paths.
func registrySpec(name, spec string) (_, _ string, ok bool) {
	if alias, isAlias := strings.CutPrefix(spec, "npm:"); isAlias {
		name, spec = alias, ""
		if at := strings.LastIndexByte(alias, '@'); at > 0 {
			name, spec = alias[:at], alias[at+1:]
		}
	}
	return name, spec, validNPMName(name) && !strings.ContainsAny(spec, ":/")
}

// runsOnLinux assumes glibc. A wrong guess only makes an install slower.
func (m *manifest) runsOnLinux(arch string) bool {
	switch arch {
	case "amd64":
		arch = "x64"
	case "386":
		arch = "ia32"
	case "ppc64le":
		arch = "ppc64"
	}
	return admits(m.OS, "linux") && admits(m.CPU, text(arch)) && admits(m.Libc, "glibc")
}

// admits applies an os, cpu or libc field: a name or a list, with "!" to exclude.
func admits(field jsontext.Value, value text) bool {
	list := loosely[[]text](field)
	if one := loosely[text](field); one != "" {
		list = []text{one}
	}
	if slices.Contains(list, "!"+value) {
		return false
	}
	onlyExcludes := !slices.ContainsFunc(list, func(t text) bool { return !strings.HasPrefix(string(t), "!") })
	return onlyExcludes || slices.Contains(list, value) || slices.Contains(list, "any")
}
