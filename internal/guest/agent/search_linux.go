package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"belljar/internal/guest"
)

// searcher finds the files of one Search.
type searcher struct {
	fileCall
	names, exclude globs
	text           *regexp.Regexp
	// skipped counts the files that were reported as left out.
	skipped int
	// content is the last file's. The agent's memory counts against the sandbox's.
	content bytes.Buffer
}

func (c fileCall) newSearcher(search guest.Search) (*searcher, error) {
	names, badName := parseGlobs(search.Names)
	exclude, err := parseGlobs(search.Exclude)
	s := &searcher{fileCall: c, names: names, exclude: exclude}
	if err = cmp.Or(badName, err); err != nil || search.Text == "" {
		return s, err
	}
	// A repository's own files are of no use to a search, and a replace would damage them.
	s.exclude = append(s.exclude, []string{"**", ".git"})
	flags := "(?m)"
	if search.IgnoreCase {
		flags = "(?mi)"
	}
	if !search.Regexp {
		search.Text = regexp.QuoteMeta(search.Text)
	}
	s.text, err = regexp.Compile(flags + search.Text)
	return s, err
}

// each visits what has one of the names.
func (s *searcher) each(ctx context.Context, top found, visit func(found) error) error {
	if !isFolder(top.info) {
		if len(s.names) > 0 && !s.names.match(top.name) {
			return nil
		}
		return visit(top)
	}
	return walk(ctx, top, func(f found) error {
		switch {
		case s.exclude.match(f.below) || strings.HasPrefix(f.name, partialPrefix):
			return fs.SkipDir
		case len(s.names) > 0 && !s.names.match(f.below):
			return nil
		}
		return visit(f)
	})
}

// sniffed is how much of a file is read to see whether it is binary, before the rest.
const sniffed = 8 << 10

// eachText is each for text files, and reports those that it has to leave out.
func (s *searcher) eachText(ctx context.Context, top found, emit func(any) error, visit func(found, []byte) error) error {
	skip := func(f found, why string) error {
		if s.skipped++; s.skipped > guest.MaxSkipped {
			return nil
		}
		return emit(guest.Match{Path: guest.Raw(s.nameOf(f.below)), Skipped: why})
	}
	top.denied = func(f found) error { return skip(f, "it cannot be read") }
	return s.each(ctx, top, func(f found) error {
		if regular(f.info) != nil {
			return nil
		}
		file, info, err := f.read()
		if err != nil {
			return f.unlessVanished(err)
		}
		defer file.Close()
		f.info = info
		s.content.Reset()
		n, err := s.content.ReadFrom(io.LimitReader(file, sniffed))
		binary := func() bool { return bytes.IndexByte(s.content.Bytes(), 0) >= 0 }
		if err == nil && n == sniffed && !binary() && info.Size <= guest.MaxSearched {
			s.content.Grow(int(info.Size))
			_, err = s.content.ReadFrom(io.LimitReader(file, guest.MaxSearched))
		}
		switch isBinary := binary(); {
		case err != nil:
			return about(f.path(), err)
		case isBinary && f.depth == 0:
			return skip(f, "it is binary")
		case isBinary:
			return nil
		case max(info.Size, int64(s.content.Len())) > guest.MaxSearched:
			return skip(f, fmt.Sprintf("it is over %d MiB", guest.MaxSearched>>20))
		}
		return visit(f, s.content.Bytes())
	})
}

