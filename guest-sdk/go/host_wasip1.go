package tickcell

import (
	"encoding/json"
	"time"

	context "tickcell/internal/bindings/tickcell_job_context"
	control "tickcell/internal/bindings/tickcell_job_control"
	data "tickcell/internal/bindings/tickcell_job_data"
	report "tickcell/internal/bindings/tickcell_job_report"
	scheduler "tickcell/internal/bindings/tickcell_job_scheduler"
	types "tickcell/internal/bindings/tickcell_job_types"
	abi "tickcell/internal/wit/runtime"
	wit "tickcell/internal/wit/types"
)

type wasmHost struct{}

func currentContext() Context {
	run := abi.Call(context.Current)
	return Context{
		Key:          run.Job,
		Description:  run.Description,
		Trigger:      run.Trigger.Some(),
		FiringID:     run.FiringId,
		RunID:        run.RunId,
		Attempt:      int(run.Attempt),
		RefireCount:  int(run.RefireCount),
		Recovering:   run.Recovering,
		ScheduledAt:  toTime(wit.Some(run.ScheduledAt)),
		StartedAt:    toTime(wit.Some(run.StartedAt)),
		PreviousFire: toTime(run.PreviousFire),
		NextFire:     toTime(run.NextFire),
		ShardIndex:   int(run.ShardIndex),
		ShardCount:   int(run.ShardCount),
	}
}

var outcomes = [...]string{
	types.OutcomeSucceeded:   "succeeded",
	types.OutcomeFailed:      "failed",
	types.OutcomeTrapped:     "trapped",
	types.OutcomeOutOfFuel:   "out_of_fuel",
	types.OutcomeOutOfMemory: "out_of_memory",
	types.OutcomeTimedOut:    "timed_out",
	types.OutcomeInterrupted: "interrupted",
	types.OutcomeSkipped:     "skipped",
	types.OutcomeVetoed:      "vetoed",
	types.OutcomeLost:        "lost",
}

func (wasmHost) parent() *Parent {
	found := abi.Call(context.Parent)
	if !found.IsSome() {
		return nil
	}
	it := found.Some()
	return &Parent{it.Job, it.FiringId, outcomes[it.Outcome], fromValue(it.Result), it.Error.Some()}
}

func (wasmHost) tenantContext() entries { return fromEntries(abi.Call(context.TenantContext)) }
func (wasmHost) stopRequested() bool    { return control.StopRequested() }
func (wasmHost) all() entries           { return fromEntries(abi.Call(data.All)) }

func (wasmHost) progress(done, total uint64, message string) {
	report.Progress(done, wit.NonZero(total), unicode(message))
}

func (wasmHost) get(key string) json.RawMessage {
	return fromValue(abi.Call(func() wit.Option[types.Value] { return data.Get(unicode(key)) }))
}

func (wasmHost) set(key string, text json.RawMessage) error {
	value := toValue(text)
	if !value.IsSome() {
		data.Remove(unicode(key))
		return nil
	}
	_, err := try(func() wit.Result[wit.Unit, types.Error] { return data.Set(unicode(key), value.Some()) })
	return err
}

func (wasmHost) checkpoint() error {
	_, err := try(data.Checkpoint)
	return err
}

func (wasmHost) liveRuns() (runs []LiveRun, err error) {
	listed, err := try(scheduler.LiveRuns)
	for _, run := range listed {
		at := toTime(wit.Some(run.ScheduledAt))
		runs = append(runs, LiveRun{run.RunId, run.FiringId, run.Job, run.Trigger.Some(), int(run.Attempt), at})
	}
	return runs, err
}

func (wasmHost) fire(job string, data entries) (string, error) {
	return try(func() wit.Result[string, types.Error] { return scheduler.Fire(unicode(job), toEntries(data)) })
}

func (wasmHost) scheduleOnce(job string, at time.Time, name string, data entries) (string, error) {
	return try(func() wit.Result[string, types.Error] {
		return scheduler.ScheduleOnce(unicode(job), at.UnixMicro(), wit.NonZero(unicode(name)), toEntries(data))
	})
}

type refusal struct {
	kind error
	why  string
}

func (r refusal) Error() string { return r.why }
func (r refusal) Unwrap() error { return r.kind }

func try[T any](binding func() wit.Result[T, types.Error]) (T, error) {
	result := abi.Call(binding)
	if !result.IsErr() {
		return result.Ok(), nil
	}
	var cause refusal
	switch err := result.Err(); err.Tag() {
	case types.ErrorInvalid:
		cause = refusal{ErrInvalid, err.Invalid()}
	case types.ErrorNotFound:
		cause = refusal{ErrNotFound, err.NotFound()}
	case types.ErrorConflict:
		cause = refusal{ErrConflict, err.Conflict()}
	case types.ErrorDenied:
		cause = refusal{ErrDenied, err.Denied()}
	default:
		cause = refusal{ErrUnavailable, err.Unavailable()}
	}
	return result.Ok(), ask(cause, AskNothing, 0)
}
