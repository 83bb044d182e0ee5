//! Modules that run what the user wrote.

pub mod command;
mod ping;
pub mod script;

use super::framework::Module;

pub static MODULES: &[&Module] = &[&command::COMMAND, &command::SHELL, &ping::MODULE, &script::MODULE];
