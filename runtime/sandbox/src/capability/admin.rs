use crate::{
    GuestState, Order,
    bindings::{
        admin::Host,
        entries, parse,
        types::{Entries, Error},
    },
    plugin::PluginTask,
};

impl Host for GuestState<PluginTask> {
    async fn apply(&mut self, manifest: String, prune: bool) -> Result<Vec<String>, Error> {
        let applied = self.task.host.apply(manifest, prune).await?;
        Ok(applied.changes.iter().map(ToString::to_string).collect())
    }

    async fn jobs(&mut self, after: Option<String>) -> Result<Vec<String>, Error> {
        let jobs = self.task.host.jobs(after.as_deref().map(parse).transpose()?).await?;
        Ok(jobs.iter().map(ToString::to_string).collect())
    }

    async fn job_data(&mut self, job: String) -> Result<Entries, Error> {
        Ok(entries(self.task.host.job_data(&parse(&job)?).await?.iter()))
    }

    async fn pause_job(&mut self, job: String) -> Result<(), Error> {
        Ok(self.task.host.order(Order::PauseJob, &parse(&job)?).await?)
    }

    async fn resume_job(&mut self, job: String) -> Result<(), Error> {
        Ok(self.task.host.order(Order::ResumeJob, &parse(&job)?).await?)
    }

    async fn interrupt_job(&mut self, job: String) -> Result<(), Error> {
        Ok(self.task.host.order(Order::InterruptJob, &parse(&job)?).await?)
    }

    async fn delete_job(&mut self, job: String) -> Result<(), Error> {
        Ok(self.task.host.order(Order::DeleteJob, &parse(&job)?).await?)
    }

    async fn pause_trigger(&mut self, trigger: String) -> Result<(), Error> {
        Ok(self.task.host.order(Order::PauseTrigger, &parse(&trigger)?).await?)
    }

    async fn resume_trigger(&mut self, trigger: String) -> Result<(), Error> {
        Ok(self.task.host.order(Order::ResumeTrigger, &parse(&trigger)?).await?)
    }

    async fn delete_trigger(&mut self, trigger: String) -> Result<(), Error> {
        Ok(self.task.host.order(Order::DeleteTrigger, &parse(&trigger)?).await?)
    }
}
