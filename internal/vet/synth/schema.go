package synth

import (
	"maps"
	"math/big"
	"slices"
)

// schema is a JSON Schema of draft-07 or 2020-12. A keyword that makes no sense
// is left out, and the nil schema allows anything.
type schema struct {
	never bool // the schema false
	types typeSet
	enum  []any // const too

	all     []*schema // allOf and $ref
	choices []choice  // anyOf, oneOf, if and dependentSchemas
	not     *schema

	examples     []any // then the default
	defaultValue any
	description  string
	about        words // the description

	format, pattern string
	length          span

	low, high  []bound
	multipleOf *big.Rat

	properties        map[string]*schema
	patternProperties []patternProperty
	additional, keys  *schema
	required          []string
	dependent         map[string][]string
	members           span

	prefix          []*schema
	items, contains *schema
	unique          bool
	elements        span
}

type choice struct {
	branches  []*schema
	exclusive bool
}

type patternProperty struct {
	pattern string
	schema  *schema
}

type bound struct {
	at        *big.Rat
	exclusive bool
}

// span is a range of sizes. The zero value allows all.
type span struct {
	min, max int
	capped   bool
}

func (s span) holds(n int) bool { return n >= s.min && (!s.capped || n <= s.max) }

func (s span) meet(t span) span {
	s.min = max(s.min, t.min)
	if t.capped && (!s.capped || t.max < s.max) {
		s.max, s.capped = t.max, true
	}
	return s
}

// typeSet is a set of JSON types. The empty set stands for a schema that names none.
type typeSet uint8

// In order of preference.
const (
	typeString typeSet = 1 << iota
	typeInteger
	typeFraction
	typeBoolean
	typeObject
	typeArray
	typeNull

	typeNumber = typeInteger | typeFraction
	typeAny    = typeNull<<1 - 1
)

// applied returns the schemas that apply, or may apply, to the same value as s.
func (s *schema) applied() []*schema {
	out := slices.Clone(s.all)
	for _, c := range s.choices {
		out = append(out, c.branches...)
	}
	return out
}

// propertyNames returns the names that an object may have in any branch.
func (s *schema) propertyNames() map[string]bool {
	names, seen := map[string]bool{}, map[*schema]bool{nil: true}
	for queue := []*schema{s}; len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !seen[s] {
			seen[s] = true
			for name := range s.properties {
				names[name] = true
			}
			queue = append(queue, s.applied()...)
		}
	}
	return names
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
