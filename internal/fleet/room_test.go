package fleet

import (
	"fmt"
	"strings"
	"testing"

	"belljar/internal/headroom"
)

func TestANodeIsFullNearAnyLimit(t *testing.T) {
	for want, room := range map[string][2]headroom.Amount{
		"<nil>":         {{Limit: 1 << 30, Left: 1 << 29}, {}},
		"its memory":    {{Limit: 1 << 30, Left: 0}, {}},
		"limit of 2048": {{}, {Limit: 2048, Left: 100}},
	} {
		if got := fmt.Sprint(checkRoom(room[0], room[1])); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
