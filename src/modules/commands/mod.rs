//! Modules that run what the user wrote.

pub mod async_status;
pub mod command;
mod ping;
pub mod script;

use super::framework::Module;

pub static MODULES: &[&Module] =
    &[&async_status::MODULE, &command::COMMAND, &command::SHELL, &ping::MODULE, &script::MODULE];
