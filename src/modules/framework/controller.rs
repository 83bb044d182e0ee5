//! What a running module can ask of the controller.

use std::io::{self, Read};
use std::net::TcpStream;
use std::sync::Mutex;

use rustix::process::{Pid, Signal, kill_process_group};

/// Takes one payload's number and its bytes.
pub type PayloadSink<'a> = dyn FnMut(usize, &mut dyn Read) -> io::Result<()> + 'a;

pub trait Controller {
    /// Streams the wanted payloads of this call, in the order given, for at most one round trip.
    /// A payload that is cut short reads as an error, never as an early end.
    fn receive(&self, wanted: &[usize], each: &mut PayloadSink) -> io::Result<()>;

    /// Streams content into the file that the action opened for this call, as `Payload::Download`.
    fn send(&self, _content: &mut dyn Read) -> io::Result<()> {
        Err(io::Error::other("nothing takes a download from this call"))
    }

    /// Passes on what a command has just written to descriptor 1 or 2.
    fn show(&self, _descriptor: u8, _bytes: &[u8]) {}

    /// Carries bytes both ways between a socket and the call's `Payload::Stream`, until the controller hangs up.
    fn relay(&self, _socket: &TcpStream) -> io::Result<()> {
        Err(io::Error::other("nothing takes a stream from this call"))
    }

    fn cancellation(&self) -> &Cancellation;
}

/// Ends a call's command when the task times out or the user presses Ctrl-C.
#[derive(Default)]
pub struct Cancellation(Mutex<CancellationState>);

#[derive(Default)]
struct CancellationState {
    cancelled: bool,
    group: Option<Pid>,
}

impl Cancellation {
    pub fn cancel(&self) {
        self.update(|state| state.cancelled = true);
    }

    pub fn is_cancelled(&self) -> bool {
        crate::wire::lock(&self.0).cancelled
    }

    /// Names the process group that now works for the call, or none once it has been waited for.
    pub fn watch(&self, group: Option<Pid>) {
        self.update(|state| state.group = group);
    }

    fn update(&self, change: impl FnOnce(&mut CancellationState)) {
        let mut state = crate::wire::lock(&self.0);
        change(&mut state);
        if let (true, Some(group)) = (state.cancelled, state.group) {
            // The group may have ended by itself in the meantime.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}