func (c fileCall) find(find guest.Find) (func(), error) {
	s, err := c.newSearcher(find.Search)
	if err != nil {
		return nil, err
	}
	return c.sendLines(func(ctx context.Context, top found, send func(any) error) error {
		emit := func(match any) error {
			if find.Limit--; find.Limit <= 0 {
				return cmp.Or(send(match), fs.SkipAll)
			}
			return send(match)
		}
		if s.text == nil {
			top.denied = func(found) error { return nil }
			return s.each(ctx, top, func(f found) error { return emit(guest.Match{Path: guest.Raw(c.nameOf(f.below))}) })
		}
		return s.eachText(ctx, top, emit, func(f found, data []byte) error {
			for line := 1; len(data) > 0; line++ {
				at := s.text.FindIndex(data)
				if at == nil {
					break
				}
				begin := bytes.LastIndexByte(data[:at[0]], '\n') + 1
				if begin == len(data) {
					break // After the last newline there is no line.
				}
				line += bytes.Count(data[:begin], []byte("\n"))
				var text []byte
				text, data, _ = bytes.Cut(data[begin:], []byte("\n"))
				if err := emit(guest.Match{Path: guest.Raw(c.nameOf(f.below)), Line: line, Text: excerpt(text, at[0]-begin)}); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// maxExcerpt bounds the bytes that are shown of a line.
const maxExcerpt = 500

// excerpt is a line, or the part of a long one around an offset.
func excerpt(line []byte, at int) string {
	line = bytes.TrimSuffix(line, []byte("\r"))
	if len(line) <= maxExcerpt {
		return string(line)
	}
	begin := min(max(at-maxExcerpt/5, 0), len(line)-maxExcerpt)
	text := strings.ToValidUTF8(string(line[begin:begin+maxExcerpt]), "")
	if begin > 0 {
		text = "…" + text
	}
	if begin+maxExcerpt < len(line) {
		text += "…"
	}
	return text
}

func (c fileCall) replace(r guest.Replace) (func(), error) {
	s, err := c.newSearcher(r.Search)
	if err == nil && s.text == nil {
		err = errors.New("there is no text to replace")
	}
	if err != nil {
		return nil, err
	}
	if !r.Regexp {
		r.With = strings.ReplaceAll(r.With, "$", "$$")
	}
	return c.sendLines(func(ctx context.Context, top found, emit func(any) error) error {
		// All is counted before anything is written.
		var plan []guest.Match
		counts, total := map[string]int{}, 0
		err := s.eachText(ctx, top, emit, func(f found, data []byte) error {
			_, n, err := substitute(s.text, data, r.With)
			if n > 0 {
				plan = append(plan, guest.Match{Path: guest.Raw(c.nameOf(f.below)), Count: n})
				counts[f.below], total = n, total+n
			}
			if len(plan) > guest.MaxReplaced {
				return &guest.Refusal{Cause: guest.TooLarge, Text: fmt.Sprintf("over %d files match; narrow the search", guest.MaxReplaced)}
			}
			return about(f.path(), err)
		})
		if err == nil && r.Expect != nil && total != *r.Expect {
			err = &guest.Refusal{Cause: guest.Mismatch, Text: fmt.Sprintf("the count of matches is %d, not %d, so nothing was changed", total, *r.Expect)}
		}
		if r.DryRun {
			for _, file := range plan {
				err = cmp.Or(err, emit(file))
			}
		}
		if err != nil || r.DryRun || total == 0 {
			return err
		}
		s.skipped = guest.MaxSkipped // They have been told.
		return s.eachText(ctx, top, emit, func(f found, data []byte) error {
			if counts[f.below] == 0 {
				return nil
			}
			changed, n, err := substitute(s.text, data, r.With)
			if now, _ := f.stat(); n != counts[f.below] || !sameVersion(now, f.info) {
				err = &guest.Refusal{Cause: guest.Mismatch, Text: "a program changed it meanwhile, so it was left as it is"}
			}
			if err == nil {
				err = f.replace(bytes.NewReader(changed), attributesOf(f.info), true)
			}
			if err != nil {
				return about(f.path(), err)
			}
			return emit(guest.Match{Path: guest.Raw(c.nameOf(f.below)), Count: n})
		})
	})
}

func sameVersion(a, b unix.Stat_t) bool {
	return a.Ino == b.Ino && a.Size == b.Size && a.Mtim == b.Mtim
}

// maxOffsets bounds the memory of one file's matches. Each takes one, and one more for each group.
const maxOffsets = 250_000

var errTooManyMatches = &guest.Refusal{Cause: guest.TooLarge, Text: "it has too many matches, or would grow past 32 MiB; change it with a command"}

// substitute returns data with every match replaced, and their count.
func substitute(text *regexp.Regexp, data []byte, template string) ([]byte, int, error) {
	most := maxOffsets / (1 + text.NumSubexp())
	matches := text.FindAllSubmatchIndex(data, most+1)
	if len(matches) == 0 {
		return data, 0, nil
	}
	changed, done, with, references := make([]byte, 0, len(data)), 0, []byte(template), strings.Count(template, "$")
	for _, match := range matches {
		if len(matches) > most || len(changed)+references*(match[1]-match[0]) > 2*guest.MaxSearched {
			return nil, 0, errTooManyMatches
		}
		changed = text.Expand(append(changed, data[done:match[0]]...), with, data, match)
		done = match[1]
	}
	return append(changed, data[done:]...), len(matches), nil
}
