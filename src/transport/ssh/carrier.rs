//! The stream under a connection, which gives up on a host that takes no more data.
//!
//! russh sends and counts no keepalives while a write is stuck, as it is when a host freezes during an upload.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Sleep, sleep};

use super::profile::Profile;
use crate::transport::open_files::Claim;

pub struct Carrier<S> {
    stream: S,
    patience: Option<Duration>,
    /// Runs while a write makes no progress.
    stuck: Option<Pin<Box<Sleep>>>,
    _descriptors: Claim,
}

impl<S: Unpin> Carrier<S> {
    /// It waits as long as the keepalives would.
    pub fn new(stream: S, profile: &Profile, descriptors: Claim) -> Carrier<S> {
        let intervals = u32::try_from(profile.keepalive_misses).unwrap_or(u32::MAX).saturating_add(1);
        let patience = (profile.keepalive_misses > 0).then(|| profile.keepalive_interval.saturating_mul(intervals));
        Carrier { stream, patience, stuck: None, _descriptors: descriptors }
    }

    fn in_time<T>(&mut self, context: &mut Context, step: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        let (Poll::Pending, Some(patience)) = (&step, self.patience) else {
            self.stuck = None;
            return step;
        };
        ready!(self.stuck.get_or_insert_with(|| Box::pin(sleep(patience))).as_mut().poll(context));
        Poll::Ready(Err(io::Error::new(ErrorKind::TimedOut, "it stopped taking data")))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Carrier<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Carrier<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let step = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.in_time(context, step)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let step = Pin::new(&mut self.stream).poll_flush(context);
        self.in_time(context, step)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let step = Pin::new(&mut self.stream).poll_shutdown(context);
        self.in_time(context, step)
    }
}
