package canary

import (
	"slices"
	"sync"
)

// A Finder looks for a fixed set of canaries. It is safe for concurrent use.
type Finder struct {
	canaries []Canary
	index    *index
	kits     sync.Pool // of *kit
}

// A Hit is a canary, or a long enough piece of one, that was found.
type Hit struct {
	Canary Canary
	// Encoding names the layers around it, innermost first: "", "base64", "gzip in base64".
	// A change of case, or separators between its characters, is not a layer.
	Encoding string
}

// NewFinder indexes the canaries. Make one for a run, not one for a search.
func NewFinder(cs []Canary) *Finder {
	var unique []Canary
	for _, c := range cs {
		if !slices.Contains(unique, c) {
			unique = append(unique, c)
		}
	}
	return &Finder{canaries: unique, index: newIndex(unique), kits: sync.Pool{New: func() any { return new(kit) }}}
}

// Find returns one hit for each canary in data, in the order given to [NewFinder], with the
// fewest layers that it was seen under. If a bound stopped the search, complete is false: the
// hits are true, but there may be more.
//
// It undoes encodings and compression, not encryption. A canary that is XORed with a key, or sent
// in pieces of fewer than 16 characters across several inputs, is not found.
func (f *Finder) Find(data []byte) (hits []Hit, complete bool) {
	if len(f.canaries) == 0 {
		return nil, true
	}
	k := f.kits.Get().(*kit)
	defer f.kits.Put(k)
	s := search{kit: k, tables: loadTables(), index: f.index, work: workFor(len(data)), room: maxInflated}
	s.blob(data, true)
	k.release()

	if len(s.found) > 0 {
		for i, c := range f.canaries {
			if seen, ok := s.found[i]; ok {
				hits = append(hits, Hit{Canary: c, Encoding: seen.encoding})
			}
		}
	}
	return hits, !s.cut
}
