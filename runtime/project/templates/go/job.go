package main

import (
	"log/slog"

	"tickcell"
)

func init() { tickcell.Handle(count) }

// Go asks for a main, but tickcell does not run it.
func main() {}

func count(job *tickcell.Job) (int64, error) {
	var data struct {
		Count int64 `json:"count"`
	}
	if err := job.Data.Load(&data); err != nil {
		return 0, err
	}
	data.Count++
	slog.Info("counted", "count", data.Count)
	return data.Count, job.Data.Save(data)
}
