//! One call on the host: runs its module, and stands for the controller while it does.

use std::cell::{Cell, RefCell};
use std::io::{self, Cursor, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};

use serde_bytes::ByteBuf;

use super::{Output, job};
use crate::modules::framework::Failure;
use crate::modules::{self, Cancellation, Controller, PayloadSink};
use crate::wire::frame::{self, DIRECT};
use crate::wire::{CHUNK, Call, CallId, Outcome, Piece, Posted, Progress, Reply, WINDOW};

/// The request loop's hold on a call. Dropping it cuts the call's payloads short.
pub struct Running {
    pieces: mpsc::Sender<Piece>,
    cancellation: Arc<Cancellation>,
}

impl Running {
    pub fn deliver(&self, piece: Piece) {
        // The module may have finished without reading everything.
        let _ = self.pieces.send(piece);
    }

    pub fn cancel(self) {
        self.cancellation.cancel();
    }
}

pub struct Caller<'a> {
    pub id: CallId,
    call: Call,
    output: &'a Output,
    inline: Vec<ByteBuf>,
    /// Gone after a transfer that failed, whose remaining pieces must not pass for another's.
    pieces: RefCell<Option<mpsc::Receiver<Piece>>>,
    unreported: Cell<usize>,
    cancellation: Arc<Cancellation>,
}

impl<'a> Caller<'a> {
    pub fn new(Posted { id, call, inline }: Posted, output: &'a Output) -> (Running, Self) {
        let (sender, pieces) = mpsc::channel();
        let cancellation = Arc::<Cancellation>::default();
        let running = Running { pieces: sender, cancellation: cancellation.clone() };
        let pieces = RefCell::new(Some(pieces));
        (running, Caller { id, call, output, inline, pieces, unreported: Cell::new(0), cancellation })
    }

    /// Runs the module, and gives the frame that ends the call.
    pub fn answer(&self) -> Vec<u8> {
        let call = &self.call;
        let finish =
            |outcome| frame::encode(DIRECT, &Reply::Call { id: self.id, progress: Progress::Done(Box::new(outcome)) });
        let outcome = match call.background {
            Some(_) => job::start(call).unwrap_or_else(Outcome::from),
            None => run_module(call, self),
        };
        let too_large = |error| finish(failure(format!("the task ran, but its result cannot be returned: {error}")));
        finish(outcome).or_else(too_large).unwrap_or_default()
    }

    fn count_consumed(&self, bytes: usize) -> io::Result<()> {
        self.unreported.update(|unreported| unreported + bytes);
        if self.unreported.get() < WINDOW / 8 {
            return Ok(());
        }
        self.output.report(self.id, Progress::Consumed(self.unreported.take()))
    }
}

impl Controller for Caller<'_> {
    fn receive(&self, wanted: &[usize], each: &mut PayloadSink) -> io::Result<()> {
        let pieces = self.pieces.take().ok_or_else(cut_short)?;
        let remote: Vec<usize> = wanted.iter().copied().filter(|&number| number >= self.inline.len()).collect();
        if !remote.is_empty() {
            self.unreported.set(0);
            self.output.report(self.id, Progress::Want(remote))?;
        }
        for &number in wanted {
            if let Some(bytes) = self.inline.get(number) {
                each(number, &mut bytes.as_slice())?;
            } else {
                let mut stream = Stream { caller: self, pieces: &pieces, piece: Cursor::default(), last: false };
                each(number, &mut stream)?;
                io::copy(&mut stream, &mut io::sink())?;
            }
        }
        self.pieces.replace(Some(pieces));
        Ok(())
    }

    fn send(&self, content: &mut dyn Read) -> io::Result<()> {
        loop {
            let mut chunk = Vec::with_capacity(CHUNK);
            if content.take(CHUNK as u64).read_to_end(&mut chunk)? == 0 {
                return Ok(());
            }
            if self.cancellation.is_cancelled() {
                return Err(cut_short());
            }
            self.output.report(self.id, Progress::Download(chunk.into()))?;
        }
    }

    fn show(&self, descriptor: u8, bytes: &[u8]) {
        // The command goes on even if nobody is left to watch.
        let _ = self.output.report(self.id, Progress::Output { descriptor, bytes: bytes.to_vec().into() });
    }

    fn relay(&self, mut socket: &TcpStream) -> io::Result<()> {
        let pieces = self.pieces.take().ok_or_else(cut_short)?;
        let (id, output, mut incoming) = (self.id, self.output, socket);
        output.report(id, Progress::Want(vec![0]))?;
        std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, move || {
                let mut buffer = vec![0; CHUNK];
                while let Ok(length @ 1..) = incoming.read(&mut buffer) {
                    output.report(id, Progress::Download(buffer[..length].to_vec().into()))?;
                }
                output.report(id, Progress::Download(ByteBuf::new()))
            })?;
            while let Ok(Piece::More(bytes)) = pieces.recv()
                && socket.write_all(&bytes).is_ok()
            {}
            // This ends the reading too, and fails only if the peer has done so already.
            let _ = socket.shutdown(Shutdown::Both);
            Ok(())
        })
    }

    fn cancellation(&self) -> &Cancellation {
        &self.cancellation
    }
}

/// One payload, as its pieces arrive.
struct Stream<'a> {
    caller: &'a Caller<'a>,
    pieces: &'a mpsc::Receiver<Piece>,
    piece: Cursor<Vec<u8>>,
    last: bool,
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.last && self.piece.position() == self.piece.get_ref().len() as u64 {
            let (bytes, last) = match self.pieces.recv().map_err(|_| cut_short())? {
                Piece::More(bytes) => (bytes, false),
                Piece::Last(bytes) => (bytes, true),
                Piece::Broken(cause) => return Err(io::Error::other(cause)),
            };
            self.caller.count_consumed(bytes.len())?;
            (self.piece, self.last) = (Cursor::new(bytes.into_vec()), last);
        }
        self.piece.read(buffer)
    }
}

fn cut_short() -> io::Error {
    io::Error::new(ErrorKind::ConnectionAborted, "the transfer was cut short")
}

/// A module's panic fails its own task and no other.
pub fn run_module(call: &Call, controller: &dyn Controller) -> Outcome {
    catch_unwind(AssertUnwindSafe(|| modules::run(call, controller))).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        failure(format!("the {} module crashed, which is a bug in runbook: {}", call.module, cause.unwrap_or("")))
    })
}

fn failure(message: String) -> Outcome {
    Failure::new(message).into()
}
