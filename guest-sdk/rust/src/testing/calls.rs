//! The contract's imports, as the test host answers them.

use super::{RUNNING, Requested, Running};
use crate::{
    Result,
    bindings::tickcell::job::types::{Entries, Error, Value},
    http::{Request, Response},
    value::{decode, decode_entries, encode, encode_entries, micros, system_time},
};

fn running<T>(call: impl FnOnce(&mut Running) -> T) -> T {
    RUNNING.with_borrow_mut(|running| {
        call(running.as_mut().expect("outside Wasm, a job runs in TestHost::run"))
    })
}

fn invalid(error: impl ToString) -> Error {
    Error::Invalid(error.to_string())
}

pub(crate) fn secret(name: &str) -> Option<String> {
    running(|it| it.host.secrets.get(name).cloned())
}

pub(crate) fn respond(request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>> {
    let mut responder =
        running(|it| it.host.responder.take()).ok_or("answer it with TestHost::on_http")?;
    let response = responder(request);
    running(|it| it.host.responder = Some(responder));
    Ok(response)
}

pub(crate) mod context {
    use super::*;
    use crate::bindings::tickcell::job::context::{ParentFiring, RunContext};

    pub(crate) fn current() -> RunContext {
        let it = running(|it| it.host.context.clone());
        RunContext {
            job: it.job,
            description: it.description,
            trigger: it.trigger,
            firing_id: it.firing_id,
            run_id: it.run_id,
            attempt: it.attempt,
            refire_count: it.refire_count,
            recovering: it.recovering,
            scheduled_at: micros(it.scheduled_at),
            started_at: micros(it.started_at),
            previous_fire: it.previous_fire.map(micros),
            next_fire: it.next_fire.map(micros),
            shard_index: it.shard_index,
            shard_count: it.shard_count,
        }
    }

    pub(crate) fn parent() -> Option<ParentFiring> {
        let crate::Parent { job, firing_id, outcome, result, error } =
            running(|it| it.host.parent.clone())?;
        Some(ParentFiring { job, firing_id, outcome, result: encode(result).ok()?, error })
    }

    pub(crate) fn tenant_context() -> Entries {
        running(|it| encode_entries(&it.host.tenant_context)).unwrap_or_default()
    }
}

pub(crate) mod control {
    pub(crate) fn stop_requested() -> bool {
        super::running(|it| it.host.stop_requested)
    }
}

pub(crate) mod data {
    use super::*;

    pub(crate) fn get(key: &str) -> Option<Value> {
        running(|it| encode(it.data.get(key)).ok()?)
    }

    pub(crate) fn all() -> Entries {
        running(|it| encode_entries(&it.data)).unwrap_or_default()
    }

    pub(crate) fn set(key: &str, value: &Value) -> Result<(), Error> {
        let value = decode(value.clone()).map_err(invalid)?;
        running(|it| it.data.insert(key.into(), value));
        Ok(())
    }

    pub(crate) fn remove(key: &str) {
        running(|it| it.data.remove(key));
    }

    pub(crate) fn checkpoint() -> Result<(), Error> {
        running(|it| it.host.data = it.data.clone());
        Ok(())
    }
}

pub(crate) mod report {
    use super::*;

    /// The logger serves every thread of the process, with a run or without.
    pub(crate) fn log(level: crate::Level, message: &str) {
        RUNNING.with_borrow_mut(|running| {
            running.iter_mut().for_each(|it| it.host.log.push((level, message.into())))
        });
    }

    pub(crate) fn progress(done: u64, total: Option<u64>, message: &str) {
        running(|it| it.host.progress = Some((done, total, message.into())));
    }
}

pub(crate) mod scheduler {
    use super::*;
    use crate::bindings::tickcell::job::scheduler::LiveRun;

    pub(crate) fn live_runs() -> Result<Vec<LiveRun>, Error> {
        let convert =
            |crate::LiveRun { run_id, firing_id, job, trigger, attempt, scheduled_at }| LiveRun {
                run_id,
                firing_id,
                job,
                trigger,
                attempt,
                scheduled_at: micros(scheduled_at),
            };
        Ok(running(|it| it.host.live_runs.clone()).into_iter().map(convert).collect())
    }

    pub(crate) fn fire(job: &str, data: &Entries) -> Result<String, Error> {
        request(job, None, None, data)
    }

    pub(crate) fn schedule_once(
        job: &str,
        at: i64,
        name: Option<&str>,
        data: &Entries,
    ) -> Result<String, Error> {
        let number = request(job, Some(at), name, data)?;
        Ok(format!(
            "{}/{}",
            job.split_once('/').map_or("DEFAULT", |(group, _)| group),
            name.unwrap_or(&number)
        ))
    }

    /// Returns its number.
    fn request(
        job: &str,
        at: Option<i64>,
        name: Option<&str>,
        data: &Entries,
    ) -> Result<String, Error> {
        let data = decode_entries(data.clone()).map_err(invalid)?;
        let requested = Requested {
            job: job.into(),
            at: at.map(system_time),
            name: name.map(Into::into),
            data,
        };
        running(|it| {
            it.host.requested.push(requested);
            Ok(it.host.requested.len().to_string())
        })
    }
}
