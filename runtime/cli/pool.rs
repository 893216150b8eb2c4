use anyhow::Result;
use tickcell_model::{
    IpNet, Name, PoolKind, TimeSpan,
    api::{NewPool, PoolDetail, WorkerState},
};

use crate::{
    arguments::{blame_options, network},
    connect::Remote,
    output::{Output, Text, note},
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Create a pool, and print its token, which happens only this once
    Create {
        /// For xxl-job's executors, their app name
        name: Name,
        /// It is for xxl-job's executors, and not for `tickcell worker`
        #[arg(long)]
        xxl_job: bool,
        /// Where its executors may be, such as 10.1.0.0/16 [default: where the tenant may reach]
        #[arg(long, value_name = "CIDR", value_parser = network)]
        allow: Vec<IpNet>,
        /// The token that its workers have already [default: a new one]
        #[arg(long)]
        token: Option<String>,
        /// Let every tenant run jobs on it. Only for the operator
        #[arg(long)]
        shared: bool,
        /// How long a worker may be silent before its runs are lost [default: 10s, or 90s for xxl-job]
        #[arg(long, value_name = "SPAN")]
        lease: Option<TimeSpan>,
    },
    /// List the tenant's pools, and the shared ones
    List,
    /// Show a pool with its workers
    Show { name: Name },
    /// Delete a pool. Its workers are shut out, and the jobs that name it wait
    Delete { name: Name },
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let client = remote.connect()?;
        match self {
            Self::Create { name, xxl_job, allow, token, shared, lease } => {
                let kind = if xxl_job { PoolKind::XxlJob } else { PoolKind::Wasm };
                let pool = NewPool { name, kind, shared, allow, lease, token };
                let created = client.create_pool(&pool).await.map_err(blame_options)?;
                note(match kind {
                    PoolKind::Wasm => format!("set TICKCELL_TOKEN to this, and run `tickcell worker --pool {}`", pool.name),
                    PoolKind::XxlJob => "this is its executors' access token; their admin's address is this server's with /xxl-job-admin".into(),
                });
                output.show(&created, |text| text.line(&created.token))
            }
            Self::List => {
                let heads = ["POOL", "KIND", "OWNER", "WORKERS", "RUNNING"];
                output.table(&client.pools().await?, "pools", heads, |pool| {
                    let ready = pool.workers.iter().filter(|it| it.state == WorkerState::Ready);
                    let running: usize = pool.workers.iter().map(|worker| worker.running).sum();
                    [
                        pool.info.name.to_string(),
                        pool.info.kind.to_string(),
                        owner(pool),
                        ready.count().to_string(),
                        running.to_string(),
                    ]
                })
            }
            Self::Show { name } => {
                let pool = client.pool(&name).await?;
                output.show(&pool, |text| describe(text, &pool))
            }
            Self::Delete { name } => {
                client.delete_pool(&name).await?;
                output.done("deleted", &name)
            }
        }
    }
}

fn owner(pool: &PoolDetail) -> String {
    format!("{}{}", pool.owner, if pool.info.shared { ", shared" } else { "" })
}

fn describe(text: &mut Text, pool: &PoolDetail) {
    text.field("pool", &pool.info.name);
    text.field("kind", pool.info.kind);
    text.field("owner", owner(pool));
    text.field("lease", pool.info.lease);
    text.field("allow", Vec::from_iter(pool.info.allow.iter().map(IpNet::to_string)).join(", "));
    text.line("");
    if pool.workers.is_empty() {
        return text.line("no workers");
    }
    text.row(&[&"WORKER", &"STATE", &"RUNNING", &"SLOTS", &"JOINED", &"LAST HEARD"]);
    for it in &pool.workers {
        text.row(&[&it.name, &it.state, &it.running, &it.slots, &it.joined_at, &it.seen_at]);
    }
}
