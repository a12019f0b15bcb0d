package osv

import (
	"bytes"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
)

// A search picks, from all the records of an export, those that apply to some packages.
type search struct {
	packages map[Package][]Package // by ecosystem and name
	// seen tells, for each ecosystem asked about, whether the export has anything on it.
	seen map[string]*atomic.Bool

	mu    sync.Mutex
	found map[Package][]*record
}

func newSearch(packages []Package) *search {
	s := &search{packages: map[Package][]Package{}, seen: map[string]*atomic.Bool{}, found: map[Package][]*record{}}
	for _, p := range packages {
		subject := Package{Ecosystem: p.Ecosystem, Name: p.Name}
		s.packages[subject] = append(s.packages[subject], p)
		s.seen[p.Ecosystem] = new(atomic.Bool)
	}
	return s
}

// ecosystemFolders are the larger of the folders in which OSV publishes its export.
var ecosystemFolders = []string{
	NPM, PyPI, Go, Crates, "Maven", "NuGet", "RubyGems", "Packagist", "GIT", "Linux", "Android", "OSS-Fuzz",
	"Debian", "Ubuntu", "Alpine", "Red Hat", "SUSE", "openSUSE", "Chainguard", "Wolfi", "Bitnami", "AlmaLinux", "Rocky Linux",
}

// passesOver says whether a folder is that of an ecosystem which was not asked about.
func (s *search) passesOver(folder string) bool {
	return s.seen[folder] == nil && slices.Contains(ecosystemFolders, folder)
}

// unseen lists the ecosystems on which silence means nothing.
func (s *search) unseen() (ecosystems []string) {
	for ecosystem, seen := range s.seen {
		if !seen.Load() {
			ecosystems = append(ecosystems, ecosystem)
		}
	}
	slices.Sort(ecosystems)
	return ecosystems
}

func (s *search) use(_ int, data []byte) error { return s.consider(s.subjects(data), data) }

// consider parses a record only if it names one of the packages, as very few do.
func (s *search) consider(subjects []Package, data []byte) error {
	if !slices.ContainsFunc(subjects, func(p Package) bool { return s.packages[p] != nil }) {
		return nil
	}
	r, err := parseRecord(data)
	if err != nil {
		return err
	}
	done := map[Package]bool{}
	for _, a := range r.Affected {
		subject := a.subject()
		if done[subject] {
			continue
		}
		done[subject] = true
		for _, p := range s.packages[subject] {
			if applies, _ := r.check(p); applies {
				s.mu.Lock()
				s.found[p] = append(s.found[p], r)
				s.mu.Unlock()
			}
		}
	}
	return nil
}

// see notes that the export has something on an ecosystem, and says whether it was asked about.
func (s *search) see(ecosystem string) bool {
	seen := s.seen[ecosystem]
	if seen != nil {
		seen.Store(true)
	}
	return seen != nil
}

// subjects lists, without parsing it, every package that a record may be about.
func (s *search) subjects(data []byte) (subjects []Package) {
	var ecosystems []string
	for ecosystem := range stringsAt(data, `"ecosystem"`) {
		if s.see(ecosystem) && !slices.Contains(ecosystems, ecosystem) {
			ecosystems = append(ecosystems, ecosystem)
		}
	}
	for _, ecosystem := range ecosystems {
		for name := range stringsAt(data, `"name"`) {
			subjects = append(subjects, Package{Ecosystem: ecosystem, Name: name}.Normal())
		}
	}
	return slices.Compact(subjects)
}

// stringsAt yields the strings that JSON text gives for a quoted key, at any depth.
func stringsAt(data []byte, key string) iter.Seq[string] {
	return func(yield func(string) bool) {
		// Quotes are common in JSON, so the search starts with the key's first letter.
		for rest, needle := data, []byte(key[1:]); ; {
			_, after, found := bytes.Cut(rest, needle)
			if !found {
				return
			}
			rest = bytes.TrimLeft(after, ": \t\r\n")
			if len(rest) == 0 || rest[0] != '"' {
				continue
			}
			raw, _, closed := bytes.Cut(rest[1:], []byte(`"`))
			value := string(raw)
			if closed && bytes.IndexByte(raw, '\\') >= 0 && decode(rest[:len(raw)+2], &value) != nil {
				continue
			}
			if !yield(value) {
				return
			}
		}
	}
}
