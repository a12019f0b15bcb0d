package registry

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"

	"deps.dev/util/semver"

	"belljar/internal/registry/npmtree"
)

// Lock returns the packages, in their folders, of the lock that npm would write through this proxy for
// a package.json with no lock or node_modules beside it. It returns false if npm must be asked after
// all, which includes every failure: npm then says what is wrong.
func (p *Proxy) Lock(ctx context.Context, packageJSON []byte) ([]byte, bool) {
	var root struct {
		manifest
		Overrides jsontext.Value `json:"overrides"`
	}
	if json.Unmarshal(packageJSON, &root, tolerant()) != nil || root.Overrides != nil || p.client.engines.node == "" || p.client.engines.npm == "" {
		return nil, false
	}
	g := &graph{proxy: p, packages: map[[2]text]*npmtree.Package{}, manifests: map[*npmtree.Package]*manifest{}, picks: map[[2]string]*npmtree.Package{}}
	top := g.packageOf(ctx, &root.manifest)
	if top.Intricate {
		return nil, false
	}
	placed, err := npmtree.Lay(top)
	if err != nil {
		return nil, false
	}
	entries := map[string]any{}
	for folder, at := range placed {
		m, needs := g.manifests[at.Package], map[string]string{}
		for name := range at.Needs {
			needs[name] = ""
		}
		entries[folder] = map[string]any{
			"name": m.Name, "version": m.Version, "optional": at.Optional, "os": m.OS, "cpu": m.CPU, "libc": m.Libc, "dependencies": needs,
		}
	}
	lock, err := json.Marshal(map[string]any{"packages": entries}, tolerant())
	return lock, err == nil
}

// graph shows the registry's documents to npmtree.
type graph struct {
	proxy     *Proxy
	packages  map[[2]text]*npmtree.Package
	manifests map[*npmtree.Package]*manifest
	picks     map[[2]string]*npmtree.Package
}

func (g *graph) packageOf(ctx context.Context, m *manifest) *npmtree.Package {
	p := &npmtree.Package{Name: string(m.Name), Version: string(m.Version), Needs: map[string]npmtree.Need{}}
	g.manifests[p] = m
	for _, field := range []jsontext.Value{m.Bundle, m.Bundled, m.Shrinkwrap, m.Accept} {
		p.Intricate = p.Intricate || !isBlank(field)
	}
	meta := loosely[map[string]map[string]any](m.PeersMeta)
	// A name that stands in several lists counts in the last.
	for i, field := range []jsontext.Value{m.Peers, m.Dependencies, m.Optional} {
		var specs map[string]string
		if !isBlank(field) && json.Unmarshal(field, &specs, tolerant()) != nil {
			p.Intricate = true
		}
		for name, spec := range specs {
			need, ok := g.need(ctx, name, spec)
			need.Peer = i == 0
			need.Optional = i == 2 || need.Peer && meta[name]["optional"] == true
			p.Needs[name], p.Intricate = need, p.Intricate || !ok
		}
	}
	return p
}

func isBlank(field jsontext.Value) bool {
	switch string(field) {
	case "", "null", "false", "[]", "{}":
		return true
	}
	return false
}

// need returns false for what is not in a registry.
func (g *graph) need(ctx context.Context, folder, spec string) (npmtree.Need, bool) {
	name, spec, ok := registrySpec(folder, spec)
	// Whatever is there already will do for a tag, and for any version.
	need := npmtree.Need{Accepts: func(string) bool { return true }}
	if spec = strings.TrimSpace(spec); spec != "" && spec != "*" {
		if want, err := semver.NPM.ParseConstraint(spec); err == nil {
			need.Accepts = want.Match
		} else if !isTag(spec) {
			ok = false
		}
	}
	ok = ok && validNPMName(folder)
	need.Pick = func() (*npmtree.Package, error) {
		if !ok {
			return nil, npmtree.ErrIntricate
		}
		return g.pick(ctx, name, spec)
	}
	return need, ok
}

// isTag leaves out what npm might read as a range, or as a file.
func isTag(spec string) bool { return strings.Trim(spec, "abcdefghijklmnopqrstuvwxyz-") == "" }

func (g *graph) pick(ctx context.Context, name, spec string) (*npmtree.Package, error) {
	if p, ok := g.picks[[2]string{name, spec}]; ok {
		return p, ctx.Err()
	}
	if len(g.picks) == prefetchSteps {
		return nil, npmtree.ErrIntricate
	}
	doc, err := g.proxy.client.packument(ctx, name, abbreviated)
	if errors.Is(err, ErrNotFound) {
		doc = &packument{}
	} else if err != nil {
		return nil, err
	}
	if g.proxy.Offers != nil {
		doc = doc.forGuest("", g.proxy.Offers)
	}
	var p *npmtree.Package
	if m := doc.pick(spec, g.proxy.client.engines); m != nil {
		if p = g.packages[[2]text{m.Name, m.Version}]; p == nil {
			p = g.packageOf(ctx, m)
			g.packages[[2]text{m.Name, m.Version}] = p
		}
	}
	g.picks[[2]string{name, spec}] = p
	return p, nil
}
