//! Modules that run what the user wrote.

pub mod command;
mod ping;

use super::framework::Module;

pub static MODULES: &[&Module] = &[&command::COMMAND, &command::SHELL, &ping::MODULE];
