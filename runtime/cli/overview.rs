//! The commands that concern a tenant as a whole.

use anyhow::{Result, bail};
use serde::Serialize;
use tickcell_client::ClientError;
use tickcell_model::{
    Name, Refusal,
    api::{Group, NodeInfo, SchedulerInfo, Status},
};

use crate::{
    arguments::Edits,
    connect::Remote,
    life_cycle,
    output::{Output, counts, optional, plural},
};

const TENANTS_NAMED: usize = 5;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show the scheduler's state, and count the jobs, triggers and runs
    Status,
    /// List the groups, and which are paused
    Groups,
    /// Show the map that all jobs can read, or change it
    Context(Edits),
    /// Print all jobs, triggers, calendars and channels as a manifest, with their declared data
    Export,
    /// List who changed what, newest first
    Audit {
        /// List no more than this many
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Delete all jobs, triggers and calendars
    Clear {
        /// Really do it
        #[arg(long)]
        force: bool,
    },
}

#[derive(Serialize)]
struct FullStatus {
    #[serde(flatten)]
    status: Status,
    /// Only the operator sees it.
    scheduler: Option<SchedulerInfo>,
    /// The same, and only in a cluster.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    nodes: Vec<NodeInfo>,
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let client = remote.connect()?;
        match self {
            Self::Status => {
                let scheduler = match client.info().await {
                    Err(ClientError::Refused(Refusal::Denied(_))) => None,
                    info => Some(info?),
                };
                let nodes = match scheduler.as_ref().is_some_and(|info| info.node.is_some()) {
                    true => client.nodes().await?,
                    false => Vec::new(),
                };
                let full = FullStatus { status: client.status().await?, scheduler, nodes };
                output.show(&full, |text| {
                    let FullStatus { status, scheduler, nodes } = &full;
                    if let Some(info @ SchedulerInfo { name, version, up_since, plugins, .. }) =
                        scheduler
                    {
                        text.field("scheduler", format!("{name} {version}, up since {up_since}"));
                        text.field("state", life_cycle::state(info));
                        text.field("plugins", plugins.join(", "));
                    }
                    nodes.iter().for_each(|node| text.field("node", describe(node)));
                    text.field("tenant", client.tenant());
                    text.field("held", optional(status.held.as_ref()));
                    text.field("jobs", status.jobs);
                    text.field("triggers", status.triggers);
                    text.field("running", status.running);
                    text.field("waiting", status.waiting);
                    text.field("failing", status.failing);
                    text.field("overdue", status.overdue);
                    text.field("runs", counts(&status.runs));
                })
            }
            Self::Groups => {
                let groups = client.groups().await?;
                let cell =
                    |count, paused| format!("{count}{}", if paused { ", paused" } else { "" });
                output.show(&groups, |text| {
                    text.row(&[&"GROUP", &"JOBS", &"TRIGGERS"]);
                    for &Group { ref name, jobs, triggers, jobs_paused, triggers_paused } in &groups
                    {
                        text.row(&[
                            name,
                            &cell(jobs, jobs_paused),
                            &cell(triggers, triggers_paused),
                        ]);
                    }
                })
            }
            Self::Context(edits) => output.show_map(&match edits.into_map() {
                Some(edits) => client.edit_context(&edits).await?,
                None => client.context().await?,
            }),
            Self::Export => {
                let manifest = client.export().await?;
                // JSON can hold data that TOML cannot.
                let toml = if output.json { String::new() } else { manifest.to_toml()? };
                output.show_document(&manifest, &toml)
            }
            Self::Audit { limit } => {
                let entries = client.audit(limit).await?;
                output.table(&entries, "entries", ["TIME", "WHO", "ACTION", "SUBJECT"], |entry| {
                    [
                        entry.at.to_string(),
                        entry.who.clone(),
                        entry.action.clone(),
                        entry.subject.clone(),
                    ]
                })
            }
            Self::Clear { force } => {
                let jobs = plural(client.status().await?.jobs, "job");
                if !force {
                    bail!("this would delete {jobs} with all job data; add --force to do it");
                }
                client.clear().await?;
                output.done("deleted", &jobs)
            }
        }
    }
}

fn describe(node: &NodeInfo) -> String {
    let NodeInfo { name, version, tenants, .. } = node;
    let mut names = Vec::from_iter(tenants.iter().take(TENANTS_NAMED).map(Name::as_str));
    names.extend((tenants.len() > TENANTS_NAMED).then_some("..."));
    let line =
        format!("{name} ({version}, {}) has {}", node.condition(), plural(tenants.len(), "tenant"));
    if names.is_empty() { line } else { format!("{line}: {}", names.join(", ")) }
}
