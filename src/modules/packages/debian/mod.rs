//! What the modules for the Debian family share.

pub mod origins;
#[cfg(test)]
pub mod scratch_system;
pub mod status;
pub mod update;
pub mod version;

use std::time::{Duration, Instant};

use crate::modules::framework::{Context, Output, Process, Result};

/// One of apt's or dpkg's programs, which must not ask questions.
pub fn tool<'a>(context: &Context<'a>, name: &str) -> Result<Process<'a>> {
    Ok(context.tool(name)?.env("DEBIAN_FRONTEND", "noninteractive").env("DEBIAN_PRIORITY", "critical"))
}

/// Runs a program again while another holds its lock, for those that cannot be told to wait.
pub fn when_unlocked<'a>(context: &Context, seconds: i64, process: impl Fn() -> Result<Process<'a>>) -> Result<Output> {
    let started = Instant::now();
    loop {
        let output = process()?.run()?;
        let is_locked = ["Could not get lock", "locked by another process"].iter().any(|it| output.stderr.contains(it));
        if output.code == 0 || !is_locked || started.elapsed().as_secs_f64() >= seconds as f64 {
            return Ok(output);
        }
        context.pause(Duration::from_secs(1))?;
    }
}

/// The value of a one-line field of a paragraph in Debian's control format.
pub fn field<'a>(paragraph: &'a str, name: &str) -> Option<&'a str> {
    paragraph.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).map(str::trim)
}
