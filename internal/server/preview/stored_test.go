package preview

import "testing"

// Visitors hold their URLs across an upgrade.
func TestAStoredKeyGivesTheSameAddress(t *testing.T) {
	if got := make(Key, 32).label(grant{sandbox: "sb-a", port: 8000}); got != "8000-sb-a-aaaaaaawjwatzhnhipsykp36bhdv2ov5" {
		t.Errorf("got %s", got)
	}
}
