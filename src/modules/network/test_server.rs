//! A web server on loopback, for tests.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use rustls::{ConfigBuilder, ServerConfig, ServerConnection, StreamOwned, WantsVerifier};

use crate::modules::testing::Scratch;

pub struct Server {
    origin: String,
    seen: Receiver<Seen>,
}

/// A request as it arrived.
#[derive(Clone, Debug)]
pub struct Seen {
    pub head: String,
    pub body: String,
}

impl Seen {
    pub fn target(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

/// Without any proxy that the tests were started with.
pub fn scratch() -> Scratch {
    let mut scratch = Scratch::default();
    scratch.environment = ["http_proxy", "https_proxy", "no_proxy"].map(|name| (name.into(), String::new())).into();
    scratch
}

pub fn tls() -> ConfigBuilder<ServerConfig, WantsVerifier> {
    ServerConfig::builder_with_provider(super::http::provider().into()).with_safe_default_protocol_versions().unwrap()
}

pub fn reply(status: u16, headers: &[&str], body: impl AsRef<[u8]>) -> Vec<u8> {
    let (headers, length): (String, _) =
        (headers.iter().map(|line| format!("{line}\r\n")).collect(), body.as_ref().len());
    [format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {length}\r\n\r\n").as_bytes(), body.as_ref()].concat()
}

impl Server {
    pub fn start(answer: impl Fn(&Seen) -> Vec<u8> + Send + 'static) -> Server {
        Server::start_with(None, answer)
    }

    pub fn start_with(tls: Option<ServerConfig>, answer: impl Fn(&Seen) -> Vec<u8> + Send + 'static) -> Server {
        let (listener, tls) = (TcpListener::bind("127.0.0.1:0").unwrap(), tls.map(Arc::new));
        let origin = format!("http{}://{}", if tls.is_some() { "s" } else { "" }, listener.local_addr().unwrap());
        let (record, seen) = channel();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                // A client that hangs up is the test's business.
                let _ = match tls.clone().map(|config| ServerConnection::new(config).unwrap()) {
                    Some(session) => {
                        accept_tunnel(&socket).and_then(|()| serve(StreamOwned::new(session, socket), &answer, &record))
                    }
                    None => serve(socket, &answer, &record),
                };
            }
        });
        Server { origin, seen }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    /// Those since the last look.
    pub fn requests(&self) -> Vec<Seen> {
        self.seen.try_iter().collect()
    }
}

/// Lets a TLS server stand in for a proxy and for every server behind it.
fn accept_tunnel(socket: &TcpStream) -> io::Result<()> {
    let mut first = [0];
    socket.peek(&mut first)?;
    if first == *b"C" { serve(socket, &|_| b"HTTP/1.1 200 OK\r\n\r\n".into(), &channel().0) } else { Ok(()) }
}

pub fn serve(stream: impl Read + Write, answer: &impl Fn(&Seen) -> Vec<u8>, record: &Sender<Seen>) -> io::Result<()> {
    let (mut stream, mut head, mut body) = (BufReader::new(stream), String::new(), String::new());
    while stream.read_line(&mut head)? > 2 {}
    let mut seen = Seen { head, body: String::new() };
    stream
        .by_ref()
        .take(seen.header("content-length").map_or(0, |it| it.parse().unwrap()))
        .read_to_string(&mut body)?;
    seen.body = body;
    let _ = record.send(seen.clone());
    stream.get_mut().write_all(&answer(&seen))?;
    stream.get_mut().flush()
}
