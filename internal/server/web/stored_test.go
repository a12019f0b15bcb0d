package web

import "testing"

// Badges sit in READMEs for years.
func TestAStoredKeyGivesTheSameBadge(t *testing.T) {
	p := &Pages{Config: Config{BadgeKey: func() ([]byte, error) { return make([]byte, 32), nil }}}
	if got, err := p.badgePath("tool-a"); err != nil || got != "/ui/badges/tool-a/f4ad33e9987ccc35f50fc5725750af96.svg" {
		t.Errorf("got %s, %v", got, err)
	}
}
