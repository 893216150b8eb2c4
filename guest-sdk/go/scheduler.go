package tickcell

import "time"

// Scheduler is the tenant's own. A job needs scheduler = ["read", "write"] in its manifest, or the
// one of them that a call names.
//
// Calls take effect at once, and stay though the run fails. Their data is a struct, a map or nil.
type Scheduler struct{ host host }

// LiveRun is a run that has not ended.
type LiveRun struct {
	RunID, FiringID, Job string
	// Trigger is empty for a manual firing.
	Trigger     string
	Attempt     int
	ScheduledAt time.Time
}

// LiveRuns lists the newest first, with the caller's own. It needs "read".
func (s Scheduler) LiveRuns() ([]LiveRun, error) { return s.host.liveRuns() }

// Fire fires a job now, and returns the firing's id. It needs "write".
func (s Scheduler) Fire(job string, data any) (string, error) {
	entries, err := encodeEntries(data)
	if err != nil {
		return "", err
	}
	return s.host.fire(job, entries)
}

// ScheduleOnce gives a job a one-shot trigger, and returns its key. The name may be empty. Passing
// the same one again replaces that trigger, so a run that is repeated does not schedule twice. It
// needs "write".
func (s Scheduler) ScheduleOnce(job string, at time.Time, name string, data any) (string, error) {
	entries, err := encodeEntries(data)
	if err != nil {
		return "", err
	}
	return s.host.scheduleOnce(job, at, name, entries)
}
