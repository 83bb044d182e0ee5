//! The host-side request loop.

mod batch;
mod call;
mod escalate;
mod job;
mod process;
mod relay;
mod startup;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::sync::Mutex;
use std::thread::{self, Scope};

use call::{Caller, Running};
use relay::Relay;
use startup::StartupFiles;

use crate::wire::frame::{self, DIRECT, Frame, Route};
use crate::wire::handshake::{MARK, Signal};
use crate::wire::{CallId, Posted, Progress, Reply, Request, lock};

/// The only argument is the directory to work in, when that is not the current one, or else `job::FLAG`.
pub fn main(argument: Option<OsString>) -> io::Result<()> {
    let (input, output) = process::isolate()?;
    if argument.as_ref().is_some_and(|argument| argument == job::FLAG) {
        return job::run(input);
    }
    process::enter_directory(argument);
    serve(BufReader::with_capacity(64 << 10, input), output)
}

/// Serves until the controller hangs up, and then until the running calls have finished.
fn serve(mut input: impl BufRead, mut output: File) -> io::Result<()> {
    let startup = StartupFiles::note();
    output.write_all(format!("{MARK}ready\n").as_bytes())?;
    for line in input.by_ref().split(b'\n') {
        if Signal::parse(&line?) == Some(Signal::Frames) {
            break;
        }
    }
    let server = Server { output: Output(Mutex::new(output)), calls: Mutex::default(), startup };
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
    startup: StartupFiles,
}

impl Server {
    fn dispatch<'s>(&'s self, input: &mut impl BufRead, scope: &'s Scope<'s, '_>) -> io::Result<()> {
        let mut routes: HashMap<Route, Relay> = HashMap::new();
        while !input.fill_buf()?.is_empty() {
            let frame = Frame::read(input)?;
            if frame.route != DIRECT {
                if let Some(relay) = routes.get(&frame.route) {
                    relay.forward(frame);
                }
                continue;
            }
            match frame.decode()? {
                Request::Call { posted, insist: false } if self.startup.have_changed() => {
                    self.output.report(posted.id, Progress::Stale)?;
                }
                Request::Call { posted, .. } => {
                    let caller = self.admit(posted);
                    thread::Builder::new().spawn_scoped(scope, move || self.answer(&caller))?;
                }
                Request::Batch(calls, pace) => self.start_batch(calls, pace, scope)?,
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
                    routes.insert(route, Relay::start(scope, route, launch, script, &self.output)?);
                }
                Request::Retire { route } => {
                    if let Some(relay) = routes.remove(&route) {
                        relay.retire();
                    }
                }
            }
        }
        Ok(())
    }

    fn admit(&self, posted: Posted) -> Caller<'_> {
        let (running, caller) = Caller::new(posted, &self.output);
        lock(&self.calls).insert(caller.id, running);
        caller
    }

    /// Tells whether the controller was still there, and still wanted the call, when it ended.
    fn answer(&self, caller: &Caller) -> bool {
        let was_told = self.output.write(&caller.answer()).is_ok();
        self.dismiss(caller) && was_told
    }

    fn dismiss(&self, caller: &Caller) -> bool {
        lock(&self.calls).remove(&caller.id).is_some()
    }
}

/// Small frames that are written together wake sshd and the controller only once.
const GATHERED_BYTES: usize = 32 << 10;

/// The way back to the controller, shared by every call.
struct Output(Mutex<File>);

impl Output {
    fn write(&self, frame: &[u8]) -> io::Result<()> {
        lock(&self.0).write_all(frame)
    }

    /// Adds to what is `gathered`, and writes that if there is enough or if no more follows at once.
    fn gather(&self, gathered: &mut Vec<u8>, frame: Vec<u8>, more_follows: bool) {
        if gathered.is_empty() {
            *gathered = frame
        } else {
            gathered.extend(frame)
        }
        if !gathered.is_empty() && (!more_follows || gathered.len() >= GATHERED_BYTES) {
            // With the controller gone, the work still goes on to its end.
            let _ = self.write(&std::mem::take(gathered));
        }
    }

    fn reply(&self, reply: &Reply) -> io::Result<()> {
        self.write(&frame::encode(DIRECT, reply)?)
    }

    fn report(&self, id: CallId, progress: Progress) -> io::Result<()> {
        self.reply(&Reply::Call { id, progress })
    }
}
