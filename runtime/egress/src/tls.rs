//! Whom a TLS client believes.

use std::sync::Arc;

use rustls::{
    ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WantsClientCert,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{
        CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
    },
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use rustls_platform_verifier::BuilderVerifierExt;
use tickcell_model::CodeHash;

#[derive(Debug)]
pub enum Trust {
    /// A certificate for the server's name, by one of the system's roots.
    System,
    /// One of these certificates, or one that is by them.
    Roots { roots: Vec<CertificateDer<'static>>, checks_name: bool },
    /// The certificate with this hash, whatever it names.
    Pinned(CodeHash),
    /// It keeps out those who listen, and not those who can pose as the server.
    Anyone,
}

/// The cryptography behind all of tickcell's TLS.
#[expect(
    deprecated,
    reason = "it lacks post-quantum key exchange, and the other is a large C build"
)]
pub fn crypto() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// For a client that trusts the system's roots.
pub fn tls_config() -> Result<Arc<ClientConfig>, Error> {
    Ok(Arc::new(Trust::System.client()?.with_no_client_auth()))
}

impl Trust {
    pub fn client(self) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>, Error> {
        let builder =
            ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions()?;
        match self {
            Self::System => builder.with_platform_verifier(),
            trust => {
                let verifier = Verifier(trust, crypto().signature_verification_algorithms);
                Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)))
            }
        }
    }
}

#[derive(Debug)]
struct Verifier(Trust, WebPkiSupportedAlgorithms);

impl Verifier {
    /// rustls cannot read a certificate of version 1, which older `openssl` commands make.
    fn waives_signature(&self, certificate: &CertificateDer) -> Option<HandshakeSignatureValid> {
        let is_waived =
            matches!(self.0, Trust::Anyone) && ParsedCertificate::try_from(certificate).is_err();
        is_waived.then(HandshakeSignatureValid::assertion)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match &self.0 {
            Trust::Anyone => {}
            Trust::Pinned(hash) if *hash == CodeHash::of(certificate) => {}
            Trust::Roots { roots, checks_name } => {
                let parsed = ParsedCertificate::try_from(certificate)?;
                // One that is self-signed often calls itself an authority, which no server may be.
                if !roots.contains(certificate) {
                    let mut anchors = RootCertStore::empty();
                    anchors.add_parsable_certificates(roots.iter().cloned());
                    let all = self.1.all;
                    verify_server_cert_signed_by_trust_anchor(
                        &parsed,
                        &anchors,
                        intermediates,
                        now,
                        all,
                    )?;
                }
                if *checks_name {
                    verify_server_name(&parsed, name)?;
                }
            }
            Trust::Pinned(_) | Trust::System => {
                return Err(rustls::CertificateError::UnknownIssuer.into());
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let verify = || verify_tls12_signature(message, certificate, signed, &self.1);
        self.waives_signature(certificate).map_or_else(verify, Ok)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let verify = || verify_tls13_signature(message, certificate, signed, &self.1);
        self.waives_signature(certificate).map_or_else(verify, Ok)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.1.supported_schemes()
    }
}
