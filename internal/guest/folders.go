package guest

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
)

// Stat describes a file. Without Follow, it describes a link itself.
type Stat struct {
	Follow bool `json:"follow,omitempty"`
}

// List names what a folder holds, in order, each folder before its contents.
type List struct {
	// Depth 1 is the folder's own entries.
	Depth int `json:"depth"`
	Limit int `json:"limit"`
	// After is the path of the last entry of the page before.
	After Raw `json:"after,omitempty"`
}

// Mkdir makes a folder and its parents. One that is there stays as it is.
type Mkdir struct {
	// Mode defaults to 0755.
	Mode fs.FileMode `json:"mode,omitempty"`
	User int         `json:"user,omitempty"`
}

// Move gives a file or a folder another path. Missing parents are made.
type Move struct {
	To        Raw  `json:"to"`
	Overwrite bool `json:"overwrite,omitempty"`
}

// Remove deletes a file, a link or an empty folder, or, if Recursive, any folder.
type Remove struct {
	Recursive bool `json:"recursive,omitempty"`
}

// Search picks files at or below a path, and text in them.
type Search struct {
	// Names and Exclude are globs.
	Names      []string `json:"names,omitempty"`
	Exclude    []string `json:"exclude,omitempty"`
	Text       string   `json:"text,omitempty"`
	Regexp     bool     `json:"regexp,omitempty"`
	IgnoreCase bool     `json:"ignore_case,omitempty"`
}

// Find reports the lines that have the Text or, without one, all that has one of the Names.
type Find struct {
	Search
	Limit int `json:"limit"`
}

// Replace changes every match of the Text. It writes nothing unless it finds Expect of them.
type Replace struct {
	Search
	With   string `json:"with"`
	Expect *int   `json:"expect,omitempty"`
	DryRun bool   `json:"dry_run,omitempty"`
}

// Match is a line or a file that was found, or a file in which Count matches were replaced, or
// one that was left out for the reason in Skipped.
type Match struct {
	Path    Raw    `json:"path"`
	Line    int    `json:"line,omitempty"`
	Text    string `json:"text,omitempty"`
	Count   int    `json:"count,omitempty"`
	Skipped string `json:"skipped,omitempty"`
}

// The bounds of a search.
const (
	// MaxSearched is the size of the largest file whose text is searched.
	MaxSearched = 16 << 20
	MaxReplaced = 10_000
	MaxSkipped  = 100
)

// Watch reports the changes to a file, or in a folder.
type Watch struct {
	Recursive bool `json:"recursive,omitempty"`
	// Exclude are globs.
	Exclude []string `json:"exclude,omitempty"`
}

// Change is one event of a Watch.
type Change struct {
	Op     string `json:"op"`
	Path   Raw    `json:"path"`
	From   Raw    `json:"from,omitempty"`
	Folder bool   `json:"folder,omitempty"`
	// Whole is a created file that came with its content, and InfoOnly a change that left the content alone.
	Whole    bool `json:"whole,omitempty"`
	InfoOnly bool `json:"info_only,omitempty"`
}

// The operations of a Change.
const (
	// WatchReady comes first. No later change goes unreported, unless WatchOverflow says so.
	WatchReady    = "ready"
	WatchOverflow = "overflow"
	FileCreated   = "created"
	FileChanged   = "changed"
	FileRenamed   = "renamed"
	FileDeleted   = "deleted"
)

// call has no time limit of its own: to move or remove a large tree takes long.
func (c *Client) call(ctx context.Context, call Files) (Entry, error) {
	stream, reply, err := c.open(ctx, Request{Files: &call})
	if err == nil {
		_ = stream.Close()
	}
	return reply.Entry, err
}

// Stat describes a file.
func (c *Client) Stat(ctx context.Context, path string, stat Stat) (Entry, error) {
	return c.call(ctx, Files{Path: Raw(path), Stat: &stat})
}

// Mkdir makes a folder, and describes it.
func (c *Client) Mkdir(ctx context.Context, path string, mkdir Mkdir) (Entry, error) {
	return c.call(ctx, Files{Path: Raw(path), Mkdir: &mkdir})
}

// Move moves a file, and describes it in its new place.
func (c *Client) Move(ctx context.Context, path string, move Move) (Entry, error) {
	return c.call(ctx, Files{Path: Raw(path), Move: &move})
}

// Remove removes a file.
func (c *Client) Remove(ctx context.Context, path string, remove Remove) error {
	_, err := c.call(ctx, Files{Path: Raw(path), Remove: &remove})
	return err
}

// List returns a page of entries, and whether there are more.
func (c *Client) List(ctx context.Context, path string, list List) ([]Entry, bool, error) {
	list.Limit++
	return collectLines[Entry](ctx, c, Files{Path: Raw(path), List: &list}, list.Limit-1)
}

// Names returns the first names in a folder, sorted. One that is not there has none.
func (c *Client) Names(ctx context.Context, folder string, limit int) (names []string, _ error) {
	entries, _, err := c.List(ctx, folder, List{Depth: 1, Limit: limit})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, path.Base(string(entry.Path)))
	}
	slices.Sort(names)
	return names, err
}

// Find returns the first matches, and whether there are more.
func (c *Client) Find(ctx context.Context, path string, find Find) ([]Match, bool, error) {
	find.Limit++
	return collectLines[Match](ctx, c, Files{Path: Raw(path), Find: &find}, find.Limit-1)
}

// Replace returns the files that it changed, also if it then failed.
func (c *Client) Replace(ctx context.Context, path string, replace Replace) ([]Match, error) {
	files, more, err := collectLines[Match](ctx, c, Files{Path: Raw(path), Replace: &replace}, MaxReplaced+MaxSkipped)
	if more {
		err = ErrGone
	}
	return files, err
}

// Watch hands over each change until ctx ends, each fails, or what is watched is gone.
func (c *Client) Watch(ctx context.Context, path string, watch Watch, each func(Change) error) error {
	return eachLine(ctx, c, Files{Path: Raw(path), Watch: &watch}, func(change Change, _ int) error { return each(change) })
}

// The bounds of a Body of JSON lines: of one line, and of all that are kept.
const (
	maxLine      = 256 << 10
	maxCollected = 16 << 20
)

var errEnough = errors.New("enough")

func collectLines[T any](ctx context.Context, c *Client, call Files, limit int) (items []T, more bool, err error) {
	total := 0
	err = eachLine(ctx, c, call, func(item T, size int) error {
		if total += size; len(items) == limit || total > maxCollected {
			return errEnough
		}
		items = append(items, item)
		return nil
	})
	if errors.Is(err, errEnough) {
		return items, true, nil
	}
	return items, false, err
}

func eachLine[T any](ctx context.Context, c *Client, call Files, each func(item T, size int) error) error {
	body, _, err := c.download(ctx, call)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		var item T
		if err := json.Unmarshal(lines.Bytes(), &item); err != nil {
			return cmp.Or(lines.Err(), fmt.Errorf("%w: %w", ErrGone, err))
		}
		if err := each(item, len(lines.Bytes())); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return ErrGone
	}
	return lines.Err()
}
