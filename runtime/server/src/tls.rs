use std::{path::Path, sync::Arc};

use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tickcell_model::{CodeHash, FileError};
use tokio_rustls::TlsAcceptor;

/// A certificate and its key.
#[derive(Clone)]
pub struct Tls {
    pub(crate) acceptor: TlsAcceptor,
    certificate: CodeHash,
}

impl Tls {
    /// Both files are PEM. The first has the server's certificate, and then any intermediates.
    pub fn read(certificate: &Path, key: &Path) -> Result<Self, FileError> {
        let unusable = |path, what, why: String| {
            FileError::new(path, None, format!("cannot be used as {what} in PEM: {why}"))
        };
        let chain = CertificateDer::pem_file_iter(certificate)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let chain =
            chain.map_err(|error| unusable(certificate, "a certificate", error.to_string()))?;
        if chain.is_empty() {
            return Err(unusable(
                certificate,
                "a certificate",
                "it has no BEGIN CERTIFICATE line".into(),
            ));
        }
        let hash = CodeHash::of(&chain[0]);
        let bad_key = |why| unusable(key, "that certificate's key", why);
        let key = PrivateKeyDer::from_pem_file(key).map_err(|error| bad_key(error.to_string()))?;
        let builder = ServerConfig::builder_with_provider(tickcell_host::egress::crypto())
            .with_safe_default_protocol_versions();
        let config =
            builder.and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
        let config = config.map_err(|error| bad_key(error.to_string()))?;
        Ok(Self { acceptor: Arc::new(config).into(), certificate: hash })
    }

    /// Its hash, by which the other nodes of a cluster know it.
    pub fn certificate(&self) -> CodeHash {
        self.certificate
    }
}
