package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/riverqueue/river"

	"belljar/internal/scratch"
	"belljar/internal/selfcheck"
	"belljar/internal/store"
	"belljar/internal/vetapi"
)

const (
	selfcheckQueue  = "selfcheck"
	selfcheckPeriod = 7 * 24 * time.Hour
	// selfcheckLook is how often a job looks whether one is due. River's own schedule starts afresh
	// with each process, so the due time is in our table.
	selfcheckLook = time.Hour
)

// selfcheckArgs is a job that runs the self-check if it is wanted or due.
type selfcheckArgs struct{}

func (selfcheckArgs) Kind() string { return "selfcheck" }

// InsertOpts gives it one attempt, since a check that broke off is still due when the next job looks.
func (selfcheckArgs) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: selfcheckQueue, MaxAttempts: 1}
}

func (c *Catalog) addSelfchecks(config *river.Config) {
	river.AddWorker(config.Workers, &selfcheckWorker{c: c})
	// A new job wakes the queue, so it need not poll.
	config.Queues[selfcheckQueue] = river.QueueConfig{MaxWorkers: 1, FetchPollInterval: selfcheckLook}
	if c.member != nil { // Another node may give one back.
		config.Queues[selfcheckQueue] = river.QueueConfig{MaxWorkers: 1}
	}
	config.PeriodicJobs = append(config.PeriodicJobs, river.NewPeriodicJob(river.PeriodicInterval(selfcheckLook),
		func() (river.JobArgs, *river.InsertOpts) { return selfcheckArgs{}, nil }, &river.PeriodicJobOpts{RunOnStart: true}))
}

type selfcheckWorker struct {
	river.WorkerDefaults[selfcheckArgs]
	c *Catalog
}

// Timeout is none: each case waits its turn for a slot, and has a limit of its own.
func (*selfcheckWorker) Timeout(*river.Job[selfcheckArgs]) time.Duration { return -1 }

func (w *selfcheckWorker) Work(ctx context.Context, _ *river.Job[selfcheckArgs]) error {
	err := w.check(ctx)
	if err != nil && w.c.member != nil && (ctx.Err() != nil || errors.Is(err, errDraining) || w.c.passing(err)) {
		return river.JobSnooze(time.Second) // Another node takes it up.
	}
	return err
}

func (w *selfcheckWorker) check(ctx context.Context) error {
	if w.c.draining() {
		return errDraining
	}
	done, err := w.c.alone(ctx, "selfcheck")
	if err != nil {
		return err
	}
	defer done()
	began := w.c.now()
	if due, err := w.c.selfcheckDue(ctx); err != nil || !due {
		return err
	}
	cases, err := w.c.checkCorpus(ctx)
	if err != nil {
		return err
	}
	result := selfcheck.Conclude(began, cases)
	if err := w.c.insist(ctx, func(ctx context.Context, tx *sql.Tx) error { return w.c.keepSelfcheck(ctx, tx, result) }); err != nil {
		return err
	}
	w.c.config.Log.Info("self-check done", "outcome", result.Outcome, "summary", result.Summary)
	return nil
}

// selfcheckDue starts the schedule, the first time that it is asked.
func (c *Catalog) selfcheckDue(ctx context.Context) (due bool, err error) {
	var since, wanted int64
	err = c.db.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `INSERT INTO selfcheck_schedule (id, since) VALUES (1, $1) ON CONFLICT DO NOTHING`, c.now().UnixMilli()); err != nil {
			return err
		}
		return tx.QueryRowContext(ctx, `SELECT since, wanted FROM selfcheck_schedule`).Scan(&since, &wanted)
	})
	period := cmp.Or(c.settings.Load().Selfcheck, selfcheckPeriod)
	return wanted != 0 || period > 0 && c.now().Sub(time.UnixMilli(since)) >= period, err
}

// checkCorpus takes a slot for one case at a time. Its reports go nowhere.
func (c *Catalog) checkCorpus(ctx context.Context) (results []vetapi.SelfcheckCase, err error) {
	corpus, err := selfcheck.Corpus()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(c.config.Dir, "selfcheck")
	scratch.Sweep(dir)
	for _, one := range corpus {
		var result vetapi.SelfcheckCase
		err := c.inSlot(ctx, vetapi.Recheck, func(ctx context.Context) error {
			ctx, cancel := context.WithTimeoutCause(ctx, runTimeout, fmt.Errorf("it took more than %v", runTimeout))
			defer cancel()
			vetter, err := c.config.Vetter(ctx)
			if err == nil {
				result = one.Check(ctx, vetter, dir)
			}
			return err
		})
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if errors.Is(err, errDraining) {
			return nil, err
		} else if err != nil {
			result = one.NotChecked(err)
		}
		results = append(results, result)
	}
	return results, nil
}

// keepSelfcheck stores a result with its diff, alerts on regressions, and sets the next due time.
func (c *Catalog) keepSelfcheck(ctx context.Context, tx *sql.Tx, result vetapi.Selfcheck) error {
	// A commit that seemed to fail may have kept it.
	var kept bool
	err := tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM selfcheck_schedule WHERE since = $1 AND wanted = 0)`, result.Date.UnixMilli()).Scan(&kept)
	if err != nil || kept {
		return err
	}
	earlier, err := selfchecks(ctx, tx, vetapi.Page{Limit: 1})
	if err != nil {
		return err
	}
	changes := selfcheck.Compare(nil, result.Cases)
	if len(earlier.Items) > 0 {
		changes = selfcheck.Compare(earlier.Items[0].Cases, result.Cases)
		result.Diff = &vetapi.SelfcheckDiff{Since: earlier.Items[0].Date, Changes: changes}
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO selfchecks (seq, result) SELECT COALESCE(MAX(seq), 0) + 1, $1 FROM selfchecks`, store.JSON(result)); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `UPDATE selfcheck_schedule SET since = $1, wanted = 0`, result.Date.UnixMilli()); err != nil {
		return err
	}
	notification := vetapi.Notification{Type: vetapi.SelfcheckRegressed}
	for _, change := range changes {
		if change.Regression {
			notification.Reasons = append(notification.Reasons, vetapi.Reason{Kind: vetapi.Regression, Name: change.Case, Detail: change.Detail})
		}
	}
	if len(notification.Reasons) == 0 {
		return nil
	}
	return c.alert(ctx, tx, notification)
}
