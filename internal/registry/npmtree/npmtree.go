// Package npmtree lays out an ordinary dependency graph as npm does, in milliseconds, where npm
// needs more than a second just to load in a sandbox.
//
// It knows one rule: packages are taken from the top down, and each goes into the highest folder
// where it breaks nothing. It goes back only to swap a peer that needs nothing itself. Wherever npm
// might do more, the answer is ErrIntricate, and npm must be asked. A test holds the two together.
package npmtree

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
)

// ErrIntricate means that only npm can say what it would do.
var ErrIntricate = errors.New("the dependencies are not ordinary ones")

// The graph is a stranger's, so there is an end to the work.
const (
	maxNodes = 5000
	maxDepth = 16
	maxSteps = 5_000_000
)

// Package is one version. The same version is always the same pointer.
type Package struct {
	Name, Version string
	// Needs is keyed by the name that is imported.
	Needs map[string]Need
	// Intricate says that it brings packages of its own, which only its archive shows.
	Intricate bool

	sorted []string
}

// Need is a dependency.
type Need struct {
	Optional, Peer bool
	Accepts        func(version string) bool
	// Pick returns the version that npm would choose for this need alone, or nil if there is none.
	Pick func() (*Package, error)
}

// Placed is a package in its folder.
type Placed struct {
	*Package
	// Optional says that every way to it leads through an optional need.
	Optional bool
}

// Lay returns root and all that it needs, by their folders. Root's is "".
func Lay(root *Package) (map[string]Placed, error) {
	t := &tree{needing: map[string][]*node{}, named: map[string][]*node{}}
	top := t.add(nil, "", root)
	for len(t.waiting) > 0 {
		next := t.waiting[0]
		t.waiting = t.waiting[1:]
		if err := t.supply(next); err != nil {
			return nil, err
		}
	}
	required := top.reach(func(need Need) bool { return !need.Optional })
	placed := map[string]Placed{}
	for n := range top.reach(func(Need) bool { return true }) {
		placed[n.path] = Placed{n.Package, !required[n]}
	}
	return placed, nil
}

type tree struct {
	// needing and named list nodes by what they need, and by what they are called.
	needing, named map[string][]*node
	// waiting is in the order of turns.
	waiting      []*node
	nodes, steps int
}

type node struct {
	*Package
	parent   *node
	children map[string]*node
	path     string
	// turn sorts as npm sorts paths.
	turn     string
	depth    int
	supplied bool
}

func (t *tree) add(parent *node, name string, p *Package) *node {
	n := &node{Package: p, parent: parent, children: map[string]*node{}}
	if parent != nil {
		n.path, n.depth = strings.TrimPrefix(parent.path+"/node_modules/"+name, "/"), parent.depth+1
		n.turn, parent.children[name] = collated(n.path), n
	}
	t.nodes, t.named[name] = t.nodes+1, append(t.named[name], n)
	for needed := range p.Needs {
		t.needing[needed] = append(t.needing[needed], n)
	}
	at, _ := slices.BinarySearchFunc(t.waiting, n, func(a, b *node) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.turn, b.turn))
	})
	t.waiting = slices.Insert(t.waiting, at, n)
	return n
}

// collated maps a name to a string that sorts as the name does in English: punctuation first, and
// without regard to case.
func collated(name string) string {
	return strings.Map(func(r rune) rune {
		if i := strings.IndexRune("_-.@/~", r); i >= 0 {
			return rune(i)
		}
		return r
	}, strings.ToLower(name))
}

// names lists what p needs, in the order in which npm sees to it. The list is shared.
func (p *Package) names() []string {
	if p.sorted == nil {
		keys := make(map[string]string, len(p.Needs))
		for name := range p.Needs {
			keys[name] = collated(name)
		}
		p.sorted = slices.SortedFunc(maps.Keys(keys), func(a, b string) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), cmp.Compare(b, a)) })
	}
	return p.sorted
}

// find looks for a package as Node does, from n's folder upwards.
func (n *node) find(name string) *node {
	for ; n != nil; n = n.parent {
		if child := n.children[name]; child != nil {
			return child
		}
	}
	return nil
}

func (n *node) within(folder *node) bool {
	for n != nil && n != folder {
		n = n.parent
	}
	return n != nil
}

// has says whether one of n's needs is met. An optional peer may be absent, but not wrong.
func (n *node) has(name string) bool {
	need, found := n.Needs[name], n.find(name)
	if found == nil {
		return need.Peer && need.Optional
	}
	return need.Accepts(found.Version)
}

// reach returns n, and all that it leads to by the needs that follow picks.
func (n *node) reach(follow func(Need) bool) map[*node]bool {
	reached := map[*node]bool{n: true}
	for next := []*node{n}; len(next) > 0; next = next[1:] {
		for name, need := range next[0].Needs {
			if found := next[0].find(name); found != nil && !reached[found] && follow(need) {
				reached[found], next = true, append(next, found)
			}
		}
	}
	return reached
}

// home is the lowest folder, from n upwards, that may hold name: no package holds its own peer.
func (n *node) home(name string) *node {
	for n.parent != nil && n.Needs[name].Peer {
		n = n.parent
	}
	return n
}
