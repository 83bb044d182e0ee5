//! Modules that look at files, or make and edit them.

pub mod copy;
mod file;
mod stat;

use super::framework::Module;

pub static MODULES: &[&Module] = &[&copy::MODULE, &file::MODULE, &stat::MODULE];
