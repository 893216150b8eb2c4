// Prints how many jobs a second River finishes in a burst: river burst JOBS.
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

const (
	// Also the most that it fetches at once.
	maxWorkers = 2000
	patience   = 30 * time.Second
)

type noOp struct{}

func (noOp) Kind() string { return "no-op" }

func main() {
	ctx := context.Background()
	jobs := must(strconv.Atoi(os.Args[2]))
	pool := must(pgxpool.New(ctx, os.Getenv("DATABASE_URL")+"&pool_max_conns=16"))
	must(must(rivermigrate.New(riverpgxv5.New(pool), nil)).Migrate(ctx, rivermigrate.DirectionUp, nil))
	burst(ctx, pool, jobs/5) // Opens connections and grows the heap.
	fmt.Println(burst(ctx, pool, jobs))
}

func burst(ctx context.Context, pool *pgxpool.Pool, jobs int) float64 {
	var runs atomic.Int64
	first, last := make(chan time.Time, 1), make(chan struct{})
	client := newClient(pool, func() {
		run := runs.Add(1)
		if run == 1 {
			first <- time.Now()
		}
		if run == int64(jobs) {
			close(last)
		}
	})

	batch := make([]river.InsertManyParams, jobs)
	for i := range batch {
		batch[i].Args = noOp{}
	}
	must(pool.Exec(ctx, "truncate river_job cascade"))
	must(client.InsertManyFast(ctx, batch))
	must(pool.Exec(ctx, "vacuum analyze"))
	must(pool.Exec(ctx, "checkpoint"))

	check(client.Start(ctx))
	select {
	case <-last:
	case <-time.After(patience):
	}
	// Stopping stores the last outcomes at once, without waiting for their batch to fill.
	check(client.Stop(ctx))
	end := time.Now()

	var stored int64
	check(pool.QueryRow(ctx, "select count(*) from river_job where state = 'completed'").Scan(&stored))
	if stored == 0 || stored != runs.Load() {
		log.Fatalf("%d were counted, and %d stored", runs.Load(), stored)
	}
	return float64(stored) / end.Sub(<-first).Seconds()
}

func newClient(pool *pgxpool.Pool, onRun func()) *river.Client[pgx.Tx] {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[noOp]) error {
		onRun()
		return nil
	}))
	return must(river.NewClient(riverpgxv5.New(pool), &river.Config{
		FetchCooldown:     river.FetchCooldownMin,
		FetchPollInterval: 5 * time.Millisecond,
		Logger:            slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: maxWorkers}},
		Workers:           workers,
	}))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
