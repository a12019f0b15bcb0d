package clients

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"belljar/internal/clients/edit"
	"belljar/internal/text"
)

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

// set changes a value both in the bytes and in what they should say.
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
	d.data = data
	return nil
}

// checked reads the bytes afresh, and returns them only if what was set is all that differs.
func (d *draft) checked() ([]byte, error) {
	again, err := newDraft("config"+d.extension, d.data)
	if err != nil || !reflect.DeepEqual(again.top, d.top) {
		return nil, edit.ErrLayout
	}
	return d.data, nil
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
