package relay

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// maxChildren bounds an object or array that we look into. Those that only pass through may have more.
const maxChildren = 1 << 16

// An object is one level of a JSON object, whose values keep their bytes.
type object []member

type member struct {
	name       string
	key, value []byte
}

// A splitter is a decoder that reads in place.
type splitter struct {
	dec jsontext.Decoder
	in  bytes.Buffer
}

var splitters = sync.Pool{New: func() any { return new(splitter) }}

// split yields the children of raw, and reports whether raw is just one valid value that starts with opener.
func split(raw []byte, opener jsontext.Kind, yield func([]byte)) bool {
	if jsontext.Value(raw).Kind() != opener {
		return false
	}
	s := splitters.Get().(*splitter)
	defer splitters.Put(s)
	s.in = *bytes.NewBuffer(raw)
	s.dec.Reset(&s.in, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err := s.dec.ReadToken()
	for n := 0; err == nil && s.dec.PeekKind() != '}' && s.dec.PeekKind() != ']'; n++ {
		child, err := s.dec.ReadValue()
		if err != nil || n == maxChildren {
			return false
		}
		end := int(s.dec.InputOffset())
		yield(raw[end-len(child) : end : end])
	}
	if _, err = s.dec.ReadToken(); err != nil {
		return false
	}
	_, err = s.dec.ReadToken()
	return errors.Is(err, io.EOF)
}

// parseObject also returns the members that came before a fault.
func parseObject(raw []byte) (o object, ok bool) {
	var key []byte
	o = make(object, 0, 4)
	ok = split(raw, '{', func(child []byte) {
		if key == nil {
			key = child
		} else {
			o, key = append(o, member{unquote(key), key, child}), nil
		}
	})
	return o, ok
}

func parseArray(raw []byte) (items [][]byte, ok bool) {
	ok = split(raw, '[', func(child []byte) { items = append(items, child) })
	return items, ok
}

// get returns the last member of a name, as most parsers do, or nil.
func (o object) get(name string) []byte {
	for _, m := range slices.Backward(o) {
		if m.name == name {
			return m.value
		}
	}
	return nil
}

// at follows a path of names.
func at(raw []byte, path ...string) []byte {
	for _, name := range path {
		o, _ := parseObject(raw)
		raw = o.get(name)
	}
	return raw
}

// plain reports whether every parser finds under these names what get finds:
// none is there twice, or in another spelling.
func (o object) plain(names ...string) bool {
	var seen uint64
	for _, m := range o {
		if i := slices.Index(names, m.name); i >= 0 {
			if seen&(1<<i) != 0 {
				return false
			}
			seen |= 1 << i
		} else if folded := fold(m.name); slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, folded) }) {
			return false
		}
	}
	return true
}

// resembles reports whether a member's name folds to this one.
func (o object) resembles(folded string) bool {
	return slices.ContainsFunc(o, func(m member) bool { return fold(m.name) == folded })
}

// fold leaves of a name what the laxest parser would: it stops at a NUL, and ignores case and all but letters and digits.
func fold(name string) string {
	name, _, _ = strings.Cut(name, "\x00")
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

// with returns a copy in which a name has a value, or is gone if that is nil.
func (o object) with(name string, value []byte) object {
	out := make(object, 0, len(o)+1)
	for _, m := range o {
		if m.name != name {
			out = append(out, m)
		} else if value != nil {
			out, value = append(out, member{name, m.key, value}), nil
		}
	}
	if value != nil {
		out = append(out, member{name, quote(name), value})
	}
	return out
}

func (o object) bytes() []byte {
	out := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, m.key...), ':'), m.value...)
	}
	return append(out, '}')
}

// without returns raw less what lies at a path, or nil if nothing does.
func without(raw []byte, path ...string) []byte {
	o, ok := parseObject(raw)
	inner := o.get(path[0])
	if !ok || inner == nil {
		return nil
	}
	if len(path) == 1 {
		inner = nil
	} else if inner = without(inner, path[1:]...); inner == nil {
		return nil
	}
	return o.with(path[0], inner).bytes()
}

func array(items [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
}

func present(raw []byte) bool  { return raw != nil && string(raw) != "null" }
func isString(raw []byte) bool { return len(raw) > 0 && raw[0] == '"' }
func isObject(raw []byte) bool { return len(raw) > 0 && raw[0] == '{' }

// quote and unquote put U+FFFD for broken Unicode, which is all that they can fail on.
func quote(s string) []byte {
	raw, _ := jsontext.AppendQuote(nil, s)
	return raw
}

// unquote returns "" for anything but a string.
func unquote(raw []byte) string {
	if !isString(raw) {
		return ""
	}
	if bytes.IndexByte(raw, '\\') < 0 && utf8.Valid(raw) {
		return string(raw[1 : len(raw)-1])
	}
	s, _ := jsontext.AppendUnquote(nil, raw)
	return string(s)
}

// number reads a number, in quotes or not.
func number(raw []byte) (float64, bool) {
	s := string(raw)
	if isString(raw) {
		s = strings.TrimSpace(unquote(raw))
	}
	n, err := strconv.ParseFloat(s, 64)
	return n, err == nil
}
