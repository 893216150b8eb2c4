use std::{
    fs,
    io::{self, IsTerminal, Write},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use serde_json::json;
use tickcell_host::{Scheduler, read_or_make_key_file};
use tickcell_model::{Name, TimeSpan};
use tickcell_server::{Server, Token};
use tokio::{net::TcpListener, sync::watch, task::JoinSet};

use crate::{
    compile,
    config::{Config, Listen},
    connect::variable,
    local_server::Card,
    logging,
    output::Output,
    signals::Signals,
    store::{Advertised, StoreKind},
};

const DEFAULT_CONFIG: &str = "tickcell.toml";
const TOKEN_VARIABLE: &str = "TICKCELL_OPERATOR_TOKEN";
const KEY_VARIABLE: &str = "TICKCELL_SECRETS_KEY";
/// How long answers that are on their way get, once the scheduler has stopped.
const LAST_ANSWERS: Duration = Duration::from_secs(2);
const MEMORY_INTERVAL: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// The config file, which may be a quartz.properties [default: tickcell.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The folder for the store, compiled code and the operator's token [default: tickcell-data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The address to listen on. Port 0 picks a free one [default: 127.0.0.1:7420]
    #[arg(long, value_name = "ADDR")]
    listen: Option<Listen>,
    /// Where jobs, data and history are kept: redb, memory, or a postgres:// URL that the nodes of a
    /// cluster share [default: redb]
    #[arg(long, env = "TICKCELL_STORE", hide_env_values = true)]
    store: Option<StoreKind>,
    /// In a cluster, this node's name [default: its address]
    #[arg(long, value_name = "NAME")]
    node: Option<Name>,
    /// In a cluster, where the other nodes reach this one [default: where it listens]
    #[arg(long, value_name = "URL")]
    advertise: Option<Advertised>,
    /// How the log on stderr is written [default: text]
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<logging::Format>,
}

impl Serve {
    pub(crate) async fn run(self, output: Output) -> Result<()> {
        let config = self.config()?;
        let _flush = config.log.start();
        config.notes.iter().for_each(|note| tracing::warn!("{note}"));

        let tls = config.read_tls()?;
        #[cfg(unix)]
        allow_more_open_files();

        // The folder comes before the port, as it is the better reason to refuse a second server.
        let store = config.store()?.open(&config.data_dir).await?;
        let cluster = store.cluster().map(|postgres| postgres.place());
        let place = cluster.clone().unwrap_or_else(|| config.data_dir.display().to_string());
        let Listen(address) = config.listen;
        let listener = TcpListener::bind(address).await.map_err(|error| {
            anyhow!("cannot listen on {address}: {error}; choose another address with --listen")
        })?;
        let url = local_url(listener.local_addr()?, tls.is_some());
        if tls.is_none() && !address.ip().is_loopback() {
            tracing::warn!(
                "tokens and secrets reach {address} in the clear; add [tls] to the config"
            );
        }
        // A certificate is not for 127.0.0.1, so this machine's commands get a port of their own.
        let side_door = match tls {
            Some(_) => Some(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?),
            None => None,
        };
        let (operator_token, card_token) = (operator_token(&config.data_dir)?, Token::generate()?);

        let mut signals = Signals::new()?;
        let node = config.cluster.settings(listener.local_addr()?, tls.as_ref(), &operator_token);
        let mut builder =
            config.builder().node(node).compiler(compile::in_a_child(config.compile)?);
        if let Some(key) = variable(KEY_VARIABLE) {
            builder =
                builder.secrets_key(key.parse().map_err(|why| anyhow!("{KEY_VARIABLE}: {why}"))?);
        }
        let scheduler = builder.data_dir(&config.data_dir).store(store).build().await?;
        if config.standby {
            tracing::info!("in standby, so nothing fires until `tickcell start`");
            scheduler.standby();
        } else {
            if !config.start_delay.duration().is_zero() {
                tracing::info!("in standby for {}, or until `tickcell start`", config.start_delay);
            }
            scheduler.start_after(config.start_delay.duration());
        }

        let card = Card {
            url: local_url(side_door.as_ref().unwrap_or(&listener).local_addr()?, false),
            token: card_token.expose().into(),
            working_dir: std::env::current_dir().unwrap_or_default(),
            data_dir: fs::canonicalize(&config.data_dir).unwrap_or_default(),
            cluster,
        };
        let _posted = card.post().inspect_err(|error| {
            tracing::warn!("commands will need TICKCELL_URL and TICKCELL_TOKEN: {error}");
        });
        let server = Server::new(
            scheduler.clone(),
            vec![operator_token, card_token],
            config.client_timeout.duration(),
        );
        let ((close, closing), mut api) = (watch::channel(()), JoinSet::new());
        for (listener, tls) in
            [(listener, tls)].into_iter().chain(side_door.map(|door| (door, None)))
        {
            api.spawn(server.clone().serve(listener, tls, closing.clone()));
        }
        tracing::info!("listening on {url}, with its data in {place}");
        // A log may be read by others, and much later.
        if io::stderr().is_terminal() {
            writeln!(
                io::stderr(),
                "\nThe console, with a link that signs you in once:\n{url}{}\n",
                server.one_time_link()?
            )?;
        }
        output.show(&json!({ "url": url }), |_| {})?;

        tokio::select! {
            () = signals.next() => {}
            () = scheduler.stopping() => {}
            () = give_back_memory() => {}
        }
        let drained = drain(&scheduler, config.shutdown_grace, &mut signals).await;
        drop(close);
        tokio::time::timeout(LAST_ANSWERS, api.join_all()).await.ok();
        drained
    }

