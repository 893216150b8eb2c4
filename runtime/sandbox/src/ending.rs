//! From how a guest ended to an outcome. Only types decide that, never a message's text.

use tickcell_model::{
    Fuel, Level, Limits, Outcome, RunReport, Stop, Value, check_result, shorten, take_reply,
};
use wasmtime::{Store, Trap, WasmBacktrace};

use crate::{
    bindings::{handler::Failure, types},
    memory::Refuser,
    state::{GuestState, explain_bound},
};

pub(crate) enum Ending {
    Exited(i32),
    Returned(Result<Option<types::Value>, Failure>),
    Trapped(wasmtime::Error),
    TimedOut,
    Stopped(Stop),
}

/// An outcome other than success, and why.
pub(crate) type Fault = (Outcome, String);

pub(crate) fn report(ending: Ending, store: Store<GuestState>) -> RunReport {
    let fuel_left = store.get_fuel().unwrap_or(0);
    let mut state = store.into_data();
    let finished_at = state.task.live.now();
    state.task.live.log.lock().flush(finished_at);

    let instruction = match &ending {
        Ending::Returned(Err(failure)) if !state.task.saw_stop => failure.instruction,
        _ => None,
    };
    let (judged, mask) = (judge(ending, &mut state), state.log.mask());
    let mut report = match judged {
        Ok(result) => RunReport {
            result: mask.value(result),
            writes: state.task.data.writes(),
            ..RunReport::new(Outcome::Succeeded, None, finished_at)
        },
        Err((outcome, error)) => RunReport::new(
            outcome,
            Some(mask.shorten(&error, RunReport::MAX_ERROR_BYTES)),
            finished_at,
        ),
    };
    for key in state.task.data.changed_overlay() {
        let note =
            format!("the change to {key:?} is not stored, because this firing's data overlays it");
        state.log.log(Level::System, &note);
    }
    report.fuel = Fuel(state.limits.fuel.0.saturating_sub(fuel_left));
    report.instruction = instruction.map(Into::into);
    report.elapsed = state.task.began.elapsed();
    report.network_bytes = state.http.bytes();
    report.peak_memory = state.memory.peak();
    report.progress = state.task.live.progress();
    report.started_at = Some(state.task.started_at);
    report
}

pub(crate) fn stopped(why: Stop) -> Fault {
    match why {
        Stop::Interrupt | Stop::Abandon => (Outcome::Interrupted, "it was interrupted".into()),
        Stop::CutOff => (Outcome::Lost, "the server shut down during this run".into()),
    }
}

fn judge(ending: Ending, state: &mut GuestState) -> Result<Value, Fault> {
    let error = match ending {
        _ if state.task.saw_stop => return Err(stopped(Stop::Interrupt)),
        Ending::Stopped(why) => return Err(stopped(why)),
        Ending::TimedOut => return Err(state.timed_out()),
        Ending::Trapped(error) => return Err(state.trapped(&error, &last_errors(state))),
        Ending::Exited(0) => return succeed(reply(state)),
        Ending::Returned(Ok(result)) => {
            let result = result.map_or(Ok(Value::Null), types::Value::into_json);
            return succeed(result.map_err(|error| format!("its result was refused: {error}")));
        }
        Ending::Exited(code) => format!("it exited with code {code}{}", last_errors(state)),
        Ending::Returned(Err(Failure { message, stack, .. })) => {
            [Some(message), stack].into_iter().flatten().collect::<Vec<_>>().join("\n")
        }
    };
    Err(state.blame_memory((Outcome::Failed, error)))
}

impl<Task> GuestState<Task> {
    /// `said` is what stands in for an explanation that the guest did not give.
    pub(crate) fn trapped(&self, error: &wasmtime::Error, said: &str) -> Fault {
        let stack = stack(error);
        if error.downcast_ref() == Some(&Trap::OutOfFuel) {
            let (fuel, remedy) = self.limit("fuel", |limits| limits.fuel);
            return (
                Outcome::OutOfFuel,
                format!("it used all of its {fuel} fuel; {remedy}{stack}"),
            );
        }
        let explained = explain_bound(error).or_else(|| self.trap_explanation.clone());
        let why = explained.unwrap_or_else(|| format!("{}{said}", error.root_cause()));
        self.blame_memory((Outcome::Trapped, why + &stack))
    }

    fn timed_out(&self) -> Fault {
        let (timeout, remedy) = self.limit("timeout", |limits| limits.timeout);
        (Outcome::TimedOut, format!("it ran past its limit of {timeout}; {remedy}"))
    }

    /// A guest that is refused memory goes on to fail in a way of its own.
    fn blame_memory(&self, fault: Fault) -> Fault {
        let why = match self.memory.refused() {
            None => return fault,
            Some(Refuser::Run) => {
                let (memory, remedy) = self.limit("memory", |limits| limits.memory);
                format!("it needed more than its {memory} of memory; {remedy}")
            }
            Some(Refuser::Tenant(quota)) => format!(
                "the tenant's live runs needed more than their {quota} of memory; run fewer at \
                 once, or have the operator raise quotas.memory"
            ),
            Some(Refuser::Node(limit)) => format!(
                "the server's live runs needed more than their {limit} of memory; have the \
                 operator raise max_memory"
            ),
        };
        (Outcome::OutOfMemory, format!("{why}\n{}", fault.1))
    }

    /// One of the limits, and how to raise it.
    fn limit<T: PartialEq>(&self, key: &str, pick: fn(Limits) -> T) -> (T, String) {
        let limit = pick(self.limits);
        let remedy = match self.ceilings {
            Some(ceilings) if pick(ceilings) == limit => {
                format!(
                    "that is the tenant's ceiling, so have the operator raise ceilings.{key}, and then raise limits.{key}"
                )
            }
            _ => format!("raise limits.{key}"),
        };
        (limit, remedy)
    }
}

fn reply(state: &mut GuestState) -> Result<Value, String> {
    let Some(stdout) = &state.task.reply else { return Ok(Value::Null) };
    take_reply(&stdout.lock(), &mut state.task.data)
}

fn succeed(result: Result<Value, String>) -> Result<Value, Fault> {
    let checked =
        |result| check_result(&result).map(|()| result).map_err(|error| error.to_string());
    result.and_then(checked).map_err(|error| (Outcome::Failed, error))
}

fn last_errors(state: &GuestState) -> String {
    let log = state.task.live.log.lock();
    log.last_errors().iter().map(|line| format!("\n{}", shorten(line, 500))).collect()
}

/// The guest's stack, a frame to a line, from the innermost out.
fn stack(error: &wasmtime::Error) -> String {
    let frames = error.downcast_ref().map_or(&[][..], WasmBacktrace::frames);
    let line = |frame: &wasmtime::FrameInfo| match frame.func_name() {
        Some(name) => {
            let name = format!("{:#}", rustc_demangle::demangle(&shorten(name, 1000)));
            format!("\n    at {}", shorten(&name, 300))
        }
        None => format!("\n    at function {}", frame.func_index()),
    };
    frames.iter().map(line).collect()
}
