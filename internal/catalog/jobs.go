package catalog

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivertype"

	"belljar/internal/cluster"
)

const usualPoll = 5 * time.Second

// newJobs makes River's client. Each kind of job adds its workers, queue and schedule to the config.
func (c *Catalog) newJobs() (*river.Client[*sql.Tx], error) {
	config := &river.Config{
		FetchCooldown: 5 * time.Millisecond, FetchPollInterval: c.config.poll,
		Logger: slog.New(warningsOnly{c.config.Log.Handler(), c.config.Cluster}), Workers: river.NewWorkers(), Queues: map[string]river.QueueConfig{},
	}
	// Left to itself, a cluster's River goes by the one clock of Postgres.
	if c.member == nil || c.config.Now != nil {
		config.Test.Time = clock(c.now)
	}
	for _, add := range []func(*river.Config){
		c.addRuns,
		c.addWebhooks,
		c.addChores,
		c.addSelfchecks,
	} {
		add(config)
	}
	if c.member != nil {
		config.ID, config.Middleware = c.self(), []rivertype.Middleware{c.whileAlive()}
		return river.NewClient(riverdatabasesql.NewWithPgxListener(c.db.writer, c.config.Cluster.Postgres().Pool), config)
	}
	driver := quietDriver{riversqlite.New(c.db.writer), make(inserts, 256)}
	config.Hooks = []rivertype.Hook{driver.inserts.hook()}
	return river.NewClient(driver, config)
}

// addJob inserts a job, which is fetched as soon as the transaction commits.
func (c *Catalog) addJob(ctx context.Context, tx *sql.Tx, args river.JobArgs, options *river.InsertOpts) error {
	added, err := c.jobs.InsertTx(ctx, tx, args, options)
	if err == nil && c.member != nil {
		// River says nothing of a job that closely follows another, which might then wait for the next poll.
		_, err = tx.ExecContext(ctx, `SELECT pg_notify(current_schema() || '.' || $1, $2)`, insertTopic, insertNotice(added.Job.Queue))
	}
	return err
}

// clock gives River the catalogue's time.
type clock func() time.Time

func (c clock) Now() time.Time { return c() }

func (c clock) NowOrNil() *time.Time { return new(c()) }

// warningsOnly keeps River's routine out of the log, where it would write every few seconds. So it
// does with an outage of a cluster's database, which the node logs once.
type warningsOnly struct {
	slog.Handler
	node *cluster.Node
}

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && (h.node == nil || h.node.Up() == nil) && h.Handler.Enabled(ctx, level)
}
