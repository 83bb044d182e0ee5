//! Starting a package manager: its arguments, and waiting for its turn.

use std::time::{Duration, Instant};

use crate::modules::framework::{Context, Failure, Output, Process, Result};

/// What apt, dpkg and dnf say when another program has their lock.
const LOCKED: [&str; 3] = ["Could not get lock", "locked by another process", "already locked by"];

/// Refuses a word that a program would take for an option.
pub fn operand<'a>(what: &str, word: &'a str) -> Result<&'a str> {
    if word.starts_with('-') { Err(Failure::new(format!("{what} cannot start with '-': {word}"))) } else { Ok(word) }
}

/// The flags that are wanted.
pub fn chosen(flags: &[(&'static str, bool)]) -> Vec<&'static str> {
    flags.iter().filter(|(_, wanted)| *wanted).map(|(flag, _)| *flag).collect()
}

pub fn parse_umask(digits: &str) -> Result<u32> {
    let umask = u32::from_str_radix(digits.trim().trim_start_matches("0o"), 8).ok().filter(|umask| *umask <= 0o777);
    umask.ok_or_else(|| Failure::new("umask must be an octal integer"))
}

/// Runs a program again while another holds its lock, for those that cannot be told how long to wait.
pub fn when_unlocked<'a>(context: &Context, seconds: i64, process: impl Fn() -> Result<Process<'a>>) -> Result<Output> {
    let started = Instant::now();
    loop {
        let output = process()?.run()?;
        let is_locked = LOCKED.iter().any(|words| output.stderr.contains(words));
        if output.code == 0 || !is_locked || started.elapsed().as_secs_f64() >= seconds as f64 {
            return Ok(output);
        }
        context.pause(Duration::from_secs(1))?;
    }
}
