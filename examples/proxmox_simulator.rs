//! Runs a command against a fresh simulated Proxmox VE cluster on loopback, with the `PROXMOX_*` variables set.
//!
//! `cargo run --example proxmox_simulator -- COMMAND...`

#[path = "../tests/proxmox/simulator/mod.rs"]
#[allow(dead_code, unused_imports, reason = "only the tests inject faults")]
mod simulator;
#[path = "../tests/support/mod.rs"]
mod support;

use std::io::{Write, stderr};
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let mut words = std::env::args_os().skip(1);
    let Some(program) = words.next() else { return complain("usage: proxmox_simulator COMMAND [ARGUMENT]...") };
    let simulator = simulator::Simulator::start();
    let mut command = Command::new(&program);
    // The user's own variables may name a real cluster.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("PROXMOX_")) {
        command.env_remove(name);
    }
    match command.args(words).envs(simulator.variables()).status() {
        Ok(status) => ExitCode::from(status.code().unwrap_or(1) as u8),
        Err(error) => complain(&format!("cannot run {}: {error}", program.display())),
    }
}

fn complain(message: &str) -> ExitCode {
    let _ = writeln!(stderr(), "{message}");
    ExitCode::from(2)
}
