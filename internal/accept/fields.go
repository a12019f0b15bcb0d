package accept

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"belljar/internal/text"
	"belljar/internal/vet/rules"
	"belljar/internal/vet/source"
)

// field is one key of an entry.
type field struct {
	key      string
	required bool
	wants    string
	set      func(e *Entry, value string) error
}

const targetForms = "npm:NAME[@VERSION], pypi:NAME[@VERSION], or a path like ./server"

func fields(dir string) []field {
	return []field{
		{"target", true, targetForms, func(e *Entry, value string) error { return e.setTarget(value, dir) }},
		{"code", true, "the finding's code, as `belljar explain` lists it", (*Entry).setCode},
		{"file", false, "a file's path inside the target, or remove the key", (*Entry).setFile},
		{"tool", false, "a tool's name, or remove the key", func(e *Entry, value string) error {
			e.Tool = value
			return nil
		}},
		{"host", false, "a host's name, or remove the key", (*Entry).setHost},
		{"reason", true, "a few words on why it is acceptable", func(e *Entry, value string) error {
			e.Reason = strings.Join(strings.Fields(value), " ")
			return nil
		}},
		{"expires", false, "a date like 2030-12-31, or remove the key", (*Entry).setExpires},
	}
}

func (e *Entry) setTarget(value, dir string) (err error) {
	prefix, _, prefixed := strings.Cut(strings.ToLower(value), ":")
	if prefixed && (prefix == source.KindNPM || prefix == source.KindPyPI) {
		if e.Target, err = source.ParseTarget(value); err != nil {
			return err
		}
		// Canonical fills in what a partial version lacks, and drops what follows a plus.
		release, _, _ := strings.Cut("v"+e.Target.Version, "+")
		inexact := prefix == source.KindNPM && e.Target.Version != "" && semver.Canonical(release) != release
		if inexact || strings.HasSuffix(value, "@latest") || strings.HasSuffix(value, "==latest") {
			return fmt.Errorf("%.80q has no exact version; write one like @1.2.3, or none for every version", value)
		}
		return nil
	}
	local := strings.ReplaceAll(value, `\`, "/")
	switch first, rest, _ := strings.Cut(local, "/"); {
	case filepath.IsAbs(value):
		e.Target.Path = filepath.Clean(value)
	case first == "." || first == "..":
		e.Target.Path = filepath.Join(dir, local)
	case first == "~":
		home, err := os.UserHomeDir()
		e.Target.Path = filepath.Join(home, rest)
		return err
	default:
		return fmt.Errorf("%.80q could be any package's name; write %s", value, targetForms)
	}
	return nil
}

func (e *Entry) setCode(value string) error {
	var codes []string
	for _, rule := range rules.All() {
		codes = append(codes, rule.Code)
	}
	if e.Code = strings.ToLower(value); slices.Contains(codes, e.Code) {
		return nil
	}
	if near := text.Nearest(value, codes); near != "" {
		return fmt.Errorf("there is no code %.80q; did you mean %s?", value, near)
	}
	return fmt.Errorf("there is no code %.80q; `belljar explain` lists them", value)
}

func (e *Entry) setFile(value string) error {
	e.File = path.Clean(strings.ReplaceAll(value, `\`, "/"))
	unnumbered := strings.TrimRight(e.File, "0123456789")
	switch {
	case strings.Contains(e.File, "*"):
		return fmt.Errorf("%.80q is a pattern; name one file, or remove `file` to accept the code in all of them", value)
	case strings.HasSuffix(unnumbered, ":"):
		return fmt.Errorf("%.80q has a line number; name the file alone", value)
	case path.IsAbs(e.File) || e.File == "." || strings.HasPrefix(e.File+"/", "../"):
		return fmt.Errorf("%.80q is not a path inside the target; write it as the report does, like src/index.js", value)
	}
	return nil
}

func (e *Entry) setHost(value string) error {
	e.Host = normalHost(value)
	if _, err := netip.ParseAddr(e.Host); err != nil && (e.Host == "" || strings.ContainsAny(e.Host, "*/:@, ")) {
		// The value is not repeated: a URL may hold a token.
		return errors.New("`host` takes one name as the report gives it, like api.example.com, with no scheme, port or wildcard")
	}
	return nil
}

// setExpires takes only dates that start with the year: 01/02/2030 is two different days.
func (e *Entry) setExpires(value string) error {
	for _, layout := range []string{"2006-1-2", "2006/1/2", time.RFC3339, "2006-01-02T15:04:05", time.DateTime} {
		if t, err := time.Parse(layout, value); err == nil && t.Year() > 1 {
			e.Expires = time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
			return nil
		}
	}
	return fmt.Errorf("%.80q is not a date with the year first; write it like 2030-12-31", value)
}
