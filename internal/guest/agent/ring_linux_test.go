package agent

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"belljar/internal/guest"
)

func TestARingKeepsTheLatestBytesAndTheirStreams(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var r ring
		var all, kinds []byte
		for i, size := range rapid.SliceOfN(rapid.OneOf(rapid.IntRange(0, 9), rapid.IntRange(0, ringSize)), 0, 12).Draw(t, "sizes") {
			kind := rapid.SampledFrom([]guest.Kind{guest.Stdout, guest.Stderr}).Draw(t, "kind")
			data := bytes.Repeat([]byte{byte(i), 100, 101}, size/3+1)[:size]
			all, kinds = append(all, data...), append(kinds, bytes.Repeat([]byte{byte(kind)}, size)...)
			r.write(kind, data)
			clear(data)
		}
		if kept := r.size(); kept < min(r.end, ringSize) || kept > ringSize+segmentSize || r.end != int64(len(all)) {
			t.Fatalf("it keeps %d of %d", kept, len(all))
		}
		for offset := max(rapid.Int64Range(0, r.end).Draw(t, "offset"), r.end-r.size()); offset < r.end; {
			s := r.read(offset)
			if s.offset != offset || len(s.data) == 0 || !bytes.HasPrefix(all[offset:], s.data) || bytes.Count(kinds[offset:][:len(s.data)], []byte{byte(s.kind)}) != len(s.data) {
				t.Fatalf("at %d it has %d bytes of stream %d, from %d", offset, len(s.data), s.kind, s.offset)
			}
			offset += int64(len(s.data))
		}
	})
}
