//! A TCP stream on which a login never waits for a delayed acknowledgement.
//!
//! sshd turns Nagle's algorithm off only once a session runs. Until then it holds back its answer to opening the
//! channel while its previous message is unacknowledged, and the kernel here would sit on that for 40 ms.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// More than a login with several keys takes.
const HURRIED_READS: u32 = 64;

pub struct Socket {
    stream: TcpStream,
    hurried_reads: u32,
}

impl Socket {
    pub fn new(stream: TcpStream) -> io::Result<Socket> {
        stream.set_nodelay(true)?;
        Ok(Socket { stream, hurried_reads: HURRIED_READS })
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        if self.hurried_reads > 0 {
            self.hurried_reads -= 1;
            // The kernel forgets this by itself, so it is set after every read.
            crate::os::acknowledge_at_once(&self.stream);
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
