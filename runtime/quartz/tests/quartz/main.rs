//! Quartz's, cron's and xxl-job's files, a module for each format.
#![expect(clippy::unwrap_used, reason = "tests")]

mod bad_xml;
mod crontab;
mod job_xml;
mod properties;
mod rig;
mod xxl_job;
