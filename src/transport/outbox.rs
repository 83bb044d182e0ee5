//! Frames on their way to a helper.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::TransportError;
use crate::wire::Request;
use crate::wire::frame::{self, Route};

/// How many pieces of payload may wait to be written, whatever the host claims to have consumed.
const QUEUED_PIECES: usize = 8;

/// When the last clone is dropped, the helper sees the end of its input.
#[derive(Clone)]
pub struct Outbox {
    frames: mpsc::UnboundedSender<Queued>,
    room: Arc<Semaphore>,
}

pub struct Queued {
    pub frame: Vec<u8>,
    _room: Option<OwnedSemaphorePermit>,
}

pub type Queue = mpsc::UnboundedReceiver<Queued>;

impl Outbox {
    pub fn new() -> (Outbox, Queue) {
        let (frames, queue) = mpsc::unbounded_channel();
        (Outbox { frames, room: Arc::new(Semaphore::new(QUEUED_PIECES)) }, queue)
    }

    /// Never waits, so that a cancellation can be sent from a destructor.
    pub fn send(&self, route: Route, request: &Request) -> Result<(), TransportError> {
        self.queue(route, request, None)
    }

    /// Blocks the thread while the stream is behind.
    pub fn send_bulk(&self, route: Route, request: &Request) -> Result<(), TransportError> {
        self.queue(route, request, futures::executor::block_on(self.room.clone().acquire_owned()).ok())
    }

    fn queue(&self, route: Route, request: &Request, room: Option<OwnedSemaphorePermit>) -> Result<(), TransportError> {
        let frame = frame::encode(route, request);
        let frame = frame.map_err(|error| TransportError::Failed(format!("cannot send the task: {error}")))?;
        // A broken stream is reported through the switchboard.
        let _ = self.frames.send(Queued { frame, _room: room });
        Ok(())
    }
}
