//! Starting, stopping, enabling and listing services.

pub mod facts;
mod scripts;
pub mod service;
pub mod systemd;
mod unit;

use std::path::Path;

use crate::modules::framework::{Failure, choices};

choices! {
    enum State { Reloaded = "reloaded", Restarted = "restarted", Started = "started", Stopped = "stopped" }
}

impl State {
    /// What to tell the service manager, if anything.
    fn verb(self, is_running: bool) -> Option<&'static str> {
        match (self, is_running) {
            (State::Started, true) | (State::Stopped, false) => None,
            (State::Stopped, true) => Some("stop"),
            (State::Reloaded, true) => Some("reload"),
            (State::Restarted, true) => Some("restart"),
            (_, false) => Some("start"),
        }
    }

    /// How the service is left.
    fn result(self) -> &'static str {
        running_label(self != State::Stopped)
    }
}

fn running_label(is_running: bool) -> &'static str {
    if is_running { "started" } else { "stopped" }
}

fn not_found(name: &str) -> Failure {
    Failure::new(format!("Could not find the requested service {name}: host"))
}

pub(super) fn systemd_is_running() -> bool {
    Path::new("/run/systemd/system").is_dir()
}
