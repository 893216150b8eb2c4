use anyhow::{Result, bail};
use serde_json::{Map, Value, json};
use tickcell_client::Client;
use tickcell_model::{
    HttpRule, IpNet, Mount, Name, Size, Timestamp, Usage, Zone,
    api::{NewTenant, TenantDetail, UsageQuery},
};

use crate::{
    arguments::{assignment, folder, network, past_time},
    connect::Remote,
    output::{Output, Text, optional, plural},
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Create a tenant. Give it a token with `tickcell token create --tenant NAME`
    Create {
        name: Name,
        #[command(flatten)]
        settings: Settings,
    },
    /// List the tenants
    List,
    /// Show a tenant's grants, and its use of each quota
    Show(Which),
    /// Change a tenant's quotas, ceilings or grants
    Set {
        #[command(flatten)]
        tenant: Which,
        #[command(flatten)]
        settings: Settings,
        /// Restore a default, such as quotas.jobs or allow_http, or take away mounts.NAME
        #[arg(long, value_name = "KEY")]
        reset: Vec<String>,
    },
    /// Interrupt a tenant's runs, and start no more. Its tokens can only look
    Suspend { name: Name },
    /// End a suspension
    Resume { name: Name },
    /// Show what a tenant's runs have used, by the hour
    Usage {
        #[command(flatten)]
        tenant: Which,
        /// From the hour of this time, or of so long ago, such as 30d [default: the first]
        #[arg(long, value_name = "TIME", value_parser = past_time)]
        since: Option<Timestamp>,
        /// Only hours that begin before this
        #[arg(long, value_name = "TIME", value_parser = past_time)]
        until: Option<Timestamp>,
    },
    /// Delete a tenant with all that it has, its usage too
    Delete {
        name: Name,
        /// Even if it has jobs
        #[arg(long)]
        force: bool,
    },
}

#[derive(clap::Args)]
pub(crate) struct Which {
    /// The tenant [default: as for --tenant]
    name: Option<Name>,
}

#[derive(clap::Args)]
pub(crate) struct Settings {
    /// A quota, such as jobs=100 or stored=5GiB. `tenant show` lists them
    #[arg(long = "quota", value_name = "KEY=VALUE", value_parser = assignment)]
    quotas: Vec<(String, String)>,
    /// The highest fuel, memory or timeout that a job can have, such as memory=1GiB
    #[arg(long = "ceiling", value_name = "KEY=VALUE", value_parser = assignment)]
    ceilings: Vec<(String, String)>,
    /// Add to what its jobs may ask to reach: https://api.example.com, 'https://*.example.com' or '*'
    #[arg(long, value_name = "RULE")]
    allow_http: Vec<HttpRule>,
    /// Add addresses that are not public, and that its jobs may reach all the same
    #[arg(long = "allow-network", value_name = "CIDR", value_parser = network)]
    networks: Vec<IpNet>,
    /// Add to whom its alerts may go: ops@example.com, @example.com or '*'
    #[arg(long, value_name = "RULE")]
    allow_email: Vec<String>,
    /// Grant a folder, by its absolute path on the server. It is read-only without :rw
    #[arg(long = "mount", value_name = "[NAME=]DIR[:rw]", value_parser = folder)]
    mounts: Vec<(Name, Mount)>,
    /// The zone of the triggers that name none
    #[arg(long)]
    zone: Option<Zone>,
    /// Any text
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

impl Settings {
    /// Adds to `patch`. The lists go on from those in `present`, unless the patch resets them.
    fn into_patch(self, mut patch: Value, present: &Value) -> Map<String, Value> {
        for (table, entries) in [("quotas", self.quotas), ("ceilings", self.ceilings)] {
            for (key, text) in entries {
                patch[table][key.replace('-', "_")] =
                    text.replace('_', "").parse::<u64>().map_or(text.into(), Value::from);
            }
        }
        for (key, added) in [
            ("allow_http", json!(self.allow_http)),
            ("allow_networks", json!(self.networks)),
            ("allow_email", json!(self.allow_email)),
        ] {
            let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
            let mut list = if patch.get(key).is_some() { Vec::new() } else { items(&present[key]) };
            list.retain(|item| !items(&added).contains(item));
            if added != json!([]) {
                patch[key] = [list, items(&added)].concat().into();
            }
        }
        self.mounts.iter().for_each(|(name, mount)| patch["mounts"][name.as_str()] = json!(mount));
        self.zone.iter().for_each(|zone| patch["zone"] = json!(zone));
        self.description.iter().for_each(|text| patch["description"] = json!(text));
        patch.as_object().cloned().unwrap_or_default()
    }
}

impl Which {
    fn of(self, client: Client) -> Client {
        self.name.into_iter().fold(client, Client::for_tenant)
    }
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let client = remote.connect()?;
        let show = |detail: TenantDetail| output.show(&detail, |text| describe(text, &detail));
        match self {
            Self::Create { name, settings } => {
                let new =
                    NewTenant { name, settings: settings.into_patch(json!({}), &Value::Null) };
                output.show(&client.create_tenant(&new).await?, |text| {
                    text.line(format_args!(
                        "created {0}; give it a token with `tickcell token create --tenant {0}`",
                        new.name
                    ));
                })
            }
            Self::List => output.table(
                &client.tenants().await?,
                "tenants",
                ["TENANT", "STATE", "CREATED", "DESCRIPTION"],
                |it| {
                    [
                        it.name.to_string(),
                        it.state.to_string(),
                        it.created_at.to_string(),
                        it.settings.description.clone(),
                    ]
                },
            ),
            Self::Show(tenant) => show(tenant.of(client).tenant_detail().await?),
            Self::Set { tenant, settings, reset } => {
                let (client, mut patch) = (tenant.of(client), json!({}));
                let present = json!(client.tenant_detail().await?.tenant.settings);
                for key in reset {
                    let path: Vec<&str> = key.splitn(2, '.').collect();
                    if path.iter().try_fold(&present, |table, key| table.get(key)).is_none() {
                        bail!(
                            "--reset: the tenant has no {key:?}; `tickcell tenant show --json` has its settings"
                        );
                    }
                    *path.iter().fold(&mut patch, |table, key| &mut table[key]) = Value::Null;
                }
                show(client.set_tenant(&settings.into_patch(patch, &present)).await?)
            }
            Self::Suspend { name } => {
                client.for_tenant(name.clone()).set_suspended(true).await?;
                output.done("suspended", &name)
            }
            Self::Resume { name } => {
                client.for_tenant(name.clone()).set_suspended(false).await?;
                output.done("resumed", &name)
            }
            Self::Usage { tenant, since, until } => {
                let hours = tenant
                    .of(client)
                    .usage(UsageQuery { since, until, ..UsageQuery::default() })
                    .await?;
                output.show(&hours, |text| usage(text, &hours))
            }
            Self::Delete { name, force } => {
                let client = client.for_tenant(name.clone());
                let jobs = client.status().await?.jobs;
                if jobs > 0 && !force {
                    bail!(
                        "this would delete {} with all job data; add --force to do it",
                        plural(jobs, "job")
                    );
                }
                client.delete_tenant().await?;
                output.done("deleted", &name)
            }
        }
    }
}

