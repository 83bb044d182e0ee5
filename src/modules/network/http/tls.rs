//! TLS with the host's own certificate authorities.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject};
use rustls::{CertificateError, CipherSuite, ClientConfig, ClientConnection, DigitallySignedStruct, Error};
use rustls::{RootCertStore, SignatureScheme, StreamOwned};
use ureq::unversioned::transport::{ConnectionDetails, Connector, Either, Transport, TransportAdapter};

use super::Options;
use super::dial::{Pipe, bare_host};
use crate::modules::framework::Environment;

/// Where Debian, the Red Hat family, SUSE and Alpine keep them.
const BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

const CIPHERS: [(CipherSuite, &str); 6] = [
    (CipherSuite::TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, "ECDHE-ECDSA-AES256-GCM-SHA384"),
    (CipherSuite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, "ECDHE-ECDSA-AES128-GCM-SHA256"),
    (CipherSuite::TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-ECDSA-CHACHA20-POLY1305"),
    (CipherSuite::TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, "ECDHE-RSA-AES256-GCM-SHA384"),
    (CipherSuite::TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, "ECDHE-RSA-AES128-GCM-SHA256"),
    (CipherSuite::TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-RSA-CHACHA20-POLY1305"),
];

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but the alternative is many times its size")]
pub fn provider() -> CryptoProvider {
    ring::default_provider()
}

/// `identify` says whether the server may be shown the client's certificate.
pub(super) fn configure(
    environment: &Environment,
    options: &Options,
    ca_path: Option<&Path>,
    identify: bool,
) -> io::Result<Arc<ClientConfig>> {
    let mut provider = provider();
    if let Some(wanted) = options.ciphers.as_ref().map(|list| list.join(":")).filter(|list| !list.is_empty()) {
        let unwanted: Vec<_> =
            CIPHERS.iter().filter(|(_, name)| !selects(&wanted, name)).map(|(suite, _)| *suite).collect();
        if unwanted.len() == CIPHERS.len() {
            let known = CIPHERS.map(|(_, name)| name).join(", ");
            return Err(io::Error::other(format!("No cipher can be selected. These are available: {known}")));
        }
        provider.cipher_suites.retain(|suite| !unwanted.contains(&suite.suite()));
    }
    let provider = Arc::new(provider);
    let mut verifier = Verifier { trusted: Vec::new(), chains: None };
    if options.validate_certs {
        verifier.trusted = authorities(environment, ca_path)?;
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(verifier.trusted.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(store.into(), provider.clone()).build();
        let advice = "CERTIFICATE_VERIFY_FAILED: no certificate authorities were found; install ca-certificates";
        verifier.chains = Some(chains.map_err(|_| io::Error::other(advice))?);
    }
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(io::Error::other)?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let Some(certificate) = options.client_cert.as_ref().filter(|it| identify && !it.as_str().is_empty()) else {
        return Ok(builder.with_no_client_auth().into());
    };
    let key_file = options.client_key.as_ref().filter(|it| !it.as_str().is_empty()).unwrap_or(certificate);
    let key = PrivateKeyDer::from_pem_file(key_file).map_err(|error| unreadable(key_file, error))?;
    let config = builder.with_client_auth_cert(certificates(certificate)?, key);
    config.map(Arc::new).map_err(|error| unreadable(certificate, error))
}

/// Whether an OpenSSL cipher list such as `ECDHE+AESGCM:!AES128` includes a cipher.
fn selects(list: &str, cipher: &str) -> bool {
    let describes = |word: &str| match word {
        "ALL" | "DEFAULT" | "HIGH" | "TLSv1.2" | "ECDH" | "EECDH" | "kEECDH" => true,
        "AES" | "AESGCM" => cipher.contains("GCM"),
        // On its own this is a key exchange, and none of these uses it.
        "RSA" => false,
        _ => word == cipher || cipher.split('-').any(|part| part == word.trim_start_matches('a')),
    };
    let names = |term: &str| term.split('+').all(describes);
    let terms = || list.split([':', ',', ' ']);
    terms().any(names) && !terms().filter_map(|term| term.strip_prefix(['!', '-'])).any(names)
}

fn authorities(environment: &Environment, ca_path: Option<&Path>) -> io::Result<Vec<CertificateDer<'static>>> {
    if let Some(path) = ca_path {
        return certificates(path);
    }
    let bundle = BUNDLES.into_iter().map(PathBuf::from).find(|path| path.exists());
    let chosen =
        ["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().filter_map(|name| environment.get(name)).map(PathBuf::from);
    Ok(chosen.chain(bundle).flat_map(|path| certificates(&path).unwrap_or_default()).collect())
}

/// Those in a PEM file, or in a folder of them.
fn certificates(path: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    let in_file = |path: &Path| CertificateDer::pem_file_iter(path).map(|found| found.flatten().collect::<Vec<_>>());
    match fs::read_dir(path) {
        Ok(entries) => {
            let files = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file());
            Ok(files.flat_map(|path| in_file(&path).unwrap_or_default()).collect())
        }
        Err(_) => in_file(path).map_err(|error| unreadable(path, error)),
    }
}

fn unreadable(path: &Path, error: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("Could not use {}: {error}", path.display()))
}

/// Text that nobody can guess.
pub(in crate::modules::network) fn random_token() -> Option<String> {
    let mut bytes = [0; 16];
    provider().secure_random.fill(&mut bytes).ok().map(|()| hex::encode(bytes))
}

#[derive(Debug)]
struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    /// Nothing when any certificate will do.
    chains: Option<Arc<WebPkiServerVerifier>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.chains.as_ref().map(|chains| chains.verify_server_cert(own, intermediates, name, ocsp, now)) {
            None => Ok(ServerCertVerified::assertion()),
            // `openssl req -x509` makes a certificate that is its own authority. Its dates have been checked by now.
            Some(Err(Error::InvalidCertificate(CertificateError::Other(reason))))
                if matches!(reason.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)) =>
            {
                if !self.trusted.contains(own) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                rustls::client::verify_server_name(&own.try_into()?, name).map(|()| ServerCertVerified::assertion())
            }
            Some(verdict) => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(chains) = &self.chains else { return Ok(HandshakeSignatureValid::assertion()) };
        chains.verify_tls12_signature(message, own, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(chains) = &self.chains else { return Ok(HandshakeSignatureValid::assertion()) };
        chains.verify_tls13_signature(message, own, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider().signature_verification_algorithms.supported_schemes()
    }
}

/// Wraps the connections that need TLS. ureq's own connector takes no verifier.
#[derive(Debug)]
pub(super) struct Securer(pub Option<Arc<ClientConfig>>);

impl<In: Transport> Connector<In> for Securer {
    type Out = Either<In, Pipe>;

    fn connect(&self, details: &ConnectionDetails, chained: Option<In>) -> Result<Option<Self::Out>, ureq::Error> {
        match (chained, &self.0) {
            (Some(plain), Some(config)) if details.needs_tls() => {
                let name = ServerName::try_from(bare_host(details.uri).to_owned()).map_err(io::Error::other)?;
                let mut session = ClientConnection::new(config.clone(), name)?;
                let mut socket = TransportAdapter::new(plain, details.current_time.clone());
                session.complete_io(&mut socket)?;
                Ok(Some(Either::B(Pipe::new(StreamOwned::new(session, socket), true))))
            }
            (chained, _) => Ok(chained.map(Either::A)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cipher_list_selects_as_openssl_does() {
        let cases = [
            ("HIGH:!aNULL", 6),
            ("ECDHE+AESGCM:!AES128", 2),
            ("ECDHE-RSA-AES128-GCM-SHA256:AES128-SHA", 1),
            ("RC4", 0),
        ];
        for (list, expected) in cases {
            assert_eq!(CIPHERS.iter().filter(|(_, name)| selects(list, name)).count(), expected, "{list}");
        }
    }
}
