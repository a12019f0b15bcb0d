package clients

import (
	"errors"
	"slices"
	"strings"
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
	return d.checked()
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
	return d.checked()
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
