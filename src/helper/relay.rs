//! Carries frames between the controller and a helper that runs as another user.

use std::io::{self, BufReader, Write};
use std::sync::mpsc;
use std::thread::{self, Scope};
use std::time::Duration;

use super::Output;
use super::escalate::{self, Escalated};
use crate::wire::Reply;
use crate::wire::escalation::Launch;
use crate::wire::frame::{DIRECT, Frame, Route};

/// An idle helper exits at once. One that still works on a cancelled call is not waited for.
const RETIREMENT: Duration = Duration::from_millis(500);

/// The request loop's hold on another helper. Dropping it ends that helper's input.
pub struct Relay {
    frames: mpsc::Sender<Frame>,
    /// Closes when the helper has exited.
    running: mpsc::Receiver<()>,
}

impl Relay {
    pub fn start<'s>(
        scope: &'s Scope<'s, '_>,
        route: Route,
        launch: Launch,
        script: String,
        output: &'s Output,
    ) -> io::Result<Relay> {
        let ((frames, queued), (alive, running)) = (mpsc::channel(), mpsc::channel());
        thread::Builder::new().spawn_scoped(scope, move || {
            run(route, &launch, &script, queued, output);
            drop(alive);
        })?;
        Ok(Relay { frames, running })
    }

    pub fn forward(&self, frame: Frame) {
        // If the helper has gone, the controller has been told.
        let _ = self.frames.send(frame);
    }

    pub fn retire(self) {
        drop(self.frames);
        let _ = self.running.recv_timeout(RETIREMENT);
    }
}

/// Returns once `frames` has ended and the other helper has finished its calls.
fn run(route: Route, launch: &Launch, script: &str, frames: mpsc::Receiver<Frame>, output: &Output) {
    let Escalated { mut child, mut stdin, stdout, side_channels } = match escalate::start(launch, script) {
        Ok(escalated) => escalated,
        Err(refusal) => {
            let _ = output.reply(&Reply::Refused { route, refusal });
            return;
        }
    };
    thread::scope(|scope| {
        scope.spawn(move || frames.iter().try_for_each(|frame| stdin.write_all(&frame.rerouted(DIRECT))));
        let mut stdout = BufReader::with_capacity(64 << 10, stdout);
        // The route is set here, so that one user's helper cannot answer for another's.
        let mut gathered = Vec::new();
        while let Ok(frame) = Frame::read(&mut stdout) {
            output.gather(&mut gathered, frame.rerouted(route), !stdout.buffer().is_empty());
        }
        output.gather(&mut gathered, Vec::new(), false);
        let _ = output.reply(&Reply::Ended { route });
        drop(stdout);
        let _ = child.wait();
    });
    // Closing its terminal any sooner would hang up on sudo.
    drop(side_channels);
}
