//! Reaching a host through the SOCKS5 proxy that `ansible_ssh_socks5` names.

use std::io;

use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use tokio_socks::tcp::Socks5Stream;
use url::Url;

use crate::transport::Password;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Socks5 {
    /// `HOST:PORT`.
    server: String,
    login: Option<(String, Password)>,
}

impl Socks5 {
    /// `[socks5://][USER:PASSWORD@]HOST[:PORT]`.
    pub fn parse(text: &str) -> Option<Socks5> {
        let place = ["socks5://", "socks5h://"].iter().find_map(|scheme| text.strip_prefix(scheme)).unwrap_or(text);
        let url = Url::parse(&format!("socks5://{place}")).ok().filter(|url| url.has_host() && url.path().len() < 2)?;
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        Some(Socks5 {
            server: format!("{}:{}", url.host_str().unwrap_or_default(), url.port().unwrap_or(1080)),
            login: url.password().map(|password| (decode(url.username()), Password::new(decode(password)))),
        })
    }

    /// The proxy resolves the host's name.
    pub(super) async fn connect(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        let (server, target) = (self.server.as_str(), (host, port));
        let stream = match &self.login {
            Some((user, password)) => {
                Socks5Stream::connect_with_password(server, target, user, password.reveal()).await
            }
            None => Socks5Stream::connect(server, target).await,
        };
        stream
            .map(Socks5Stream::into_inner)
            .map_err(|error| io::Error::other(format!("SOCKS5 proxy {server}: {error}")))
    }
}
