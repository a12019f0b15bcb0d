package catalog

import (
	"database/sql"
	"fmt"
	"os/exec"
	"slices"
	"testing"

	"belljar/internal/vet"
	"belljar/internal/vetapi"
)

// The sample is what a server left that was killed at work, with the fake pipeline and clock. It is never made again.
func TestAStoredCatalogueTakesUpItsWork(t *testing.T) {
	t.Parallel()
	ctx, dir, vetter := t.Context(), t.TempDir(), newVetter(new(fakeClock))
	if said, err := exec.CommandContext(ctx, "tar", "-xzf", "testdata/v1/killed.tar.gz", "--no-same-owner", "-C", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	finish := vetter.block("run")
	h := openIn(t, Config{Dir: dir}, vetter)

	h.wantQueue("b c | d.tgz pypi:e")
	queue, err := h.Queue(ctx, Caller{})
	h.ok(err)
	finish()
	for _, job := range queue.Jobs {
		h.wantCompleted(vetapi.Scan{ID: job.Scan, Target: job.Target})
	}
	h.noUploads()
	vetter.mu.Lock()
	planned := slices.ContainsFunc(vetter.requests, func(r vet.Request) bool {
		return fmt.Sprint(r.Target.Kind, " ", r.Target.Name, " ", r.Target.Version, r.Args, r.Quick) == "pypi e 1.0.0[--stdio] true"
	})
	vetter.mu.Unlock()
	if !planned {
		t.Error("a run has lost its version or its options")
	}

	approved, held := h.verdictOn("npm:a"), h.verdictOn("npm:held")
	disputes, err := h.Disputes(ctx, user("x"), "", vetapi.Page{})
	h.ok(err)
	checks, err := h.Selfchecks(ctx, Caller{}, vetapi.Page{})
	h.ok(err)
	got := []any{approved.Review.Approval.Reason, held.Review.Hold.Reason, disputes.Items[0].Answer.Reason, checks.Items[0].Version}
	if want := []any{"we read it", "under review", "so it is", 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	// The webhook that failed once is posted again, to a receiver that stands in for the sample's.
	s := &shelf{Catalog: h.Catalog, t: t}
	receiver := s.receiver(200)
	var secret string
	h.ok(h.db.write(ctx, func(tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, "UPDATE watches SET webhook = $1 RETURNING secret", receiver.URL).Scan(&secret)
	}))
	h.clock.advance(webhookWaits[0])
	h.until("the second attempt", func() bool { return len(s.attempts(user("x"))) == 2 })
	if posted := s.verified(receiver.got()[0], secret).Data; posted.After.Version != "2.0.0" || posted.Reasons[0].Name != "eval" {
		t.Errorf("posted %+v", posted)
	}
}
