package tickcell

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"
)

// Why tickcell refused a call, for [errors.Is].
var (
	ErrInvalid  = errors.New("invalid")
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("conflict")
	ErrDenied   = errors.New("denied")
	// ErrUnavailable leaves open whether the call took effect.
	ErrUnavailable = errors.New("unavailable")
)

// Instruction is what a failed run asks for, in place of its job's retry settings.
type Instruction int

// Each is asked for by the function of the same name, less "Ask".
const (
	AskNothing Instruction = iota
	AskRefireNow
	AskRetryAfter
	AskNoRetry
	AskUnscheduleTrigger
	AskUnscheduleAll
)

// Error is an error with a stack, and perhaps an instruction. Both are found through any wrapping.
type Error struct {
	Instruction Instruction
	// Delay goes with AskRetryAfter.
	Delay time.Duration
	cause error
	stack []uintptr
}

func (e *Error) Error() string { return fmt.Sprint(e.cause) }
func (e *Error) Unwrap() error { return e.cause }

// Errorf is [fmt.Errorf], and also records the stack for the run to show.
func Errorf(format string, args ...any) error {
	return ask(fmt.Errorf(format, args...), AskNothing, 0)
}

// RefireNow asks to run again at once. That uses no attempt, and is bounded. Like the other
// instructions, it returns nil for nil.
func RefireNow(err error) error { return ask(err, AskRefireNow, 0) }

// RetryAfter asks for another attempt after a delay, in place of the job's back-off.
func RetryAfter(err error, delay time.Duration) error { return ask(err, AskRetryAfter, delay) }

// NoRetry asks for no further attempt.
func NoRetry(err error) error { return ask(err, AskNoRetry, 0) }

// UnscheduleTrigger asks that the trigger which fired never fires again.
func UnscheduleTrigger(err error) error { return ask(err, AskUnscheduleTrigger, 0) }

// UnscheduleAll asks that none of the job's triggers fires again.
func UnscheduleAll(err error) error { return ask(err, AskUnscheduleAll, 0) }

// A run's error has a bounded length, which a deeper stack would only fill.
const maxFrames = 32

// ask keeps the stack of the first Error in the chain, and the instruction of the last.
func ask(cause error, instruction Instruction, delay time.Duration) error {
	if cause == nil {
		return nil
	}
	err := &Error{Instruction: instruction, Delay: delay, cause: cause}
	if inner, ok := errors.AsType[*Error](cause); ok {
		err.stack = inner.stack
		if instruction == AskNothing {
			err.Instruction, err.Delay = inner.Instruction, inner.Delay
		}
	} else {
		stack := make([]uintptr, maxFrames)
		err.stack = stack[:runtime.Callers(1, stack)]
	}
	return err
}

// Stack lists the calls that led to the error, less those of the SDK and of Go's runtime.
func (e *Error) Stack() string {
	var lines []string
	frames := runtime.CallersFrames(e.stack)
	for more := len(e.stack) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if isTheJobs(frame.Function) {
			lines = append(lines, fmt.Sprintf("    at %s (%s:%d)", frame.Function, frame.File, frame.Line))
		}
	}
	return strings.Join(lines, "\n")
}

func isTheJobs(function string) bool {
	for _, prefix := range []string{"tickcell.", "tickcell/", "tickcell:", "runtime."} {
		if strings.HasPrefix(function, prefix) {
			return false
		}
	}
	return strings.Contains(function, ".")
}

// call makes an error of a panic.
func call[T any](function func(*Job) (T, error), job *Job) (result T, err error) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case error:
			err = Errorf("panic: %w", value)
		default:
			err = Errorf("panic: %v", value)
		}
	}()
	return function(job)
}
