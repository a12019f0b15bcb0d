package synth

import (
	"encoding/json"
	"math/big"
	"strconv"
)

const (
	// efforts name numbers with which a call takes longer as they grow.
	efforts  vocabulary = "duration delay wait sleep pause interval time second sec minute ms millisecond step count num iteration repeat repetition retry retries attempt depth limit result page round sample"
	timeouts vocabulary = "timeout deadline ttl"
	// positions name numbers that look like efforts, and are not.
	positions vocabulary = "start end since until from to id token char character length byte"
)

var numbersByName = [...]struct {
	head  vocabulary
	value int64
}{
	{"offset skip index start", 0},
	{"port", 443},
	{"year", 2025},
	{"latitude lat", 51},
	{"longitude lon lng", 0},
	{"width height", 400},
	{"token length char character byte", 1000},
	{"timestamp", 1736942400},
}

func isTimeout(at slot) bool { return at.name.any(timeouts) || at.about.first(4).any(timeouts) }

func isEffort(at slot) bool {
	return at.name.any(efforts) && !at.name.any(positions) && !isTimeout(at)
}

func exceedsOne(v any) bool {
	n := rational(v)
	return n != nil && n.Cmp(big.NewRat(1, 1)) > 0
}

// numbers yields the examples, then the allowed numbers nearest to a small one.
func (g *generator) numbers(sh shape, at slot, yield func(any) bool) bool {
	hints := hintsOf[json.Number](at)
	for _, text := range proseExamples(at.description) {
		if n := json.Number(text); json.Valid([]byte(text)) && rational(n) != nil {
			hints = append(hints, n)
		}
	}
	for _, hint := range hints {
		if !(isEffort(at) && exceedsOne(hint)) && !yield(hint) {
			return false
		}
	}

	target := big.NewRat(usualNumber(at), 1)
	var low, high *big.Rat
	for _, s := range sh {
		for _, b := range s.low {
			if low == nil || b.at.Cmp(low) > 0 {
				low = b.at
			}
		}
		for _, b := range s.high {
			if high == nil || b.at.Cmp(high) < 0 {
				high = b.at
			}
		}
	}
	if low != nil && target.Cmp(low) < 0 {
		target = low
	}
	if high != nil && target.Cmp(high) > 0 {
		target = high
	}
	for _, step := range steps(sh, low, high) {
		quotient := new(big.Rat).Quo(target, step)
		nearest := new(big.Rat).SetInt(new(big.Int).Div(quotient.Num(), quotient.Denom()))
		for i := range 2 * (at.variant + 4) {
			away := int64(i+1) / 2 // 0, 1, -1, 2, -2, …
			if i%2 == 0 {
				away = -away
			}
			n := new(big.Rat).Add(nearest, big.NewRat(away, 1))
			if !g.spend(4) || !yield(decimal(n.Mul(n, step))) {
				return false
			}
		}
	}
	return each(hints, yield)
}

func usualNumber(at slot) int64 {
	if isTimeout(at) {
		const milli vocabulary = "ms millisecond milli"
		if at.name.any(milli) || at.about.any(milli) {
			return 10_000
		}
		return 30
	}
	for _, entry := range numbersByName {
		if entry.head.has(at.name.head()) {
			return entry.value
		}
	}
	return 1
}

// steps returns the grids to search: whole numbers where they will do, then finer ones.
func steps(sh shape, low, high *big.Rat) []*big.Rat {
	var step *big.Rat
	for _, s := range sh {
		if s.multipleOf != nil {
			step = commonMultiple(step, s.multipleOf)
		}
	}
	grids := []*big.Rat{commonMultiple(step, big.NewRat(1, 1))}
	switch {
	case sh.allowed()&typeFraction == 0:
	case step != nil:
		grids = append(grids, step)
	case low != nil && high != nil && low.Cmp(high) < 0:
		width := new(big.Rat).Sub(high, low)
		grids = append(grids, width.Quo(width, big.NewRat(10, 1)))
	case low != nil && low.Sign() != 0:
		grids = append(grids, new(big.Rat).Abs(low))
	}
	return grids
}

// commonMultiple returns the least one. A may be nil.
func commonMultiple(a, b *big.Rat) *big.Rat {
	if a == nil {
		return b
	}
	ratio := new(big.Rat).Quo(a, b)
	return new(big.Rat).Mul(a, new(big.Rat).SetInt(ratio.Denom()))
}

func decimal(n *big.Rat) json.Number {
	digits, _ := n.FloatPrec()
	if text := n.FloatString(digits); len(text) <= 40 {
		return json.Number(text)
	}
	if f, _ := n.Float64(); f-f == 0 { // finite
		return json.Number(strconv.FormatFloat(f, 'g', -1, 64))
	}
	return "0"
}
