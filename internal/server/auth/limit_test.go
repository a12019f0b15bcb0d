package auth

import (
	"testing"

	"belljar/internal/api"
	"belljar/internal/store/storetest"
)

func TestAHolderHasAtMostAHundredTokens(t *testing.T) {
	tokens, _ := node(t, storetest.Postgres(t), "a")
	for range mostEach {
		issue(t, tokens, api.Token{})
	}
	if _, err := tokens.Issue(api.Token{}); api.CodeOf(err) != api.QuotaExceeded {
		t.Errorf("one too many gave %v", err)
	}
}
