//! A database's URL. tokio-postgres reads all of it but for what concerns certificates.

use std::{collections::HashMap, env, fmt, str::FromStr, time::Duration};

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tickcell_egress::Trust;
use tokio_postgres::config::{Config, Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::explain;
use crate::StoreError;

const TLS_KEYS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];
const TIME_PER_HOST: Duration = Duration::from_millis(700);
const DEFAULT_PORT: u16 = 5432;

/// It is shown without the password.
#[derive(Clone)]
pub(super) struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl FromStr for Address {
    type Err = StoreError;

    fn from_str(url: &str) -> Result<Self, StoreError> {
        let (base, query) = url.trim().split_once('?').unwrap_or((url.trim(), ""));
        if !matches!(base.split_once("://"), Some(("postgres" | "postgresql", _))) {
            return Err(StoreError::Address("it must begin with postgres://".into()));
        }
        let mut own = HashMap::new();
        let mut others = query.split('&').filter(|pair| match pair.split_once('=') {
            Some((key, value)) if TLS_KEYS.contains(&key) => {
                own.insert(key, percent_decode_str(value).decode_utf8_lossy().into_owned());
                false
            }
            _ => !pair.is_empty(),
        });
        let config = format!("{base}?{}", others.join("&")).parse::<Config>();
        let mut config = config.map_err(|error| StoreError::Address(explain(&error)))?;
        if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
            config.password(password);
        }
        // Hosts are tried in turn, and one that is silent must leave time for the next.
        if config.get_hosts().len() > 1 && config.get_connect_timeout().is_none() {
            config.connect_timeout(TIME_PER_HOST);
        }
        let (mode, tls) = tls(&own).map_err(StoreError::Address)?;
        // As in libpq, a Unix socket has no TLS.
        let is_remote = config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)));
        let has_address = !config.get_hostaddrs().is_empty();
        config.ssl_mode(if is_remote || has_address { mode } else { SslMode::Disable });
        Ok(Self { config, tls })
    }
}

/// By libpq's rules, except that `verify-full` falls back on the system's roots.
fn tls(options: &HashMap<&str, String>) -> Result<(SslMode, MakeRustlsConnect), String> {
    let [mode, roots, certificate, key] = TLS_KEYS.map(|key| options.get(key).map(String::as_str));
    let default = if roots == Some("system") { "verify-full" } else { "prefer" };
    let (mode, trust) = match (mode.unwrap_or(default), roots) {
        ("disable", _) => (SslMode::Disable, Trust::Anyone),
        ("verify-full", None | Some("system")) => (SslMode::Require, Trust::System),
        (_, Some("system")) => return Err("sslrootcert=system needs sslmode=verify-full".into()),
        ("allow" | "prefer", _) => (SslMode::Prefer, Trust::Anyone),
        ("require", None) => (SslMode::Require, Trust::Anyone),
        ("verify-ca", None) => return Err("sslmode=verify-ca needs sslrootcert=FILE".into()),
        (mode @ ("require" | "verify-ca" | "verify-full"), Some(path)) => {
            let checks_name = mode == "verify-full";
            (SslMode::Require, Trust::Roots { roots: certificates(path)?, checks_name })
        }
        (other, _) => {
            return Err(format!(
                "sslmode is disable, allow, prefer, require, verify-ca or verify-full, not {other:?}"
            ));
        }
    };
    let client = trust.client().map_err(|error| error.to_string())?;
    let client = match (certificate, key) {
        (None, None) => client.with_no_client_auth(),
        (Some(certificate), Some(path)) => {
            let key = PrivateKeyDer::from_pem_file(path).map_err(|why| format!("{path}: {why}"))?;
            let client = client.with_client_auth_cert(certificates(certificate)?, key);
            client.map_err(|why| format!("{path}: {why}"))?
        }
        _ => return Err("sslcert and sslkey go together; give both".into()),
    };
    Ok((mode, MakeRustlsConnect::new(client)))
}

fn certificates(path: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(all) if all.is_empty() => Err(format!("{path} has no BEGIN CERTIFICATE line")),
        read => read.map_err(|why| format!("{path}: {why}")),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ports = self.config.get_ports();
        let hosts = self.config.get_hosts().iter().enumerate().map(|(index, host)| match host {
            Host::Tcp(name) => {
                format!("{name}:{}", ports.get(index).or(ports.first()).unwrap_or(&DEFAULT_PORT))
            }
            #[cfg(unix)]
            Host::Unix(folder) => folder.display().to_string(),
        });
        let name = self.config.get_dbname().or(self.config.get_user());
        write!(f, "PostgreSQL at {}/{}", hosts.format(","), name.unwrap_or_default())
    }
}
