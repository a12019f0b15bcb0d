package registry

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"

	"belljar/internal/registry/npmtree"
)

// The documents are strangers', so past any of these the graph is left to npm, whose sandbox has limits.
const (
	lockNeeds    = 100_000   // in all the versions that are picked
	lockVersions = 2_000_000 // that are looked through
	lockBytes    = 32 << 20  // of manifests, counted once for each folder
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
	g := &graph{
		proxy: p, packages: map[[2]text]*npmtree.Package{}, manifests: map[*npmtree.Package]*manifest{},
		picks: map[[2]string]*npmtree.Package{}, spellings: map[string]string{},
	}
	top := g.packageOf(ctx, &root.manifest)
	if top.Intricate {
		return nil, false
	}
	placed, err := npmtree.Lay(top)
	if err != nil || g.unread {
		return nil, false
	}
	entries, weight := map[string]any{}, 0
	for folder, at := range placed {
		m, needs := g.manifests[at.Package], map[string]string{}
		if weight += m.weight(); weight > lockBytes {
			return nil, false
		}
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
	// spellings has each folder's name by its lower case, which is how npm tells them apart.
	spellings       map[string]string
	needs, versions int
	// unread says that some package's needs are not all known.
	unread bool
}

func (g *graph) packageOf(ctx context.Context, m *manifest) *npmtree.Package {
	p := &npmtree.Package{Name: string(m.Name), Version: string(m.Version), Needs: map[string]npmtree.Need{}}
	g.manifests[p] = m
	for _, field := range []jsontext.Value{m.Bundle, m.Bundled, m.Shrinkwrap, m.Accept} {
		p.Intricate = p.Intricate || !isBlank(field)
	}
	var meta map[string]struct {
		Optional bool `json:"optional"`
	}
	if !isBlank(m.PeersMeta) && json.Unmarshal(m.PeersMeta, &meta, tolerant()) != nil {
		p.Intricate = true
	}
	// A name that stands in several lists counts in the last.
	for i, field := range []jsontext.Value{m.Peers, m.Dependencies, m.Optional} {
		var specs map[string]*string
		if !isBlank(field) && json.Unmarshal(field, &specs, tolerant()) != nil {
			p.Intricate = true
		}
		for name, spec := range specs {
			if g.needs++; spec == nil || g.needs > lockNeeds {
				p.Intricate, g.unread = true, true
				return p
			}
			need, ok := g.need(ctx, name, *spec)
			need.Peer = i == 0
			need.Optional = i == 2 || need.Peer && meta[name].Optional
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

// need returns false for what is not in a registry, and for what npm might read otherwise.
func (g *graph) need(ctx context.Context, folder, given string) (npmtree.Need, bool) {
	name, spec, ok := registrySpec(folder, given)
	spec = strings.Trim(spec, " ")
	ok = ok && g.isPlainFolder(folder) && !namesArchive(strings.TrimSpace(given)) && (isPlainRange(spec) || isTag(spec))
	// Whatever is there already will do for a tag, and for any version.
	need := npmtree.Need{Accepts: func(string) bool { return true }}
	if ok && spec != "" && spec != "*" {
		want, err := parseRange(spec)
		if ok = (err != nil) == isTag(spec); err == nil {
			need.Accepts = want.match
		}
	}
	need.Pick = func() (*npmtree.Package, error) {
		if !ok {
			return nil, npmtree.ErrIntricate
		}
		return g.pick(ctx, name, spec)
	}
	return need, ok
}

func (g *graph) isPlainFolder(name string) bool {
	lower := strings.ToLower(name)
	g.spellings[lower] = cmp.Or(g.spellings[lower], name)
	return validNPMName(name) && g.spellings[lower] == name && lower != "node_modules" && lower != "favicon.ico"
}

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
	if g.versions += len(doc.Versions); g.versions > lockVersions {
		return nil, npmtree.ErrIntricate
	}
	if g.proxy.Offers != nil {
		doc = doc.forGuest("", g.proxy.Offers)
	}
	var p *npmtree.Package
	if m := doc.pick(spec, g.proxy.client.engines); m != nil {
		if !g.isSurePick(m, spec) {
			return nil, npmtree.ErrIntricate
		}
		if p = g.packages[[2]text{m.Name, m.Version}]; p == nil {
			p = g.packageOf(ctx, m)
			g.packages[[2]text{m.Name, m.Version}] = p
		}
	}
	g.picks[[2]string{name, spec}] = p
	return p, nil
}

// isSurePick is false where pick, which is content with a good guess, may not have chosen as npm would.
func (g *graph) isSurePick(m *manifest, spec string) bool {
	var needs struct {
		Node string `json:"node"`
		NPM  string `json:"npm"`
	}
	if m.Engines.Kind() == '{' && json.Unmarshal(m.Engines, &needs, tolerant()) != nil {
		return false
	}
	version := string(m.Version)
	if (spec == "" || spec == "*") && isPrerelease(version) && m.fitness(g.proxy.client.engines) != bestFitness {
		return false
	}
	// One that we count as unfit was picked for want of a better, or by its number.
	sure := func(needs, have string) bool {
		return len(needs) <= maxRange && manyBounds().MatchString(needs) || !accepts(text(needs), have)
	}
	return plainVersion().MatchString(version) && sure(needs.Node, g.proxy.client.engines.node) && sure(needs.NPM, g.proxy.client.engines.npm)
}
