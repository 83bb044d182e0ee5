//! The host-side request loop.

mod call;
mod escalate;
mod process;
mod relay;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::sync::{Mutex, mpsc};
use std::thread::{self, Scope};

use call::{Caller, Running};

use crate::wire::frame::{self, DIRECT, Frame, Route};
use crate::wire::handshake::{MARK, Signal};
use crate::wire::{CallId, Progress, Reply, Request, lock};

/// The only argument is the directory to work in, when that is not the current one.
pub fn main() -> io::Result<()> {
    let (input, output) = process::isolate()?;
    process::enter_directory(std::env::args_os().nth(1));
    serve(BufReader::with_capacity(64 << 10, input), output)
}

/// Serves until the controller hangs up, and then until the running calls have finished.
fn serve(mut input: impl BufRead, mut output: File) -> io::Result<()> {
    output.write_all(format!("{MARK}ready\n").as_bytes())?;
    for line in input.by_ref().split(b'\n') {
        if Signal::parse(&line?) == Some(Signal::Frames) {
            break;
        }
    }
    let server = Server { output: Output(Mutex::new(output)), calls: Mutex::default() };
    thread::scope(|scope| {
        let ended = server.dispatch(&mut input, scope);
        // Calls that wait for payloads see them cut short; commands run on.
        lock(&server.calls).clear();
        ended
    })
}

struct Server {
    output: Output,
    calls: Mutex<HashMap<CallId, Running>>,
}

impl Server {
    fn dispatch<'s>(&'s self, input: &mut impl BufRead, scope: &'s Scope<'s, '_>) -> io::Result<()> {
        let mut routes: HashMap<Route, mpsc::Sender<Frame>> = HashMap::new();
        while !input.fill_buf()?.is_empty() {
            let frame = Frame::read(input)?;
            if frame.route != DIRECT {
                // The controller hears of a route's end from its relay.
                let _ = routes.get(&frame.route).map(|relay| relay.send(frame));
                continue;
            }
            match frame.decode()? {
                Request::Call { id, call, inline } => {
                    let (running, caller) = Caller::new(id, inline, &self.output);
                    lock(&self.calls).insert(id, running);
                    thread::Builder::new().spawn_scoped(scope, move || {
                        caller.answer(&call);
                        lock(&self.calls).remove(&id);
                    })?;
                }
                Request::Payload { id, piece } => {
                    if let Some(running) = lock(&self.calls).get(&id) {
                        running.deliver(piece);
                    }
                }
                Request::Cancel { id } => {
                    if let Some(running) = lock(&self.calls).remove(&id) {
                        running.cancel();
                    }
                }
                Request::Become { route, launch, script } => {
                    let (sender, frames) = mpsc::channel();
                    routes.insert(route, sender);
                    let relay = move || relay::run(route, &launch, &script, frames, &self.output);
                    thread::Builder::new().spawn_scoped(scope, relay)?;
                }
            }
        }
        Ok(())
    }
}

/// The way back to the controller, shared by every call.
struct Output(Mutex<File>);

impl Output {
    fn write(&self, frame: &[u8]) -> io::Result<()> {
        lock(&self.0).write_all(frame)
    }

    fn reply(&self, reply: &Reply) -> io::Result<()> {
        self.write(&frame::encode(DIRECT, reply)?)
    }

    fn report(&self, id: CallId, progress: Progress) -> io::Result<()> {
        self.reply(&Reply::Call { id, progress })
    }
}
