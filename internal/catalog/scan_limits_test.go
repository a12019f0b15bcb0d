package catalog

import (
	"fmt"
	"testing"

	"belljar/internal/vetapi"
)

func TestTheCacheOfVerdictsIsBounded(t *testing.T) {
	var cache verdictCache
	epoch := make(chan struct{})
	for i := range maxCachedVerdicts + 1 {
		if cache.put(epoch, verdictKey{target: fmt.Sprint(i)}, vetapi.Verdict{}); len(cache.entries) > maxCachedVerdicts || len(cache.entries) == 0 {
			t.Fatalf("it holds %d", len(cache.entries))
		}
	}
}
