package registry

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/url"

	"golang.org/x/net/html"

	"belljar/internal/bounded"
)

// The bounds on the memory that one reply takes.
const (
	maxEntry = 8 << 20 // one version, or one value, of JSON
	maxTag   = 1 << 20 // of HTML
	maxKept  = bounded.MaxWeight
	// These are added to the text of what is kept, for its struct.
	releaseWeight = 1 << 10
	labelWeight   = 128
)

// excess is a reply that would take too much memory.
type excess int

const (
	errLongEntry excess = iota
	errLongTag
	errCrowded
)

func (e excess) Error() string {
	return [...]string{
		errLongEntry: fmt.Sprintf("one of its entries is larger than the limit of %s", byteSize(maxEntry)),
		errLongTag:   fmt.Sprintf("one of its tags is larger than the limit of %s", byteSize(maxTag)),
		errCrowded:   fmt.Sprintf("its list of releases would take more than %s of memory", byteSize(maxKept)),
	}[e]
}

// unparsed is the error for a reply that a parser gave up on.
func unparsed(cause error) error {
	if e, ok := errors.AsType[excess](cause); ok {
		return e
	}
	switch {
	case errors.Is(cause, bounded.ErrTooLarge):
		return errCrowded
	case errors.Is(cause, html.ErrBufferExceeded):
		return errLongTag
	}
	return errMalformed
}

// tally is the weight of what has been kept of a reply.
type tally int

func (t *tally) add(weight int) error {
	if *t += tally(weight); *t > maxKept {
		return errCrowded
	}
	return nil
}

// entryReader decodes JSON and bounds each entry, since a decoder buffers a whole token, however long.
type entryReader struct {
	dec  *jsontext.Decoder
	from io.Reader
	read int64
	// start gives the offset of the entry that is being read.
	start func() int64
	// member is the offset of the one that members has come to.
	member int64
}

// newEntryReader takes each token for an entry.
func newEntryReader(from io.Reader) *entryReader {
	r := &entryReader{from: from}
	r.dec = jsontext.NewDecoder(r, tolerant())
	r.start = r.dec.InputOffset
	return r
}

func (r *entryReader) Read(p []byte) (int, error) {
	room := r.start() + maxEntry - r.read
	if room <= 0 {
		return 0, errLongEntry
	}
	n, err := r.from.Read(p[:min(int64(len(p)), room)])
	r.read += int64(n)
	return n, err
}

// members calls read for each member of an object, which is then one entry. Null has none.
func (r *entryReader) members(read func(name string) error) error {
	r.start = func() int64 { return r.member }
	open, err := r.dec.ReadToken()
	if err != nil || open.Kind() == 'n' {
		return err
	} else if open.Kind() != '{' {
		return errMalformed
	}
	for {
		r.member = r.dec.InputOffset()
		name, err := r.dec.ReadToken()
		if err != nil || name.Kind() == '}' {
			return err
		}
		if err := read(name.String()); err != nil {
			return err
		}
	}
}

// end fails unless nothing follows the document.
func (r *entryReader) end() error {
	if _, err := r.dec.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.Join(errMalformed, err)
	}
	return nil
}

// readPage decodes a document of which nearly all is kept.
func readPage(from io.Reader, into any) error {
	r := newEntryReader(bounded.JSON(from))
	if err := json.UnmarshalDecode(r.dec, into); err != nil {
		return err
	}
	return r.end()
}

// admit adds a file within the bound. One that is dropped counts too, as does the base, which a
// page can make long so that each short link costs much.
func (p *project) admit(f pypiFile, base *url.URL) error {
	weight, before := releaseWeight+len(base.Path), len(p.Files)
	if p.add(f, base); len(p.Files) > before {
		f = p.Files[before]
		weight += len(f.Filename) + len(f.URL) + len(f.RequiresPython) + len(f.Yanked)
	}
	return p.kept.add(weight)
}
