//! Content that travels beside a call, in either direction.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use serde_bytes::ByteBuf;
use tokio::task::JoinHandle;

use super::stream::Bridge;
use crate::wire::{CHUNK, Piece, WINDOW};

/// How much content is sent with a call, before knowing whether the host needs it.
const MAX_INLINE: u64 = 64 << 10;

/// Bytes that a module may ask for. Small ones travel with the call.
#[derive(Clone, Debug)]
pub enum Payload {
    Bytes(Arc<[u8]>),
    File(PathBuf),
    /// The other direction: an open file that takes what the module sends, up to `limit` bytes.
    Download {
        file: Arc<File>,
        limit: u64,
    },
    /// Both directions, for as long as the call lasts. It is the call's only payload.
    Stream(Arc<Bridge>),
}

impl Payload {
    fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        match self {
            Payload::Bytes(bytes) => Ok(Box::new(&bytes[..])),
            Payload::File(path) => match File::open(path) {
                Ok(file) => Ok(Box::new(file)),
                Err(error) => Err(io::Error::other(format!("cannot read {}: {error}", path.display()))),
            },
            Payload::Download { .. } | Payload::Stream(_) => Err(no_such_payload()),
        }
    }

    fn read_within(&self, room: u64) -> Option<Vec<u8>> {
        let size = match self {
            Payload::Bytes(bytes) => bytes.len() as u64,
            Payload::File(path) => fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len(),
            Payload::Download { .. } | Payload::Stream(_) => return None,
        };
        let mut bytes = Vec::with_capacity((size <= room).then_some(size as usize)?);
        self.open().ok()?.take(room + 1).read_to_end(&mut bytes).ok()?;
        (bytes.len() as u64 <= room).then_some(bytes)
    }
}

fn no_such_payload() -> io::Error {
    io::Error::other("the call has no such payload")
}

/// As many of the first payloads as fit in the call itself.
pub fn inline(payloads: &[Payload]) -> Vec<ByteBuf> {
    let mut room = MAX_INLINE;
    let fitting = payloads.iter().map_while(|payload| {
        let bytes = payload.read_within(room)?;
        room -= bytes.len() as u64;
        Some(ByteBuf::from(bytes))
    });
    fitting.collect()
}

/// A call's payloads being sent, by a thread that stops when this is dropped.
#[derive(Default)]
pub struct Upload(Option<(mpsc::SyncSender<usize>, JoinHandle<()>)>);

impl Upload {
    /// A call has one upload at a time, however often the host asks.
    pub async fn restart(
        &mut self,
        payloads: Arc<[Payload]>,
        wanted: Vec<usize>,
        send: impl Fn(Piece) + Send + 'static,
    ) {
        if let Some((credit, thread)) = self.0.take() {
            drop(credit);
            let _ = thread.await;
        }
        let (credit, consumed) = mpsc::sync_channel(WINDOW / CHUNK);
        self.0 = Some((credit, tokio::task::spawn_blocking(move || stream(&payloads, &wanted, &consumed, send))));
    }

    pub fn credit(&self, consumed: usize) {
        if let Some((credit, _)) = &self.0 {
            // This fails when all has been sent, or the host reports more than it was sent.
            let _ = credit.try_send(consumed);
        }
    }
}

/// Sends the wanted payloads, never more than `WINDOW` ahead of what the host has consumed.
fn stream(payloads: &[Payload], wanted: &[usize], consumed: &mpsc::Receiver<usize>, send: impl Fn(Piece)) {
    let mut unread = 0usize;
    let streamed = wanted.iter().try_for_each(|&number| {
        let mut content = payloads.get(number).ok_or_else(no_such_payload)?.open()?;
        loop {
            while unread >= WINDOW {
                unread = unread.saturating_sub(consumed.recv().map_err(io::Error::other)?);
            }
            let mut chunk = Vec::with_capacity(CHUNK);
            let length = content.by_ref().take(CHUNK as u64).read_to_end(&mut chunk)?;
            unread += length;
            if length < CHUNK {
                send(Piece::Last(chunk.into()));
                return io::Result::Ok(());
            }
            send(Piece::More(chunk.into()));
        }
    });
    if let Err(error) = streamed {
        send(Piece::Broken(error.to_string()));
    }
}

/// Adds to the call's download, of which `received` bytes have come, these included.
pub fn store(payloads: &[Payload], bytes: &[u8], received: u64) -> io::Result<()> {
    let download = payloads.iter().find_map(|payload| match payload {
        Payload::Download { file, limit } => Some((file, *limit)),
        _ => None,
    });
    match download {
        Some((file, limit)) if received <= limit => file.as_ref().write_all(bytes),
        _ => Err(io::Error::other("the host sent more than was asked for")),
    }
}
