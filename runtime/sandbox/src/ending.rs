//! From how a guest ended to an outcome. Only types decide that, never a message's text.

use tickcell_model::{Fuel, Level, Outcome, RunReport, Stop, Value, check_result, shorten};
use wasmtime::{Store, Trap, WasmBacktrace};

use crate::{
    bindings::{exports::tickcell::job::handler::Failure, types},
    command,
    state::GuestState,
};

/// An error is kept with its run in the history.
pub(crate) const MAX_ERROR_BYTES: usize = 16 << 10;

pub(crate) enum Ending {
    Exited(i32),
    Returned(Result<Option<types::Value>, Failure>),
    Trapped(wasmtime::Error),
    TimedOut,
    Stopped(Stop),
}

/// An outcome other than success, and why.
type Fault = (Outcome, String);

pub(crate) fn report(ending: Ending, store: Store<GuestState>) -> RunReport {
    let fuel_left = store.get_fuel().unwrap_or(0);
    let mut state = store.into_data();
    let finished_at = state.live.now();
    state.live.log.lock().flush(finished_at);

    let mut report = match judge(ending, &mut state) {
        Ok(result) => RunReport {
            result,
            writes: state.data.writes(),
            ..RunReport::new(Outcome::Succeeded, None, finished_at)
        },
        Err((outcome, error)) => {
            RunReport::new(outcome, Some(shorten(&error, MAX_ERROR_BYTES).into()), finished_at)
        }
    };
    for key in state.data.changed_overlay() {
        let note =
            format!("the change to {key:?} is not stored, because this firing's data overlays it");
        state.live.log(Level::System, &note);
    }
    report.fuel = Fuel(state.request.job.spec.limits.fuel.0.saturating_sub(fuel_left));
    report.peak_memory = state.memory.peak();
    report.progress = state.live.progress();
    report.started_at = Some(state.started_at);
    report
}

pub(crate) fn stopped(why: Stop) -> Fault {
    match why {
        Stop::Interrupt | Stop::Abandon => (Outcome::Interrupted, "it was interrupted".into()),
        Stop::CutOff => (Outcome::Lost, "the server shut down during this run".into()),
    }
}

fn judge(ending: Ending, state: &mut GuestState) -> Result<Value, Fault> {
    let limits = state.request.job.spec.limits;
    let fault = match ending {
        _ if state.saw_stop => return Err(stopped(Stop::Interrupt)),
        Ending::Stopped(why) => return Err(stopped(why)),
        Ending::TimedOut => {
            let error =
                format!("it ran past its limit of {}; raise limits.timeout", limits.timeout);
            return Err((Outcome::TimedOut, error));
        }
        Ending::Trapped(error) if error.downcast_ref() == Some(&Trap::OutOfFuel) => {
            let (fuel, stack) = (limits.fuel, stack(&error));
            return Err((
                Outcome::OutOfFuel,
                format!("it used all of its {fuel} fuel; raise limits.fuel{stack}"),
            ));
        }
        Ending::Exited(0) => return succeed(reply(state)),
        Ending::Returned(Ok(result)) => {
            let result = result.map_or(Ok(Value::Null), types::Value::into_json);
            return succeed(result.map_err(|error| format!("its result was refused: {error}")));
        }
        Ending::Exited(code) => {
            (Outcome::Failed, format!("it exited with code {code}{}", last_errors(state)))
        }
        Ending::Returned(Err(Failure { message, stack, .. })) => (
            Outcome::Failed,
            [Some(message), stack].into_iter().flatten().collect::<Vec<_>>().join("\n"),
        ),
        Ending::Trapped(error) => {
            let explained = state.trap_explanation.take();
            let why = explained
                .unwrap_or_else(|| format!("{}{}", error.root_cause(), last_errors(state)));
            (Outcome::Trapped, why + &stack(&error))
        }
    };
    // A guest that is refused memory goes on to fail in a way of its own.
    if state.memory.has_refused() {
        let error =
            format!("it needed more than its {} of memory; raise limits.memory", limits.memory);
        return Err((Outcome::OutOfMemory, format!("{error}\n{}", fault.1)));
    }
    Err(fault)
}

fn reply(state: &mut GuestState) -> Result<Value, String> {
    let Some(stdout) = &state.reply else { return Ok(Value::Null) };
    command::take_reply(&stdout.lock(), &mut state.data)
}

fn succeed(result: Result<Value, String>) -> Result<Value, Fault> {
    let checked =
        |result| check_result(&result).map(|()| result).map_err(|error| error.to_string());
    result.and_then(checked).map_err(|error| (Outcome::Failed, error))
}

fn last_errors(state: &GuestState) -> String {
    let log = state.live.log.lock();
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
