//! Carries frames between the controller and a helper that runs as another user.

use std::io::{BufReader, Write};
use std::sync::mpsc;
use std::thread;

use super::Output;
use super::escalate::{self, Escalated};
use crate::wire::Reply;
use crate::wire::escalation::Launch;
use crate::wire::frame::{DIRECT, Frame, Route};

/// Returns once `frames` has ended and the other helper has finished its calls.
pub fn run(route: Route, launch: &Launch, script: &str, frames: mpsc::Receiver<Frame>, output: &Output) {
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
        while let Ok(frame) = Frame::read(&mut stdout) {
            // With the controller gone, reading on lets the other helper finish.
            let _ = output.write(&frame.rerouted(route));
        }
        let _ = output.reply(&Reply::Ended { route });
        drop(stdout);
        let _ = child.wait();
    });
    // Closing its terminal any sooner would hang up on sudo.
    drop(side_channels);
}
