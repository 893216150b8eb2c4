package tickcell

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"
)

// TestHost stands in for tickcell in a unit test. Its zero value is ready. It grants everything,
// and has no limits.
type TestHost struct {
	Context       Context
	Parent        *Parent
	TenantContext map[string]any
	StopRequested bool
	LiveRuns      []LiveRun
	// Data is what is stored. After a run, its numbers are of the type [json.Number].
	Data map[string]any
	// Firings are what runs have fired or scheduled.
	Firings []Firing
	// Progress is the last that was reported.
	Progress struct {
		Done, Total uint64
		Message     string
	}
}

// Firing is a call of Fire, or of ScheduleOnce if it has a time.
type Firing struct {
	Job, Name string
	At        time.Time
	Data      map[string]any
}

// Run calls a job's function, and stores its changes if it succeeds.
func Run[T any](host *TestHost, function func(*Job) (T, error)) (result T, err error) {
	run := &testRun{host: host}
	if run.data, err = encodeEntries(host.Data); err != nil {
		return result, err
	}
	if run.tenant, err = encodeEntries(host.TenantContext); err != nil {
		return result, err
	}
	if result, err = call(function, newJob(host.Context, run)); err != nil {
		return result, err
	}
	if _, err = encode(result); err != nil {
		return result, Errorf("the job's result: %w", err)
	}
	return result, run.checkpoint()
}

type testRun struct {
	host         *TestHost
	data, tenant entries
}

func (r *testRun) parent() *Parent                { return r.host.Parent }
func (r *testRun) tenantContext() entries         { return r.tenant }
func (r *testRun) stopRequested() bool            { return r.host.StopRequested }
func (r *testRun) get(key string) json.RawMessage { return r.data[key] }
func (r *testRun) all() entries                   { return maps.Clone(r.data) }
func (r *testRun) liveRuns() ([]LiveRun, error)   { return r.host.LiveRuns, nil }

func (r *testRun) progress(done, total uint64, message string) {
	progress := &r.host.Progress
	progress.Done, progress.Total, progress.Message = done, total, message
}

func (r *testRun) set(key string, value json.RawMessage) error {
	if r.data[key] = value; isNull(value) {
		delete(r.data, key)
	}
	return nil
}

func (r *testRun) checkpoint() error {
	r.host.Data = nil
	return decodeEntries("job data", r.data, &r.host.Data)
}

func (r *testRun) fire(job string, data entries) (string, error) {
	return r.scheduleOnce(job, time.Time{}, "", data)
}

func (r *testRun) scheduleOnce(job string, at time.Time, name string, data entries) (string, error) {
	firing := Firing{Job: job, Name: name, At: at}
	err := decodeEntries("job data", data, &firing.Data)
	r.host.Firings = append(r.host.Firings, firing)
	return fmt.Sprint("firing-", len(r.host.Firings)), err
}
