package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"tickcell"
)

// beyond does what the shared scenario does not ask for.
func beyond(job *tickcell.Job, do, url string) (any, error) {
	switch do {
	case "panic":
		var none []int
		return none[job.Attempt], nil
	case "plain":
		return nil, errors.New("not \xff text")
	case "levels":
		log.Print("plain")
		slog.Debug("hidden")
		tickcell.LogLevel.Set(slog.LevelDebug)
		slog.Debug("shown")
		slog.With("a", 1).WithGroup("g").Error("bad \xff", "b", "x y")
		return nil, nil
	case "refire":
		if job.RefireCount < 2 {
			return nil, fmt.Errorf("wrapped: %w", tickcell.RefireNow(io.EOF))
		}
		return job.RefireCount, nil
	case "checkpoint":
		job.Progress(1, 2, "half")
		return nil, errors.Join(job.Data.Set("kept", 1.5), job.Data.Checkpoint(), job.Data.Set("lost", 1), io.EOF)
	case "scheduler":
		runs, listed := job.Scheduler.LiveRuns()
		_, missing := job.Scheduler.Fire("nobody", nil)
		key, scheduled := job.Scheduler.ScheduleOnce(job.Key, job.StartedAt.Add(time.Hour), "later", object{"n": 1})
		result := object{"own": len(runs) > 0 && runs[0].RunID == job.RunID, "missing": errors.Is(missing, tickcell.ErrNotFound), "key": key}
		return result, errors.Join(listed, scheduled)
	case "parent":
		return job.Parent(), nil
	case "collect":
		return nil, together(func(id int) error { return churn(job, id) })
	case "echo":
		return nil, together(func(id int) error { return echo(url, id) })
	case "timeout":
		_, err := (&http.Client{Timeout: 50 * time.Millisecond}).Get(url)
		return errors.Is(err, context.DeadlineExceeded), nil
	}
	return nil, tickcell.Errorf("cannot do %q", do)
}

// together runs goroutines while the collector hardly rests, and checks that it has not.
func together(work func(id int) error) error {
	debug.SetGCPercent(1)
	var group sync.WaitGroup
	errs := make([]error, 4)
	for id := range errs {
		group.Go(func() { errs[id] = work(id) })
	}
	group.Wait()
	var memory runtime.MemStats
	if runtime.ReadMemStats(&memory); memory.NumGC < 5 {
		return tickcell.Errorf("only %d collections", memory.NumGC)
	}
	return errors.Join(errs...)
}

func churn(job *tickcell.Job, id int) error {
	key := fmt.Sprint("key", id)
	for round := range 16 {
		want := strings.Repeat(fmt.Sprint("世", id, round%10), 800*round)
		if err := job.Data.Set(key, want); err != nil {
			return err
		}
		var all object
		if err := job.Data.Load(&all); err != nil {
			return err
		}
		if got, err := tickcell.Get(job.Data, key, "none"); got != want || all[key] != want {
			return tickcell.Errorf("%s differs in round %d: %v", key, round, err)
		}
	}
	return nil
}

func echo(url string, id int) error {
	want := bytes.Repeat(fmt.Append(nil, "body ", id, "\n"), 300_000)
	response, err := http.Post(url, "text/plain", bytes.NewReader(want))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if got, err := io.ReadAll(response.Body); !bytes.Equal(got, want) {
		return tickcell.Errorf("%d bytes differ from the %d sent: %v", len(got), len(want), err)
	}
	return nil
}
