package mcpwire

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"iter"
	"strings"
)

// value is JSON as it arrived, read in place. Decoding it into Go values would
// multiply its size, lose its exact bytes, and fail on a truncated message;
// here a value that is cut off simply ends early. The nil value is "absent".
type value []byte

// fields is a JSON object that we send.
type fields map[string]any

func (v value) MarshalJSON() ([]byte, error) { return v, nil }

// lenient accepts what JSON.parse accepts.
func lenient() jsontext.Options {
	return json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
}

func encode(v any) ([]byte, error) { return json.Marshal(v, lenient(), json.Deterministic(true)) }

func (v value) startsWith(c byte) bool { return len(v) > 0 && v[0] == c }
func (v value) present() bool          { return len(v) > 0 && string(v) != "null" }
func (v value) isTrue() bool           { return string(v) == "true" }
func (v value) valid() bool            { return jsontext.Value(v).IsValid(lenient()) }

// get follows a path of member names. Names are case-sensitive, and the last
// of two equal names wins.
func (v value) get(path ...string) value {
	for _, want := range path {
		var found value
		for name, member := range v.members() {
			if string(name) == want {
				found = member
			}
		}
		v = found
	}
	return v
}

// members yields an object's decoded names and its values.
func (v value) members() iter.Seq2[[]byte, value] {
	return func(yield func([]byte, value) bool) {
		var name value
		for child := range v.children('{') {
			if name == nil {
				name = child
				continue
			}
			if !yield(name.unquote(), child) {
				return
			}
			name = nil
		}
	}
}

func (v value) elements() iter.Seq[value] { return v.children('[') }

func (v value) children(opener byte) iter.Seq[value] {
	return func(yield func(value) bool) {
		if !v.startsWith(opener) {
			return
		}
		for rest := v[1:]; ; {
			rest = bytes.TrimLeft(rest, " \t\r\n,:")
			if len(rest) == 0 || rest[0] == '}' || rest[0] == ']' {
				return
			}
			n := valueLen(rest)
			if !yield(rest[:n:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// valueLen returns the length of the value that b starts with.
func valueLen(b []byte) int {
	if c := b[0]; c != '"' && c != '{' && c != '[' {
		if n := bytes.IndexAny(b, " \t\r\n,:]}"); n >= 0 {
			return n
		}
		return len(b)
	}
	depth := 0
	for i := 0; i < len(b); i++ {
		switch b[i] {
		case '"':
			for i++; i < len(b) && b[i] != '"'; i++ {
				if b[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth == 0 {
			return min(i+1, len(b))
		}
	}
	return len(b)
}

func (v value) unquote() []byte {
	if !v.startsWith('"') {
		return nil
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return bytes.TrimSuffix(v[1:], []byte(`"`))
	}
	// On an error this still returns the text so far, with U+FFFD for bad bytes.
	text, _ := jsontext.AppendUnquote(nil, v)
	return text
}

// text returns a string's content as valid UTF-8. Any other value is returned
// as it was written: words in the wrong type can still reach a model.
func (v value) text() string {
	switch {
	case v.startsWith('"'):
		return strings.ToValidUTF8(string(v.unquote()), "\uFFFD")
	case v.present():
		return strings.ToValidUTF8(string(v), "\uFFFD")
	}
	return ""
}

// flag returns nil for anything but a boolean.
func (v value) flag() *bool {
	if !v.isTrue() && string(v) != "false" {
		return nil
	}
	return new(v.isTrue())
}

// equivalent reports whether two values differ only in spelling.
func equivalent(a, b value) bool {
	if bytes.Equal(a, b) {
		return true
	}
	x, y := jsontext.Value(bytes.Clone(a)), jsontext.Value(bytes.Clone(b))
	return x.Canonicalize() == nil && y.Canonicalize() == nil && bytes.Equal(x, y)
}

func excerpt[T ~string | ~[]byte](s T) string {
	if len(s) > maxExcerpt {
		return strings.ToValidUTF8(string(s[:maxExcerpt]), "") + "…"
	}
	return strings.ToValidUTF8(string(s), "\uFFFD")
}
