//! Which certificates a client accepts.

use std::sync::Arc;

use reqwest::{Certificate, ClientBuilder};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use sha2::{Digest, Sha256};

use super::login::Trust;
use super::{Error, Result};
use crate::modules::network::http::provider;

pub(super) fn configure(builder: ClientBuilder, trust: &Trust) -> Result<ClientBuilder> {
    // reqwest panics without a provider. This fails only when one is installed already.
    let _ = provider().install_default();
    Ok(match trust {
        Trust::System => builder,
        Trust::Anyone => builder.tls_danger_accept_invalid_certs(true),
        Trust::Authorities(file) => {
            let unusable = |why: String| Error::new(format!("cannot use ca_path {}: {why}", file.display()));
            let text = std::fs::read(file).map_err(|error| unusable(error.to_string()))?;
            let found = Certificate::from_pem_bundle(&text).ok().filter(|found| !found.is_empty());
            builder.tls_certs_only(found.ok_or_else(|| unusable("it holds no PEM certificate".into()))?)
        }
        Trust::Fingerprint(fingerprint) => {
            let pin = Pin { fingerprint: *fingerprint, algorithms: provider().signature_verification_algorithms };
            let config = ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions();
            let config = config
                .map_err(|error| Error::new(error.to_string()))?
                .dangerous()
                .with_custom_certificate_verifier(Arc::new(pin));
            builder.tls_backend_preconfigured(config.with_no_client_auth())
        }
    })
}

/// Accepts one certificate, from a server that proves that it has the key.
#[derive(Debug)]
struct Pin {
    fingerprint: [u8; 32],
    algorithms: WebPkiSupportedAlgorithms,
}

type Verified<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Verified<ServerCertVerified> {
        let found = Sha256::digest(shown);
        if found[..] == self.fingerprint {
            return Ok(ServerCertVerified::assertion());
        }
        Err(rustls::Error::General(format!("the fingerprint is {}, not the pinned one", hex::encode(found))))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        verify_tls12_signature(message, shown, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        verify_tls13_signature(message, shown, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
