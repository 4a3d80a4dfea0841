package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// Kind makes a baton the arguments of a job.
func (baton) Kind() string { return "stage" }

// riverChain runs a flow as jobs, each of which inserts its successor and completes in one transaction.
type riverChain struct {
	river.WorkerDefaults[baton]
	pool   *pgxpool.Pool
	client *river.Client[pgx.Tx]
	line   finishLine
}

func newRiverChain(a assignment, line finishLine) *riverChain {
	ctx, config := context.Background(), must(pgxpool.ParseConfig(a.URL))
	config.MaxConns = 48
	c := &riverChain{pool: must(pgxpool.NewWithConfig(ctx, config)), line: line}
	driver, logger := riverpgxv5.New(c.pool), slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	must(must(rivermigrate.New(driver, &rivermigrate.Config{Logger: logger})).Migrate(ctx, rivermigrate.DirectionUp, nil))
	workers := river.NewWorkers()
	river.AddWorker(workers, c)
	c.client = must(river.NewClient(driver, &river.Config{
		FetchCooldown: river.FetchCooldownMin,
		// River sends no notification within a cooldown of the last, and that job waits for a poll.
		FetchPollInterval: river.FetchPollIntervalMin,
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 1000}},
		Workers:           workers, Logger: logger,
	}))
	check(c.client.Start(ctx))
	return c
}

func (c *riverChain) Work(ctx context.Context, job *river.Job[baton]) error {
	last := job.Args.Stage == chainStages-1
	check(pgx.BeginFunc(ctx, c.pool, func(tx pgx.Tx) error {
		if !last {
			must(c.client.InsertTx(ctx, tx, job.Args.next(), nil))
		}
		_, err := river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job)
		return err
	}))
	if last {
		c.line.cross(job.Args)
	}
	return nil
}

func (c *riverChain) begin(b baton) { must(c.client.Insert(context.Background(), b, nil)) }

func (c *riverChain) finish(flows int) {
	ctx := context.Background()
	check(c.client.Stop(ctx))
	var all, completed int
	check(c.pool.QueryRow(ctx, `SELECT count(*), count(*) FILTER (WHERE state = 'completed') FROM river_job`).Scan(&all, &completed))
	expect("jobs", all, flows*chainStages)
	expect("completed jobs", completed, all)
	c.pool.Close()
}