fn describe(text: &mut Text, TenantDetail { tenant, used }: &TenantDetail) {
    let settings = &tenant.settings;
    let lines =
        |items: Vec<String>| if items.is_empty() { "none".into() } else { items.join("\n") };
    let mount = |(name, Mount { path, writable }): (&Name, &Mount)| {
        let mode = if *writable { "writable" } else { "read-only" };
        // A tenant is not told the path.
        format!("{name} ({mode}) {}", path.display()).trim_end().to_owned()
    };
    text.field("tenant", &tenant.name);
    text.field("description", &settings.description);
    text.field("state", tenant.state);
    text.field("zone", &settings.zone);
    text.field("ceilings", settings.ceilings);
    text.field("allow_http", lines(settings.allow_http.iter().map(HttpRule::to_string).collect()));
    text.field(
        "allow_networks",
        lines(settings.allow_networks.iter().map(IpNet::to_string).collect()),
    );
    text.field("allow_email", lines(settings.allow_email.clone()));
    text.field("mounts", lines(settings.mounts.iter().map(mount).collect()));
    text.line("");
    text.row(&[&"QUOTA", &"USED", &"LIMIT"]);
    let (quotas, used) = (json!(settings.quotas), json!(used));
    for (key, limit) in quotas.as_object().into_iter().flatten() {
        let plain = |value: &Value| match (
            value,
            ["stored", "history", "memory"].contains(&key.as_str()),
        ) {
            (Value::String(text), _) => text.clone(),
            (Value::Number(bytes), true) => Size(bytes.as_u64().unwrap_or(0)).to_string(),
            _ => value.to_string(),
        };
        text.row(&[key, &optional(used.get(key).map(plain)), &plain(limit)]);
    }
}

fn usage(text: &mut Text, hours: &[Usage]) {
    let mut total = Usage::default();
    hours.iter().for_each(|&hour| total += hour);
    text.row(&[&"HOUR", &"RUNS", &"FUEL", &"TIME", &"NETWORK", &"LOGS", &"STORED"]);
    for (label, usage) in
        hours.iter().map(|usage| (usage.hour.to_string(), usage)).chain([("total".into(), &total)])
    {
        let time = format!("{:.3}s", usage.time_us as f64 / 1e6);
        let [network, logs, stored] =
            [usage.network_bytes, usage.log_bytes, usage.stored_bytes].map(Size);
        text.row(&[&label, &usage.runs, &usage.fuel, &time, &network, &logs, &stored]);
    }
}
