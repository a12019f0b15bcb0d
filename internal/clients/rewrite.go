package clients

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"belljar/internal/clients/edit"
	"belljar/internal/text"
)

// A Rewrite is what is changed in one server's entry. Backups store it.
type Rewrite struct {
	Name string `json:"name"`
	// Entry is the keys that lead to its command. A step into a list is an item's name, or "#1".
	Entry   []string `json:"entry"`
	Changes []Change `json:"changes"`
}

// A Change is one key's value before and after: a string, strings, an empty table, or nil for none.
type Change struct {
	Key    []string `json:"key"`
	Before any      `json:"before"`
	After  any      `json:"after"`
}

var (
	errChanged = errors.New("its entry changed meanwhile; run this again")
	errEdited  = errors.New("its guard command was edited since; put back its command by hand")
)

// Apply returns a config with the entry changed, and every other byte as it was.
func (w Rewrite) Apply(config string, data []byte) ([]byte, error) {
	d, err := newDraft(config, data)
	if err != nil {
		return nil, err
	}
	for _, c := range w.Changes {
		switch _, now := d.find(w.Entry, c.Key); {
		case alike(now, c.After), object(c.After) != nil && object(now) != nil: // Two clients may share one file.
		case !alike(now, c.Before):
			return nil, errChanged
		default:
			if err := d.set(w.Entry, c.Key, c.After); err != nil {
				return nil, err
			}
		}
	}
	return d.data, nil
}

// Revert returns a config with the entry's command as it was, and with all later edits kept. An entry
// that is gone, or no longer guarded, is left as it is.
func (w Rewrite) Revert(config string, data []byte) ([]byte, error) {
	d, err := newDraft(config, data)
	if err != nil || len(w.Changes) == 0 {
		return data, err
	}
	at := d.follow(w)
	if _, command := d.find(at, w.Changes[0].Key); !isGuardCommand(command, w.Changes[0].After) {
		return data, nil
	}
	for _, c := range slices.Backward(w.Changes) {
		_, now := d.find(at, c.Key)
		before := c.Before
		switch {
		case alike(now, c.After):
		case slices.Contains(envKeys, c.Key[0]):
			continue // The user has made it their own.
		case slices.Contains(stringsOf(c.After), "guard"):
			if before, err = withArguments(c, stringsOf(now)); err != nil {
				return nil, err
			}
		}
		if err := d.set(at, c.Key, before); err != nil {
			return nil, err
		}
	}
	return d.data, nil
}

func stringsOf(value any) []string {
	words, _ := plain(value).([]string)
	return words
}

// isGuardCommand says whether a command is the one that was written, or belljar at another path.
func isGuardCommand(now, written any) bool {
	path := func(value any) string { return append(stringsOf(value), scalar(value))[0] }
	return path(now) == path(written) || strings.HasPrefix(program(path(now)), "belljar")
}

// withArguments is the old command with the arguments that the server has now.
func withArguments(c Change, now []string) ([]string, error) {
	parts := func(words []string) (target string, own []string) {
		if at := slices.Index(words, "guard"); at >= 0 && at+1 < len(words) {
			target = words[at+1]
		}
		if at := slices.Index(words, "--"); at >= 0 {
			own = words[at+1:]
		}
		return target, own
	}
	target, own := parts(stringsOf(c.After))
	targetNow, ownNow := parts(now)
	before, isList := plain(c.Before).([]string)
	kept := len(before) - len(own)
	if target != targetNow || !isList || kept < 0 || !slices.Equal(before[kept:], own) {
		return nil, errEdited
	}
	return append(before[:kept:kept], ownNow...), nil
}

// draft is a config's bytes, and what they say.
type draft struct {
	extension string
	data      []byte
	top       map[string]any
}

func newDraft(config string, data []byte) (*draft, error) {
	if len(data) > maxConfig {
		return nil, fmt.Errorf("it is larger than %d MiB", maxConfig>>20)
	}
	top, problem := parse(filepath.Ext(config), text.Decode(data))
	if problem != nil {
		return nil, fmt.Errorf("line %d: %s", problem.Line, problem.Message)
	}
	tree, _ := plainTree(top).(map[string]any)
	return &draft{filepath.Ext(config), data, tree}, nil
}

// follow finds an entry, under a new name or in a new place of its list if it has moved.
func (d *draft) follow(w Rewrite) []string {
	holds := func(at []string) bool {
		return !slices.ContainsFunc(w.Changes, func(c Change) bool {
			_, now := d.find(at, c.Key)
			return !slices.Contains(envKeys, c.Key[0]) && !alike(now, c.After)
		})
	}
	if _, there := d.find(w.Entry, nil); there == nil || len(w.Entry) > 0 && strings.HasPrefix(w.Entry[len(w.Entry)-1], "#") && !holds(w.Entry) {
		f := finder{Machine: Machine{Getenv: func(string) string { return "" }}}
		f.servers(origin{}, d.top, "")
		for _, t := range f.Tools {
			if holds(t.entry.at) {
				return t.entry.at
			}
		}
	}
	return w.Entry
}

// find returns the value under some keys of an entry, and the steps to it as the editor takes them.
func (d *draft) find(entry, keys []string) (steps []string, value any) {
	value = d.top
	for _, step := range slices.Concat(entry, keys) {
		if list, isList := value.([]any); !isList {
			value = object(value)[step]
		} else if i := itemAt(list, step); i >= 0 {
			step, value = strconv.Itoa(i), list[i]
		} else {
			value = nil
		}
		steps = append(steps, step)
	}
	return steps, value
}

func itemAt(list []any, step string) int {
	if n, err := strconv.Atoi(strings.TrimPrefix(step, "#")); err == nil && step[0] == '#' && n >= 1 && n <= len(list) {
		return n - 1
	}
	return slices.IndexFunc(list, func(item any) bool { return scalar(object(item)["name"]) == step })
}

// set reads its result afresh, and keeps it only if the one value is all that differs.
func (d *draft) set(entry, keys []string, value any) error {
	steps, _ := d.find(entry, keys)
	_, holder := d.find(entry, keys[:len(keys)-1])
	if object(holder) == nil {
		return errChanged
	}
	var after []string
	if keys[len(keys)-1] == "args" {
		after = append([]string{"path"}, commandKeys...)
	}
	data, err := edit.Set(d.extension, d.data, steps, plain(value), after...)
	if err != nil {
		return err
	}
	if object(holder)[keys[len(keys)-1]] = plainTree(value); value == nil {
		delete(object(holder), keys[len(keys)-1])
	}
	again, err := newDraft("config"+d.extension, data)
	if err != nil || !reflect.DeepEqual(again.top, d.top) {
		return edit.ErrLayout
	}
	d.data = data
	return nil
}

// plain turns a value into one that a Change may hold.
func plain(value any) any {
	switch list := value.(type) {
	case nil, []string:
		return value
	case []any:
		return append([]string{}, scalars(list)...)
	}
	if table := object(value); table != nil {
		return table
	}
	return scalar(value)
}

// plainTree makes values comparable, whichever format or backup they came from.
func plainTree(value any) any {
	if table := object(value); table != nil {
		out := make(map[string]any, len(table))
		for key, inner := range table {
			out[key] = plainTree(inner)
		}
		return out
	}
	out := []any{}
	switch list := value.(type) {
	case nil:
		return nil
	case []string:
		for _, word := range list {
			out = append(out, word)
		}
	case []any:
		for _, item := range list {
			out = append(out, plainTree(item))
		}
	default:
		return scalar(value)
	}
	return out
}

func alike(a, b any) bool { return reflect.DeepEqual(plainTree(a), plainTree(b)) }
