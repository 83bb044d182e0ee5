//! Modules for what a host is made of: services, accounts, schedules, mounts and settings.

mod accounts;
mod cron;
mod kernel;
mod mount;
mod services;
mod settings;
mod ssh;
mod wait_for;
mod words;

use std::time::Duration;

use super::framework::{Context, Failure, Module, Result, choices};
use super::host::attributes::Attributes;
use super::host::draft::Safeguards;
use super::host::text_file::{Saved, TextFile};

pub static MODULES: &[&Module] = &[
    &accounts::getent::MODULE,
    &accounts::group::MODULE,
    &accounts::user::MODULE,
    &cron::MODULE,
    &kernel::modprobe::MODULE,
    &kernel::sysctl::MODULE,
    &mount::MODULE,
    &services::facts::MODULE,
    &services::service::MODULE,
    &services::systemd::MODULE,
    &settings::alternatives::MODULE,
    &settings::hostname::MODULE,
    &settings::locale_gen::MODULE,
    &settings::timezone::MODULE,
    &ssh::authorized_key::MODULE,
    &ssh::known_hosts::MODULE,
    &wait_for::MODULE,
];

choices! {
    pub enum State { Absent = "absent", Present = "present" }
}

/// Takes the condition in Ansible's words, and each parameter's name with whether it was given.
fn required_if(condition: &str, holds: bool, parameters: &[(&str, bool)]) -> Result<()> {
    let missing: Vec<_> = parameters.iter().filter(|(_, given)| holds && !given).map(|(name, _)| *name).collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(Failure::new(format!("{condition} but all of the following are missing: {}", missing.join(", "))))
}

/// Gives a file new text, and leaves its owner and mode as they are.
fn save(context: &Context, file: &TextFile, text: &str) -> Result<Saved> {
    file.save(context, Some(text), &Attributes::default(), &Safeguards::default())
}

/// A parameter's seconds, of which there cannot be fewer than none.
pub fn seconds(count: i64) -> Duration {
    Duration::from_secs(count.max(0).unsigned_abs())
}
