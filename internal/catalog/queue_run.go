package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"belljar/internal/text"
	"belljar/internal/vetapi"
	"belljar/report"
)

const (
	runQueue = "runs"
	// runTimeout is below the hour after which River takes a job for lost.
	runTimeout = 30 * time.Minute
	// maxStarts is how often the server may die under one run.
	maxStarts = 3
)

// runJob is a scan's run, once it has a slot.
type runJob struct {
	Scan string `json:"scan"`
}

func (runJob) Kind() string { return "run" }

type runWorker struct {
	river.WorkerDefaults[runJob]
	c *Catalog
}

func (runWorker) Timeout(*river.Job[runJob]) time.Duration { return runTimeout + 5*time.Minute }

func (w runWorker) Work(ctx context.Context, job *river.Job[runJob]) error {
	if err := w.c.work(ctx, job.Args.Scan); err != nil {
		// A job that River gave up would hold its slot for ever.
		if ctx.Err() != nil {
			return river.JobSnooze(0)
		}
		w.c.config.Log.Error("cannot store a run's result", "scan", job.Args.Scan, "error", err)
		return river.JobSnooze(time.Minute)
	}
	return nil
}

func (c *Catalog) addRuns(config *river.Config) {
	config.Queues[runQueue] = river.QueueConfig{MaxWorkers: MostSlots + 1}
	config.Queues[cmp.Or(c.self(), runQueue)] = config.Queues[runQueue]
	river.AddWorker(config.Workers, runWorker{c: c})
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[pruneJob]) error { return c.pruneScans(ctx) }))
	config.PeriodicJobs = append(config.PeriodicJobs, river.NewPeriodicJob(river.PeriodicInterval(time.Hour),
		func() (river.JobArgs, *river.InsertOpts) {
			return pruneJob{}, &river.InsertOpts{Queue: runQueue, MaxAttempts: 1}
		}, &river.PeriodicJobOpts{RunOnStart: c.member != nil})) // Each new leader counts the hour afresh.
}

func (c *Catalog) work(ctx context.Context, id string) error {
	runCtx, cancel := context.WithTimeoutCause(ctx, runTimeout, fmt.Errorf("it took more than %v", runTimeout))
	defer cancel()
	progress, ok := c.scans.begin(id, cancel)
	if !ok {
		return errors.New("the run is under way already")
	}
	defer c.scans.forget(id)
	if c.member != nil {
		var stop func()
		progress, stop = c.shareProgress(runCtx, id, progress)
		defer stop()
	}

	// The start is counted first, since a crash leaves no time for it.
	var starts int
	var stored string
	err := c.insist(ctx, func(ctx context.Context, tx *sql.Tx) error {
		// A second try sets what the first may have committed.
		return tx.QueryRowContext(ctx, `UPDATE runs SET starts = COALESCE(NULLIF(CAST($3 AS BIGINT), 0), starts + 1)
			WHERE id = $1 AND node = $2 RETURNING starts, plan`, id, c.self(), starts).Scan(&starts, &stored)
	})
	if errors.Is(err, sql.ErrNoRows) {
		return nil // It ended just before a crash, or its tenant is gone.
	} else if err != nil {
		return err
	}
	var r *report.Report
	p, failure := readPlan(stored)
	if starts > maxStarts {
		failure = fmt.Errorf("it was broken off %d times, and is not tried again", maxStarts)
	}
	if failure == nil {
		r, failure = c.carryOut(runCtx, id, p, progress)
	}

	if failure != nil && ctx.Err() != nil {
		// An orderly stop is not the target's doing.
		lasting := context.WithoutCancel(ctx)
		return errors.Join(ctx.Err(), c.db.write(lasting, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(lasting, `UPDATE runs SET starts = starts - 1 WHERE id = $1`, id)
			return err
		}))
	}
	if failure != nil {
		failure = cmp.Or(context.Cause(runCtx), failure)
	}
	return c.insist(ctx, func(lasting context.Context, tx *sql.Tx) (err error) {
		switch {
		case failure != nil:
			err = c.giveUp(lasting, tx, id, vetapi.Unavailable, "The run failed: "+c.explain(failure, c.runFolder(id)))
		case r.Sandbox.State == report.Unavailable:
			err = c.giveUp(lasting, tx, id, vetapi.Unavailable, r.Sandbox.Detail)
		default:
			err = c.settle(lasting, tx, id, r)
		}
		if err != nil {
			return err
		}
		return c.dispatch(lasting, tx)
	})
}

// explain makes an error of the pipeline fit for a caller, who is not told the upload's folder.
func (c *Catalog) explain(err error, folder string) string {
	return text.Cut(strings.ReplaceAll(err.Error(), c.uploadDir(folder)+string(filepath.Separator), ""), maxDetail)
}
