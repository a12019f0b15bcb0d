package synth

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Values are what encoding/json decodes with UseNumber: nil, bool, json.Number,
// string, []any and map[string]any.

func typeOf(v any) typeSet {
	switch v := v.(type) {
	case string:
		return typeString
	case json.Number:
		if n := rational(v); n != nil && n.IsInt() {
			return typeInteger
		}
		return typeFraction
	case bool:
		return typeBoolean
	case map[string]any:
		return typeObject
	case []any:
		return typeArray
	}
	return typeNull
}

// rational returns a number exactly, since 0.3 is no multiple of 0.1 in floating
// point. It returns nil for other values, and for numbers that would be costly.
func rational(v any) *big.Rat {
	n, ok := v.(json.Number)
	if !ok || len(n) > 64 {
		return nil
	}
	if i := strings.IndexAny(string(n), "eE"); i >= 0 {
		if exponent, err := strconv.Atoi(string(n[i+1:])); err != nil || exponent < -330 || exponent > 310 {
			return nil
		}
	}
	r, _ := new(big.Rat).SetString(string(n))
	return r
}

func equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equal)
	case json.Number:
		b, ok := b.(json.Number)
		if !ok || a == b {
			return ok
		}
		x, _ := a.Float64() // as a JavaScript server compares them
		y, _ := b.Float64()
		return x == y
	}
	return a == b
}

func includes(values []any, v any) bool {
	return slices.ContainsFunc(values, func(other any) bool { return equal(v, other) })
}

// isEmpty reports a value that would give a tool nothing to do.
func isEmpty(v any) bool {
	switch v := v.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return v == nil || v == ""
}

// weigh returns roughly how long a value is as JSON.
func weigh(v any) int {
	n := 4
	switch v := v.(type) {
	case string:
		n += len(v)
	case json.Number:
		n += len(v)
	case []any:
		for _, element := range v {
			n += weigh(element)
		}
	case map[string]any:
		for name, member := range v {
			n += 4 + len(name) + weigh(member)
		}
	}
	return n
}

// anyString reports whether f holds for a string or a member's name inside v.
func anyString(v any, f func(string) bool) bool {
	switch v := v.(type) {
	case string:
		return f(v)
	case []any:
		return slices.ContainsFunc(v, func(element any) bool { return anyString(element, f) })
	case map[string]any:
		for name, member := range v {
			if f(name) || anyString(member, f) {
				return true
			}
		}
	}
	return false
}
