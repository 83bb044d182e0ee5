//! A stateful stand-in for a Proxmox VE cluster, with its API, a node's sshd and guests that can be logged in to.
//!
//! It shares no code with the client. With `PROXMOX_SIMULATOR_LOG` set, each request is appended to that file as JSON.

mod access;
mod cluster;
mod config;
mod http;
mod lifecycle;
mod machines;
mod routes;
mod storage;
mod tasks;

use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use runbook::modules::network::http::provider;
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use sha2::{Digest, Sha256};

pub use access::{PASSWORD, TOKEN_SECRET};
pub use cluster::{Cluster, Vm};
pub use routes::{Effect, Fault};

use crate::support::Sshd;

pub struct Simulator {
    pub port: u16,
    pub fingerprint: String,
    /// Its folder also holds `ca.pem`, the storages and the guests' files.
    pub sshd: Sshd,
    proxy_port: u16,
    cluster: Arc<Mutex<Cluster>>,
}

impl Simulator {
    pub fn start() -> Simulator {
        let sshd = Sshd::start("");
        let cluster = Arc::new(Mutex::new(Cluster::new(sshd.path("storage"))));
        let (tls, authority, fingerprint) = certificates();
        sshd.write("ca.pem", &authority);
        let (for_api, machines) = (cluster.clone(), machines::Machines::new(&sshd, cluster.clone()));
        let port = listen(move |socket| http::serve(socket, tls.clone(), &for_api));
        let proxy_port = listen(move |socket| machines.serve(socket));
        Simulator { port, fingerprint, sshd, proxy_port, cluster }
    }

    pub fn cluster(&self) -> MutexGuard<'_, Cluster> {
        let mut cluster = self.cluster.lock().unwrap();
        cluster.advance();
        cluster
    }

    /// All that the actions and `inventory/homelab.yaml` read.
    pub fn variables(&self) -> Vec<(String, String)> {
        let (file, proxy) =
            (|name| self.sshd.path(name).display().to_string(), format!("127.0.0.1:{}", self.proxy_port));
        let variables = [
            ("HOST", "127.0.0.1".into()),
            ("PORT", self.port.to_string()),
            ("URL", format!("https://127.0.0.1:{}", self.port)),
            ("CA_PATH", file("ca.pem")),
            ("USER", access::USER.into()),
            ("TOKEN_ID", access::TOKEN_ID.into()),
            ("TOKEN_SECRET", TOKEN_SECRET.into()),
            ("KNOWN_HOSTS", file("recorded_hosts")),
            ("SSH_HOST", "127.0.0.1".into()),
            ("SSH_PORT", self.sshd.port.to_string()),
            ("SSH_USER", self.sshd.user.clone()),
            ("SSH_KEY", file("key")),
            ("SSH_SOCKS5", proxy.clone()),
            ("GUEST_USER", self.sshd.user.clone()),
            ("GUEST_KEY", file("key")),
            ("GUEST_SOCKS5", proxy),
        ];
        let variables = variables.into_iter().map(|(name, value)| (format!("PROXMOX_{name}"), value));
        variables.chain(["NO_PROXY", "no_proxy"].map(|name| (name.into(), "127.0.0.1".into()))).collect()
    }
}

/// Serves each connection on a thread of its own. A client that hangs up is no error.
fn listen(serve: impl Fn(TcpStream) -> std::io::Result<()> + Send + Sync + 'static) -> u16 {
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for (socket, serve) in listener.incoming().flatten().zip(std::iter::repeat(serve)) {
            std::thread::spawn(move || socket.set_nodelay(true).and_then(|()| serve(socket)));
        }
    });
    port
}

/// The server's settings, the cluster's own authority as PEM, and the server's fingerprint.
fn certificates() -> (Arc<ServerConfig>, String, String) {
    let (authority_key, key) = (KeyPair::generate().unwrap(), KeyPair::generate().unwrap());
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Simulated cluster");
    authority.key_usages.push(rcgen::KeyUsagePurpose::KeyCertSign);
    let pem = authority.self_signed(&authority_key).unwrap().pem();
    let mut own = CertificateParams::new(["127.0.0.1".into()]).unwrap();
    own.use_authority_key_identifier_extension = true;
    let own = own.signed_by(&key, &Issuer::new(authority, authority_key)).unwrap();
    let fingerprint = Sha256::digest(own.der()).iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(":");
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let config = ServerConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth().with_single_cert(vec![own.der().clone()], key);
    (config.unwrap().into(), pem, fingerprint)
}
