//! The helper as a child of the controller, run from memory where it is a program of its own.

use std::io;
use std::os::fd::AsRawFd;

use tokio::process::Command;

use super::helpers::Helper;
use super::process::Process;
use super::{RawOutput, TransportError};
use crate::os;
use crate::wire::{Call, Fields, Outcome};

pub fn start_helper() -> io::Result<Process> {
    if os::IS_MACOS {
        return Process::spawn(&mut os::own_helper()?.into());
    }
    let helper = Helper::for_platform(&format!("Linux {}", std::env::consts::ARCH)).map_err(io::Error::other)?;
    let program = os::memory_file(helper.program)?;
    Process::spawn(Command::new(format!("/proc/self/fd/{}", program.as_raw_fd())).arg0("runbook-helper"))
}

/// The helper always runs here, so `raw` needs no way of its own.
pub fn raw_call(command: &str, executable: Option<&str>) -> Call {
    let mut args = Fields::from_iter([("cmd".into(), command.into()), ("strip_empty_ends".into(), false.into())]);
    args.extend(executable.map(|executable| ("executable".into(), executable.into())));
    Call { module: "shell".into(), args, ..Call::default() }
}

pub fn raw_output(outcome: Outcome) -> Result<RawOutput, TransportError> {
    let text = |name| outcome.fields.get(name).and_then(|value| value.as_str()).unwrap_or_default();
    match outcome.fields.get("rc").and_then(|code| code.as_i64()) {
        Some(code) => Ok(RawOutput { code: code as i32, stdout: text("stdout").into(), stderr: text("stderr").into() }),
        None => Err(TransportError::Failed(text("msg").into())),
    }
}
