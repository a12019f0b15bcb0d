package lsp

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"net/url"
	"path"
	"slices"

	"belljar/internal/api"
	"belljar/internal/guest"
)

const (
	maxOpen = 32
	maxFile = 4 << 20
)

// documents are the files that a server has from us, and so no longer reads from the disk.
type documents struct {
	// turn is held while they are brought up to date.
	turn chan struct{}
	// open ends with the one that was last asked about.
	open []*document
	// version rises with every text that is sent, of any file.
	version int
}

type document struct {
	path    string
	sum     [sha256.Size]byte
	version int
}

func uriOf(file string) string { return (&url.URL{Scheme: "file", Path: file}).String() }

// pathOf is the file that a URI names, or "". Servers differ in what they escape.
func pathOf(uri string) string {
	if parsed, err := url.Parse(uri); err == nil && parsed.Scheme == "file" && path.IsAbs(parsed.Path) {
		return path.Clean(parsed.Path)
	}
	return ""
}

func resolve(dir, file string) string {
	if path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(dir, file)
}

// sync brings every open file up to date with the disk, and opens file, unless that is "". With
// recheck, file is also sent again if another has changed since, for it may depend on that one.
func (s *session) sync(ctx context.Context, file string, recheck bool) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	asked := &document{path: file}
	for _, d := range slices.Clone(s.open) {
		if d.path == file {
			asked = d
		} else if err := s.refresh(ctx, d, false); err != nil && !unreadable(err) {
			return err
		}
	}
	if file == "" {
		return nil
	}
	if err := s.refresh(ctx, asked, recheck && asked.version != s.version); err != nil {
		return err
	}
	s.open = append(slices.DeleteFunc(s.open, func(d *document) bool { return d == asked }), asked)
	if len(s.open) > maxOpen {
		return s.close(ctx, s.open[0])
	}
	return nil
}

func unreadable(err error) bool {
	_, refused := errors.AsType[*guest.Refusal](err)
	return refused || api.CodeOf(err) == api.TooLarge
}

// refresh sends a file if it has changed, and closes it if it can no longer be read.
func (s *session) refresh(ctx context.Context, d *document, force bool) error {
	data, err := readFile(ctx, s.client, d.path, maxFile)
	if unreadable(err) && d.version > 0 {
		if err := s.close(ctx, d); err != nil {
			return err
		}
	}
	sum := sha256.Sum256(data)
	if err != nil || sum == d.sum && !force {
		return err
	}
	s.version++
	s.expect(d.path, s.version)
	content, name := string(data), object{"uri": uriOf(d.path), "version": s.version}
	if d.version == 0 {
		name["languageId"], name["text"] = languageID(d.path, s.spec.Language), content
		err = s.notify(ctx, "textDocument/didOpen", object{"textDocument": name})
	} else {
		err = s.notify(ctx, "textDocument/didChange", object{"textDocument": name, "contentChanges": []object{{"text": content}}})
	}
	if err != nil {
		return err
	}
	changed := d.version > 0
	d.sum, d.version = sum, s.version
	// Some servers run their slower checks only on a save.
	if changed && s.can("textDocumentSync.save") {
		return s.notify(ctx, "textDocument/didSave", object{"textDocument": object{"uri": uriOf(d.path)}, "text": content})
	}
	return nil
}

func (s *session) close(ctx context.Context, d *document) error {
	if err := s.notify(ctx, "textDocument/didClose", object{"textDocument": object{"uri": uriOf(d.path)}}); err != nil {
		return err
	}
	s.version++
	s.open = slices.DeleteFunc(s.open, func(other *document) bool { return other == d })
	s.drop(d.path)
	return nil
}

func readFile(ctx context.Context, client *guest.Client, file string, limit int64) ([]byte, error) {
	body, _, err := client.Open(ctx, guest.Get{Path: file, Length: limit + 1})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if int64(len(data)) > limit {
		return nil, api.Errorf(api.TooLarge, "%s is past the limit of %d KiB", show(file), limit>>10)
	}
	return data, err
}
