//! The Debian family's databases, and its modules other than `apt`.

pub mod deb822;
pub mod debconf;
pub mod key;
pub mod origins;
mod ppa;
pub mod repository;
#[cfg(test)]
pub mod scratch_system;
pub mod selections;
pub mod status;
pub mod update;
pub mod version;

use crate::modules::framework::{Context, Process, Result};

/// One of apt's or dpkg's programs, which must not ask questions.
pub fn tool<'a>(context: &Context<'a>, name: &str) -> Result<Process<'a>> {
    context.disturb()?;
    Ok(context.tool(name)?.env("DEBIAN_FRONTEND", "noninteractive").env("DEBIAN_PRIORITY", "critical"))
}

/// The value of a one-line field of a paragraph in Debian's control format.
pub fn field<'a>(paragraph: &'a str, name: &str) -> Option<&'a str> {
    paragraph.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).map(str::trim)
}
