package audit

import (
	"bytes"
	"sort"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/audit/secrets"
)

// withLineFeeds mends a document whose lines all end in a bare carriage return.
func withLineFeeds(data []byte) []byte {
	if bytes.Contains(data, []byte("\n")) {
		return data
	}
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
}

// source is a file's text, from which lines are quoted.
type source struct {
	data []byte
	// starts has the offset of each line. It is made at first need.
	starts []int
}

const (
	snippetLength = 200
	// longLine is that of a minified file, of which only a part is worth quoting.
	longLine = 400
)

func (s *source) index() []int {
	if s.starts == nil {
		s.starts = []int{0}
		for at := 0; ; {
			n := bytes.IndexByte(s.data[at:], '\n')
			if n < 0 {
				break
			}
			at += n + 1
			s.starts = append(s.starts, at)
		}
	}
	return s.starts
}

func (s *source) lineAt(offset int) int { return sort.SearchInts(s.index(), offset+1) }

func (s *source) line(number int) []byte {
	starts := s.index()
	if number < 1 || number > len(starts) {
		return nil
	}
	if number == len(starts) {
		return s.data[starts[number-1]:]
	}
	return s.data[starts[number-1] : starts[number]-1]
}

// snippet quotes a line, or in a long one what stands at column.
func (s *source) snippet(number, column int) string {
	line, lead := s.line(number), ""
	if len(line) > longLine && column > 0 && column < len(line) {
		line, lead = line[column:], "…"
	}
	// A secret is masked whole before the line is cut, or half of it would stay.
	line = bytes.TrimSpace(line)
	return text.Cut(lead+secrets.Mask(string(line[:min(len(line), 10*longLine)])), snippetLength)
}

// withoutSecret quotes a line up to the first characters of the secret at column.
func (s *source) withoutSecret(number, column int) string {
	line := s.line(number)
	column = max(0, min(column, len(line)))
	before := secrets.Mask(string(line[max(0, column-10*longLine):column]))
	before = strings.TrimLeft(before[max(0, len(before)-snippetLength/2):], " \t")
	return text.Cut(before+string(line[column:min(column+4, len(line))])+"…", snippetLength)
}
