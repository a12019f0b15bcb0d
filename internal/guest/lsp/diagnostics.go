package lsp

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"belljar/internal/api"
)

const (
	// maxKept bounds the bytes of a server's diagnostics, in which each file counts for overhead more.
	maxKept  = 16 << 20
	overhead = 1 << 10
	// settle is how long a server must be silent about a file. Many tell of syntax first, and of types later.
	settle = 300 * time.Millisecond
)

// diagnostics holds the latest that a server said of each file.
type diagnostics struct {
	lock  sync.Mutex
	files map[string]*finding
	size  int
	// news is closed, and replaced, at each change.
	news chan struct{}
}

type finding struct {
	list json.RawMessage
	// version is that of the text that was last sent, if one was, and heard is zero until the server speaks of it.
	version int
	heard   time.Time
}

func cost(file string, f *finding) int { return overhead + len(file) + len(f.list) }

// put needs the lock. A nil f forgets the file.
func (d *diagnostics) put(file string, f *finding) {
	if old := d.files[file]; old != nil {
		d.size -= cost(file, old)
		delete(d.files, file)
	}
	if f != nil {
		d.files[file] = f
		d.size += cost(file, f)
	}
	close(d.news)
	d.news = make(chan struct{})
}

func (d *diagnostics) drop(file string) {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.put(file, nil)
}

// expect marks what is known of a file as stale, until the server speaks of a version of it.
func (d *diagnostics) expect(file string, version int) {
	d.lock.Lock()
	defer d.lock.Unlock()
	f := &finding{version: version}
	if old := d.files[file]; old != nil {
		f.list = old.list
	}
	d.put(file, f)
}

func (d *diagnostics) publish(params json.RawMessage) {
	var said struct {
		URI         string
		Version     int
		Diagnostics json.RawMessage
	}
	if json.Unmarshal(params, &said) == nil && pathOf(said.URI) != "" {
		d.record(pathOf(said.URI), said.Version, said.Diagnostics)
	}
}

func (d *diagnostics) record(file string, version int, list json.RawMessage) {
	d.lock.Lock()
	defer d.lock.Unlock()
	f := &finding{list: list, heard: time.Now()}
	if old := d.files[file]; old != nil {
		if version > 0 && version < old.version {
			return
		}
		f.version = old.version
	}
	d.put(file, f)
	// The files that nobody asked about make room first.
	for other, kept := range d.files {
		if d.size <= maxKept {
			break
		} else if kept.version == 0 {
			d.put(other, nil)
		}
	}
	if d.size > maxKept {
		d.put(file, &finding{version: f.version})
	}
}

// maxListed bounds the diagnostics that are given for one file.
const maxListed = 10_000

func (f *finding) describe(file string) api.FileDiagnostics {
	out := api.FileDiagnostics{Path: file, Diagnostics: []json.RawMessage{}, Stale: f == nil || f.heard.IsZero()}
	if f == nil {
		return out
	}
	items := json.NewDecoder(bytes.NewReader(f.list))
	if start, _ := items.Token(); start != json.Delim('[') {
		return out
	}
	for len(out.Diagnostics) < maxListed && items.More() {
		var item json.RawMessage
		if items.Decode(&item) != nil {
			break
		}
		out.Diagnostics = append(out.Diagnostics, item)
	}
	return out
}

// all lists the files that have diagnostics, or may have.
func (d *diagnostics) all() []api.FileDiagnostics {
	d.lock.Lock()
	files := maps.Clone(d.files)
	d.lock.Unlock()
	list := []api.FileDiagnostics{}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if found := files[file].describe(file); found.Stale || len(found.Diagnostics) > 0 {
			list = append(list, found)
		}
	}
	return list
}

// diagnose gives a file's diagnostics, as it is on the disk. It waits for them for so long at most.
func (s *session) diagnose(ctx context.Context, file string, wait time.Duration) (none api.FileDiagnostics, _ error) {
	if err := s.sync(ctx, file, true); err != nil {
		return none, err
	}
	patience, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	if s.can("diagnosticProvider") {
		answer, _ := s.call(patience, "textDocument/diagnostic", object{"textDocument": object{"uri": uriOf(file)}})
		// A server that fails at this may still publish them.
		if items := section(answer.Result, "items"); items != nil {
			s.record(file, 0, items)
			return (&finding{list: items, heard: time.Now()}).describe(file), nil
		}
	}
	for {
		s.lock.Lock()
		f, news := s.files[file], s.news
		s.lock.Unlock()
		var settled <-chan time.Time
		if f != nil && !f.heard.IsZero() {
			settled = time.After(time.Until(f.heard.Add(settle)))
		}
		select {
		case <-news:
		case <-settled:
			return f.describe(file), nil
		case <-patience.Done():
			return f.describe(file), context.Cause(ctx)
		case <-s.life.Done():
			return none, context.Cause(s.life)
		}
	}
}
