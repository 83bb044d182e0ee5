//! Modules that look at files, or make and edit them.

pub mod assemble;
pub mod copy;
mod edit;
pub mod fetch;
mod file;
mod find;
mod slurp;
mod stat;
pub mod synchronize;
mod temporary;
pub mod unarchive;

use super::framework::Module;

pub static MODULES: &[&Module] = &[
    &assemble::MODULE,
    &copy::MODULE,
    &edit::blockinfile::MODULE,
    &edit::ini_file::MODULE,
    &edit::lineinfile::MODULE,
    &edit::replace::MODULE,
    &file::MODULE,
    &find::MODULE,
    &slurp::MODULE,
    &stat::MODULE,
    &temporary::MODULE,
    &unarchive::MODULE,
];
