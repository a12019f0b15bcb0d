package agent

import (
	"slices"
	"sort"

	"belljar/internal/guest"
)

const (
	// ringSize is the least that a log keeps of a job's latest output, unless that changes stream very often.
	ringSize = 1 << 20
	// Output is kept, and dropped, in segments of one stream each.
	segmentSize = 32 << 10
	maxSegments = 16 << 10
)

// ring is a job's latest output. Offsets count both streams together, from the job's start.
type ring struct {
	segments []segment
	end      int64
}

// segment's bytes never change, so a reader may keep them.
type segment struct {
	kind   guest.Kind
	offset int64
	data   []byte
}

func (r *ring) write(kind guest.Kind, data []byte) {
	for chunk := range slices.Chunk(data, segmentSize) {
		if n := len(r.segments) - 1; n >= 0 && r.segments[n].kind == kind && len(r.segments[n].data)+len(chunk) <= segmentSize {
			r.segments[n].data = append(r.segments[n].data, chunk...)
		} else {
			r.segments = append(r.segments, segment{kind, r.end, slices.Clone(chunk)})
		}
		r.end += int64(len(chunk))
	}
	r.keep(ringSize)
}

// keep drops the segments that hold none of the last size bytes.
func (r *ring) keep(size int64) {
	for len(r.segments) > maxSegments || len(r.segments) > 0 && r.segments[0].offset+int64(len(r.segments[0].data)) <= r.end-size {
		r.segments[0] = segment{}
		r.segments = r.segments[1:]
	}
}

// read returns the first bytes that are still kept from offset on. At the end there are none.
func (r *ring) read(offset int64) segment {
	i := sort.Search(len(r.segments), func(i int) bool { return r.segments[i].offset+int64(len(r.segments[i].data)) > offset })
	if i == len(r.segments) {
		return segment{offset: r.end}
	}
	s := r.segments[i]
	skip := max(0, offset-s.offset)
	return segment{s.kind, s.offset + skip, s.data[skip:]}
}

func (r *ring) size() int64 { return r.end - r.read(0).offset }
