//! Opening the socket under a request.

use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use rustix::net::sockopt::{Timeout, set_socket_timeout};
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport,
};

use crate::modules::framework::{Environment, Process};

#[derive(Debug)]
pub(super) struct Dialer {
    pub timeout: Duration,
    pub unix_socket: Option<PathBuf>,
}

impl<In: Transport> Connector<In> for Dialer {
    type Out = Either<In, Pipe>;

    fn connect(&self, details: &ConnectionDetails, chained: Option<In>) -> Result<Option<Self::Out>, ureq::Error> {
        Ok(Some(match (chained, &self.unix_socket) {
            (Some(through_proxy), _) => Either::A(through_proxy),
            (None, Some(path)) => Either::B(self.pipe(UnixStream::connect(path)?)?),
            (None, None) => Either::B(self.pipe(self.tcp(details)?)?),
        }))
    }
}

impl Dialer {
    fn tcp(&self, details: &ConnectionDetails) -> io::Result<TcpStream> {
        let port = details.uri.port_u16().unwrap_or(if details.needs_tls() { 443 } else { 80 });
        connect(bare_host(details.uri), port, self.timeout)
    }

    fn pipe(&self, socket: impl Stream + AsFd) -> io::Result<Pipe> {
        set_socket_timeout(&socket, Timeout::Recv, Some(self.timeout))?;
        set_socket_timeout(&socket, Timeout::Send, Some(self.timeout))?;
        Ok(Pipe::new(socket, false))
    }
}

/// Tries each of the host's addresses in turn.
pub fn connect(host: &str, port: u16, timeout: Duration) -> io::Result<TcpStream> {
    let mut connected = Err(io::Error::other("[Errno -2] Name or service not known"));
    for address in resolve(host, port) {
        connected = connected.or_else(|_| TcpStream::connect_timeout(&address, timeout));
    }
    connected.inspect(|stream| _ = stream.set_nodelay(true))
}

/// Without the brackets of an IPv6 address.
pub(super) fn bare_host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

/// The static helper knows only `/etc/hosts` and DNS. Names from mDNS, LDAP or systemd take the host's `getent`.
fn resolve(host: &str, port: u16) -> Vec<SocketAddr> {
    (host, port).to_socket_addrs().map(Vec::from_iter).unwrap_or_else(|_| {
        let listing = Process::new(["getent", "--", "ahosts", host], &Environment::default()).run();
        let listing = listing.map(|output| output.stdout).unwrap_or_default();
        let streams = listing.lines().filter(|line| line.contains("STREAM"));
        streams.filter_map(|line| Some(SocketAddr::new(line.split(' ').next()?.parse().ok()?, port))).collect()
    })
}

/// Leaves names to the dialer, since the one in a URL for a Unix socket means nothing.
#[derive(Debug)]
pub(super) struct ResolvedWhenDialled;

impl Resolver for ResolvedWhenDialled {
    fn resolve(&self, _: &Uri, _: &ureq::config::Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        Ok(self.empty())
    }
}

pub(super) trait Stream: Read + Write + Send + Sync + 'static {}

impl<S: Read + Write + Send + Sync + 'static> Stream for S {}

/// A stream that keeps its own timeouts, and serves one request.
pub(super) struct Pipe {
    stream: Box<dyn Stream>,
    buffers: LazyBuffers,
    is_tls: bool,
}

impl Pipe {
    pub fn new(stream: impl Stream, is_tls: bool) -> Pipe {
        const BUFFER: usize = 128 << 10;
        Pipe { stream: Box::new(stream), buffers: LazyBuffers::new(BUFFER, BUFFER), is_tls }
    }
}

impl Transport for Pipe {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), ureq::Error> {
        self.stream.write_all(&self.buffers.output()[..amount]).and_then(|()| self.stream.flush()).map_err(name_timeout)
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, ureq::Error> {
        let amount = loop {
            match self.stream.read(self.buffers.input_append_buf()) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                // Many servers hang up without ending TLS. HTTP's own framing shows whether anything is missing.
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => break 0,
                read => break read.map_err(name_timeout)?,
            }
        };
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    fn is_open(&mut self) -> bool {
        false
    }

    fn is_tls(&self) -> bool {
        self.is_tls
    }
}

fn name_timeout(error: io::Error) -> ureq::Error {
    if error.kind() == ErrorKind::WouldBlock { io::Error::from(ErrorKind::TimedOut) } else { error }.into()
}

impl fmt::Debug for Pipe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Pipe")
    }
}
