package e2b

import "testing"

// Clients hold their sandboxes' tokens across an upgrade.
func TestAStoredKeyGivesTheSameToken(t *testing.T) {
	if got := New(Server{Key: make([]byte, 32)}).token(accessToken, "sb-a"); got != "13c6215511ff9c5f06d40a4099ab8994141f3e4c33a0cd54eb814b4eb989aeff" {
		t.Errorf("got %s", got)
	}
}
