use tickcell_model::{Grant, JobDataMap, Key, Run, Timestamp, worker::OneShot};

use crate::{
    GuestState, SchedulerCalls,
    bindings::{
        parse,
        scheduler::{Host, LiveRun},
        types::{Entries, Error},
    },
    plugin::PluginTask,
    task::RunTask,
};

pub(crate) trait Caller: Send {
    fn scheduler(&self, needs: Grant) -> Result<Box<dyn SchedulerCalls>, Error>;
}

impl Caller for RunTask {
    fn scheduler(&self, needs: Grant) -> Result<Box<dyn SchedulerCalls>, Error> {
        if !self.request.job.settings.scheduler.contains(&needs) {
            let grant = serde_json::json!([needs]);
            return Err(Error::Denied(format!(
                "this job is not granted that call; give it scheduler = {grant}"
            )));
        }
        Ok(self.live.host.scheduler(&self.request)?)
    }
}

impl Caller for PluginTask {
    fn scheduler(&self, _: Grant) -> Result<Box<dyn SchedulerCalls>, Error> {
        Ok(self.host.scheduler())
    }
}

impl<Task: Caller> Host for GuestState<Task> {
    async fn live_runs(&mut self) -> Result<Vec<LiveRun>, Error> {
        let convert = |run: Run| LiveRun {
            run_id: run.id.to_string(),
            firing_id: run.firing.to_string(),
            job: run.job.to_string(),
            trigger: run.trigger.as_ref().map(Key::to_string),
            attempt: run.attempt,
            scheduled_at: run.scheduled_at.micros(),
        };
        let scheduler = self.task.scheduler(Grant::Read)?;
        Ok(scheduler.live_runs().await?.into_iter().map(convert).collect())
    }

    async fn fire(&mut self, job: String, data: Entries) -> Result<String, Error> {
        let scheduler = self.task.scheduler(Grant::Write)?;
        Ok(scheduler.fire(&parse(&job)?, data_map(data)?).await?.to_string())
    }

    async fn schedule_once(
        &mut self,
        job: String,
        at: i64,
        name: Option<String>,
        data: Entries,
    ) -> Result<String, Error> {
        let scheduler = self.task.scheduler(Grant::Write)?;
        let once = OneShot {
            job: parse(&job)?,
            at: Timestamp::from_micros(at),
            name: name.as_deref().map(parse).transpose()?,
            data: data_map(data)?,
        };
        Ok(scheduler.schedule_once(once).await?.to_string())
    }
}

/// An entry at a time, so that no more than the limit is ever parsed.
fn data_map(entries: Entries) -> Result<JobDataMap, Error> {
    let mut data = tickcell_model::RunData::new(JobDataMap::default(), JobDataMap::default());
    for (key, value) in entries {
        data.set(key, value.into_json()?)?;
    }
    Ok(JobDataMap::default().with_writes(&data.writes())?)
}
