//! A remote command's input, which fails once its channel has closed. russh's own would wait for room for ever.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::FutureExt;
use futures::channel::oneshot;
use tokio::io::AsyncWrite;

use crate::transport::process::Writer;

pub struct Input {
    writer: Writer,
    closed: oneshot::Receiver<()>,
}

impl Input {
    /// Writing works for as long as the sender is kept.
    pub fn new(writer: Writer) -> (Input, oneshot::Sender<()>) {
        let (open, closed) = oneshot::channel();
        (Input { writer, closed }, open)
    }
}

impl AsyncWrite for Input {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        match Pin::new(&mut self.writer).poll_write(context, bytes) {
            Poll::Pending => self.closed.poll_unpin(context).map(|_| Err(ErrorKind::BrokenPipe.into())),
            written => written,
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.writer).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.writer).poll_shutdown(context)
    }
}
