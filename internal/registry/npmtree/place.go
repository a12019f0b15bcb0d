package npmtree

import (
	"cmp"
	"slices"

	"deps.dev/util/semver"
)

// supply places what n needs and lacks.
func (t *tree) supply(n *node) error {
	n.supplied = true
	lacking := slices.DeleteFunc(slices.Clone(n.names()), n.has)
	for _, name := range lacking {
		need := n.Needs[name]
		if need.Peer && n.parent != nil {
			return ErrIntricate // It came with n, so something has got in its way since.
		}
		p, err := need.Pick()
		if p == nil || err != nil {
			return cmp.Or(err, ErrIntricate)
		}
		g := &group{tree: t, asker: n, members: map[string]*Package{name: p}}
		if err := g.gather(p); err != nil {
			return err
		}
		if !n.has(name) {
			if err := g.place(name, need, n); err != nil {
				return err
			}
		}
		// npm may meet n's other needs with this group's choices, or not, by the order of n's file.
		if g.disputed && slices.ContainsFunc(lacking, func(other string) bool {
			member, found := g.members[other], n.find(other)
			return other != name && member != nil && (member.hasPeers() || found == nil || found.Package != member)
		}) {
			return ErrIntricate
		}
	}
	return nil
}

// group is a package with its peers and theirs, which must all find room together.
type group struct {
	*tree
	asker   *node
	members map[string]*Package
	// disputed says that some member would have picked another version of a peer than it got.
	disputed bool
}

func (p *Package) hasPeers() bool {
	return slices.ContainsFunc(p.names(), func(name string) bool { return p.Needs[name].Peer })
}

// gather adds p's peers, and theirs.
func (g *group) gather(p *Package) error {
	if g.spent(len(p.Needs)) {
		return ErrIntricate
	}
	for _, name := range p.names() {
		need := p.Needs[name]
		if !need.Peer {
			continue
		}
		peer, err := g.pickPeer(name, need)
		known := g.members[name]
		switch {
		case err != nil:
			return err
		case peer == nil && need.Optional && known == nil:
			continue
		case peer == nil, !need.Accepts(cmp.Or(known, peer).Version), g.spent(1):
			return ErrIntricate
		case known != nil:
			g.disputed = g.disputed || known != peer
		default:
			g.members[name] = peer
			if err := g.gather(peer); err != nil {
				return err
			}
		}
	}
	return nil
}

// pickPeer prefers what the asker would pick for itself, and otherwise finds one that suits both.
func (g *group) pickPeer(name string, need Need) (*Package, error) {
	own, asked := g.asker.Needs[name]
	if !asked {
		return need.Pick()
	}
	p, err := own.Pick()
	if p != nil && !need.Accepts(p.Version) && !need.Optional && len(p.Needs) == 0 {
		p, err = need.Pick()
		g.disputed = true
	}
	if p == nil || !own.Accepts(p.Version) {
		return nil, cmp.Or(err, ErrIntricate)
	}
	return p, nil
}

func (t *tree) spent(steps int) bool {
	t.steps += steps
	return t.steps > maxSteps || t.nodes > maxNodes
}

// place puts a member as high above from as it fits, and then the peers that it lacks there.
func (g *group) place(name string, need Need, from *node) error {
	p, lowest := g.members[name], from.home(name)
	// The versions of npm differ over an optional peer that is there, but wrong.
	if p == nil || p.Intricate || !need.Accepts(p.Version) || need.Peer && need.Optional {
		return ErrIntricate
	}
	var best *node
	for folder := lowest; folder != nil; folder = folder.parent {
		folder = folder.home(name)
		fits, err := g.fits(name, need, folder, lowest, map[string]bool{})
		if err != nil {
			return err
		} else if !fits {
			break
		}
		best = folder
	}
	if best == nil || best.depth == maxDepth {
		return ErrIntricate
	}
	n := lowest.find(name)
	if n != nil && n.parent.within(best) {
		if n.parent != best || !g.canSwap(name, n, p) {
			return ErrIntricate
		}
		n.Package = p
	} else {
		n = g.add(best, name, p)
	}
	if g.unsettles(name, n) {
		return ErrIntricate
	}
	for _, peer := range p.names() {
		if need := p.Needs[peer]; need.Peer && !n.has(peer) {
			if err := g.place(peer, need, lowest); err != nil {
				return err
			}
		}
	}
	return nil
}

// fits says whether a member and its peers can be had in folder. It can go no lower than lowest.
func (g *group) fits(name string, need Need, folder, lowest *node, tried map[string]bool) (bool, error) {
	p := g.members[name]
	tried[name] = true
	if g.spent(1 + folder.depth*len(g.needing[name]) + len(p.Needs)) {
		return false, ErrIntricate
	}
	if there := folder.children[name]; there != nil {
		if need.Accepts(there.Version) || need.Peer && g.canSwap(name, there, p) {
			return true, nil
		}
		// Only a peer may take the place of a newer version.
		if folder == lowest || (need.Peer || semver.NPM.Compare(p.Version, there.Version) >= 0) && g.couldReplace(name, there, p) {
			return false, ErrIntricate
		}
		return false, nil
	}
	if own, ok := folder.Needs[name]; ok && !own.Accepts(p.Version) {
		return false, nil
	}
	if above := folder.find(name); above != nil && folder != g.asker {
		for _, n := range g.needing[name] {
			if n.within(folder) && n.find(name) == above && n.has(name) && !n.Needs[name].Accepts(p.Version) {
				return false, nil
			}
		}
	}
	for _, peer := range p.names() {
		if need := p.Needs[peer]; need.Peer && g.members[peer] != nil && !tried[peer] {
			if fits, err := g.fits(peer, need, folder.home(peer), lowest.home(peer), tried); !fits {
				return false, err
			}
		}
	}
	return true, nil
}

// canSwap says whether p can take old's place, with nothing else to be done.
func (t *tree) canSwap(name string, old *node, p *Package) bool {
	return len(old.Needs)+len(p.Needs) == 0 && old.Name == p.Name && t.couldReplace(name, old, p)
}

// couldReplace is false only if p would fail a user of old that would outlive old.
func (t *tree) couldReplace(name string, old *node, p *Package) bool {
	own := old.reach(func(Need) bool { return !t.spent(1) })
	if t.spent(len(t.needing[name])) {
		return true
	}
	for _, n := range t.needing[name] {
		if !own[n] && n.find(name) == old && !n.Needs[name].Accepts(p.Version) {
			return false
		}
	}
	return true
}

// unsettles says whether the newly placed n would make npm go back: because it lies inside itself,
// fails a package that has had its turn, or could stand in for a copy further down.
func (t *tree) unsettles(name string, n *node) bool {
	for _, other := range t.named[name] {
		if other == n {
			continue
		}
		same := other.Package == n.Package
		if same && n.within(other) || other.parent.within(n.parent) && (same || t.couldReplace(name, other, n.Package)) {
			return true
		}
	}
	for _, user := range t.needing[name] {
		if user.supplied && user.find(name) == n && !user.has(name) {
			return true
		}
	}
	return t.spent(len(t.named[name]) + len(t.needing[name]))
}
