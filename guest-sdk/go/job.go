// Package tickcell makes a job of a plain function.
//
//	func init() { tickcell.Handle(count) }
//
//	func count(job *tickcell.Job) (int64, error) {
//		count, err := tickcell.Get(job.Data, "count", int64(0))
//		if err != nil {
//			return 0, err
//		}
//		return count + 1, job.Data.Set("count", count+1)
//	}
//
// What it returns is the run's result, by way of encoding/json. An error or a panic fails the run,
// and drops its changes to [Data]. A [TestHost] runs it in a unit test.
package tickcell

import (
	"encoding/json"
	"time"
)

// Job is a run's way to its scheduler.
type Job struct {
	Context
	Data      Data
	Scheduler Scheduler
	host      host
}

// Context says why, and for when, a run takes place.
type Context struct {
	// Key is the job's "group/name".
	Key         string
	Description string
	// Trigger is empty for a manual firing.
	Trigger string
	// FiringID is the same through retries and recovery. With ShardIndex, it is the key that makes
	// an effect outside tickcell idempotent.
	FiringID string
	RunID    string
	// Attempt counts from 1.
	Attempt     int
	RefireCount int
	// Recovering is whether an earlier run of this firing was cut off, perhaps after some effects.
	Recovering             bool
	ScheduledAt, StartedAt time.Time
	// The trigger's times before and after this one are zero if there are none.
	PreviousFire, NextFire time.Time
	// ShardIndex counts from 0.
	ShardIndex, ShardCount int
}

// Parent is the firing whose end set off this one, through an "after" trigger.
type Parent struct {
	Job      string
	FiringID string
	// Outcome is a run's state, such as "succeeded" or "timed_out".
	Outcome string
	// Result is null if there was none.
	Result json.RawMessage
	Error  string
}

// Parent returns nil unless another job's end set off this firing.
func (j *Job) Parent() *Parent { return j.host.parent() }

// TenantContext reads the map that all of the tenant's jobs share into a struct or a map.
func (j *Job) TenantContext(into any) error {
	return decodeEntries("the tenant's context", j.host.tenantContext(), into)
}

// Progress says how far the run has come, in place of what it said before. A total of 0 is unknown.
func (j *Job) Progress(done, total uint64, message string) { j.host.progress(done, total, message) }

// StopRequested is whether the run has been interrupted. A job that has asked before gets a few
// seconds to checkpoint and return. Any other is stopped at once.
func (j *Job) StopRequested() bool { return j.host.stopRequested() }

// host is tickcell in Wasm, and a TestHost in a test.
type host interface {
	parent() *Parent
	tenantContext() entries
	progress(done, total uint64, message string)
	stopRequested() bool

	get(key string) json.RawMessage
	all() entries
	// set removes the key if the value is null.
	set(key string, value json.RawMessage) error
	checkpoint() error

	liveRuns() ([]LiveRun, error)
	fire(job string, data entries) (string, error)
	scheduleOnce(job string, at time.Time, name string, data entries) (string, error)
}

func newJob(context Context, host host) *Job {
	return &Job{context, Data{host}, Scheduler{host}, host}
}
