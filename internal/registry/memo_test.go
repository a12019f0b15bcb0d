package registry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestMemoOutlivesItsFirstCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m memo[int]
		finish, got := make(chan int), make(chan int)
		work := func(ctx context.Context) (int, int, error) { return <-finish, 1, ctx.Err() }
		first, leave := context.WithCancel(t.Context())
		go m.do(first, "key", work)
		synctest.Wait()
		go func() { got <- must(m.do(t.Context(), "key", work)) }()
		synctest.Wait()
		leave()
		synctest.Wait()
		finish <- 7
		equal(t, "value", <-got, 7)
	})
}

func TestMemoStopsWithItsLastCaller(t *testing.T) {
	var m memo[int]
	ctx, leave := context.WithCancel(t.Context())
	cleanedUp := false
	_, err := m.do(ctx, "key", func(ctx context.Context) (int, int, error) {
		leave()
		<-ctx.Done()
		cleanedUp = true
		return 0, 0, ctx.Err()
	})
	equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	equal(t, "cleaned up", cleanedUp, true)
}

func TestMemoIsBounded(t *testing.T) {
	m := memo[string]{capacity: 10}
	for _, key := range []string{"aaaa", "bbbb", "cccc", "larger than all", "fail"} {
		m.do(t.Context(), key, func(context.Context) (string, int, error) {
			if key == "fail" {
				return key, 1, ErrNotFound
			}
			return key, len(key), nil
		})
	}
	equal(t, "kept", m.values(), []string{"bbbb", "cccc"})
	equal(t, "calls", len(m.calls), 2)
}
