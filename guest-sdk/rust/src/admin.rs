use serde::de::DeserializeOwned;

use crate::{Error, Result, plugin_bindings::tickcell::job::admin, value::decode_entries};

/// What a plugin can do with its tenant, beyond what a job can.
pub struct Admin(pub(crate) ());

impl Admin {
    /// Applies a manifest in TOML, all of it or none, and returns a line for each change. A path to
    /// a module starts from the plugin's own folder, and cannot leave it.
    pub fn apply(&self, manifest: &str) -> Result<Vec<String>> {
        admin::apply(manifest, false).map_err(Error::from_host)
    }

    /// Like [`apply`](Self::apply), and deletes what this plugin no longer declares, with
    /// its job data.
    pub fn apply_and_prune(&self, manifest: &str) -> Result<Vec<String>> {
        admin::apply(manifest, true).map_err(Error::from_host)
    }

    /// The keys of all jobs, in order.
    pub fn jobs(&self) -> Result<Vec<String>> {
        let mut jobs: Vec<String> = Vec::new();
        loop {
            let page = admin::jobs(jobs.last().map(String::as_str)).map_err(Error::from_host)?;
            if page.is_empty() {
                return Ok(jobs);
            }
            jobs.extend(page);
        }
    }

    pub fn job_data<T: DeserializeOwned>(&self, job: &str) -> Result<T> {
        Ok(decode_entries(admin::job_data(job).map_err(Error::from_host)?)?)
    }

    pub fn pause_job(&self, job: &str) -> Result {
        admin::pause_job(job).map_err(Error::from_host)
    }

    pub fn resume_job(&self, job: &str) -> Result {
        admin::resume_job(job).map_err(Error::from_host)
    }

    pub fn interrupt_job(&self, job: &str) -> Result {
        admin::interrupt_job(job).map_err(Error::from_host)
    }

    pub fn delete_job(&self, job: &str) -> Result {
        admin::delete_job(job).map_err(Error::from_host)
    }

    pub fn pause_trigger(&self, trigger: &str) -> Result {
        admin::pause_trigger(trigger).map_err(Error::from_host)
    }

    pub fn resume_trigger(&self, trigger: &str) -> Result {
        admin::resume_trigger(trigger).map_err(Error::from_host)
    }

    pub fn delete_trigger(&self, trigger: &str) -> Result {
        admin::delete_trigger(trigger).map_err(Error::from_host)
    }
}
