package tickcell

import (
	"encoding/json"
	"errors"
	"log/slog"
	"reflect"

	handler "tickcell/internal/bindings/tickcell_job_handler"
	report "tickcell/internal/bindings/tickcell_job_report"
	_ "tickcell/internal/bindings/wit_exports"
	export "tickcell/internal/export_tickcell_job_handler"
	abi "tickcell/internal/wit/runtime"
	wit "tickcell/internal/wit/types"
)

var (
	handled = func(*Job) (json.RawMessage, error) {
		return nil, errors.New("there is no job: call tickcell.Handle from init, as main is not run")
	}
	// All the stack that a plain error has.
	handledAt []uintptr
)

// Handle names the job's function. Call it from init, as main is not run.
func Handle[T any](function func(*Job) (T, error)) {
	// A stack holds the addresses that follow its calls.
	handledAt = []uintptr{reflect.ValueOf(function).Pointer() + 1}
	handled = func(job *Job) (json.RawMessage, error) {
		result, err := function(job)
		if err != nil {
			return nil, err
		}
		text, err := encode(result)
		if err != nil {
			return nil, Errorf("the job's result: %w", err)
		}
		return text, nil
	}
}

func init() {
	// This takes the package log's output too.
	slog.SetDefault(slog.New(newLogHandler(writeLog)))
	export.Run = func() export.Ending {
		// The instance is not used again.
		defer abi.Freeze()
		result, err := call(handled, newJob(currentContext(), wasmHost{}))
		if err != nil {
			return wit.Err[wit.Option[handler.Value]](failure(err))
		}
		return wit.Ok[wit.Option[handler.Value], handler.Failure](toValue(result))
	}
}

func failure(err error) handler.Failure {
	details, ok := errors.AsType[*Error](err)
	if !ok {
		details = &Error{stack: handledAt}
	}
	delay := uint64(max(details.Delay.Milliseconds(), 0))
	instructions := map[Instruction]wit.Option[handler.Instruction]{
		AskRefireNow:         wit.Some(handler.MakeInstructionRefireNow()),
		AskRetryAfter:        wit.Some(handler.MakeInstructionRetryAfter(delay)),
		AskNoRetry:           wit.Some(handler.MakeInstructionNoRetry()),
		AskUnscheduleTrigger: wit.Some(handler.MakeInstructionUnscheduleTrigger()),
		AskUnscheduleAll:     wit.Some(handler.MakeInstructionUnscheduleAll()),
	}
	return handler.Failure{
		Message:     unicode(err.Error()),
		Stack:       wit.NonZero(unicode(details.Stack())),
		Instruction: instructions[details.Instruction],
	}
}

func writeLog(level slog.Level, message string) {
	to := report.LevelTrace
	for _, step := range []slog.Level{slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError} {
		if level >= step {
			to++
		}
	}
	report.Log(to, unicode(message))
}
