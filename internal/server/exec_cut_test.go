package server

import (
	"strings"
	"testing"

	"belljar/internal/api"
)

func TestOnlyTextIsCutShortOfTheLimit(t *testing.T) {
	long := strings.Repeat("é", api.MostResult/2)
	for first, want := range map[string]int{"a": api.MostResult - 1, "\xff": api.MostResult} {
		var c collected
		if err := c.add(api.Output{Streams: api.StreamsOf([]byte(first+long), nil)}); err != nil {
			t.Fatal(err)
		}
		if got := len(c.kept[0]); got != want || !c.Truncated {
			t.Errorf("after %q, %d bytes were kept, want %d; truncated is %t", first, got, want, c.Truncated)
		}
	}
}
