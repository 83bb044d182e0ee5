//! Ansible's `async`: a call in a process of its own, which outlives the connection but not its time limit.

use std::io::{self, Read, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use super::call::run_module;
use crate::modules::commands::async_status::JobFile;
use crate::modules::framework::{Environment, Explain, Failure, Result};
use crate::modules::{Cancellation, Controller, PayloadSink};
use crate::wire::frame::{self, DIRECT, Frame};
use crate::wire::{Call, Outcome};

/// The argument that makes the helper run one job from its input.
pub const FLAG: &str = "--job";

pub fn start(call: &Call) -> Result<Outcome> {
    let environment =
        Environment { variables: call.environment.clone(), directory: call.directory.clone().map(Into::into) };
    let job = JobFile::create(&environment)?;
    if let Err(error) = spawn(call, &job) {
        let _ = fs::remove_file(&job.path);
        return Err(error).could_not("start", "the job");
    }
    Ok(job.describe(Outcome::new(true), false))
}

fn spawn(call: &Call, job: &JobFile) -> io::Result<()> {
    let order = frame::encode(DIRECT, &(call, job))?;
    let mut child = crate::os::own_helper()?.arg(FLAG).stdin(Stdio::piped()).spawn()?;
    let sent = child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(&order));
    thread::spawn(move || child.wait());
    sent
}

/// The job's whole life, in its own process.
pub fn run(mut input: impl Read) -> io::Result<()> {
    let (call, job): (Call, JobFile) = Frame::read(&mut input)?.decode()?;
    let limit = Duration::from_secs(call.background.unwrap_or_default());
    let detached: &Detached = Box::leak(Box::default());
    let (done, outcome) = mpsc::channel();
    thread::spawn(move || drop(done.send(run_module(&call, detached))));
    let outcome = outcome.recv_timeout(limit).unwrap_or_else(|_| {
        detached.0.cancel();
        Outcome::from(Failure::new("Timeout exceeded")).with("child_pid", std::process::id())
    });
    job.finish(outcome)
}

/// A job has no controller to ask.
#[derive(Default)]
struct Detached(Cancellation);

impl Controller for Detached {
    fn receive(&self, _: &[usize], _: &mut PayloadSink) -> io::Result<()> {
        Err(io::Error::other("a task that transfers files cannot run with async"))
    }

    fn cancellation(&self) -> &Cancellation {
        &self.0
    }
}