    fn config(self) -> Result<Config> {
        let default = || Some(PathBuf::from(DEFAULT_CONFIG)).filter(|path| path.exists());
        let mut config = match self.config.or_else(default) {
            Some(path) => Config::read(&path)?,
            None => Config::default(),
        };
        config.data_dir = self.data_dir.unwrap_or(config.data_dir);
        config.listen = self.listen.unwrap_or(config.listen);
        config.store = self.store.or(config.store);
        config.cluster.node = self.node.or(config.cluster.node);
        config.cluster.advertise = self.advertise.or(config.cluster.advertise);
        config.log.format = self.log_format.unwrap_or(config.log.format);
        Ok(config)
    }
}

/// The API stays up meanwhile, so that the last runs can be watched and interrupted.
async fn drain(scheduler: &Scheduler, grace: TimeSpan, signals: &mut Signals) -> Result<()> {
    tracing::info!("shutting down; live runs have {grace} to end, or until a second signal");
    let hurry = async {
        signals.next().await;
        scheduler.cut_off();
        std::future::pending().await
    };
    tokio::select! {
        result = scheduler.shut_down() => result?,
        () = hurry => {}
    }
    tracing::info!("shut down");
    Ok(())
}

/// The allocator only does so by itself while it is busy, so an idle server would keep all that a
/// large manifest took.
async fn give_back_memory() {
    loop {
        tokio::time::sleep(MEMORY_INTERVAL).await;
        tokio::task::spawn_blocking(|| mimalloc::collect(true));
    }
}

fn operator_token(data_dir: &Path) -> Result<Token> {
    if let Some(token) = variable(TOKEN_VARIABLE) {
        return token.parse().map_err(|why| anyhow!("{TOKEN_VARIABLE}: {why}"));
    }
    let path = data_dir.join("operator.token");
    read_or_make_key_file(&path).with_context(|| format!("cannot use {}", path.display()))
}

/// Each connection and each loaded module takes one, and the usual soft limit is 1,024.
#[cfg(unix)]
pub(crate) fn allow_more_open_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).ok();
}

/// How this machine reaches a server that is bound to `address`.
fn local_url(mut address: SocketAddr, is_tls: bool) -> String {
    if address.ip().is_unspecified() {
        let is_v4 = address.is_ipv4();
        address.set_ip(if is_v4 { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    format!("{}://{address}", if is_tls { "https" } else { "http" })
}
