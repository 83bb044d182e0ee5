//! Modules that install software, and say where it comes from. The distribution's own tools make the changes.

mod apt;
mod debian;
mod facts;
pub mod package;
mod redhat;

use super::facts::root::Root;
use super::framework::{Context, Failure, Module, Result};

pub static MODULES: &[&Module] = &[&apt::MODULE, &facts::MODULE, &package::MODULE];

/// The system that the packages belong to. dpkg works in the folder that `DPKG_ROOT` names, so we look there too.
fn root(context: &Context) -> Root {
    context.environment.get("DPKG_ROOT").filter(|it| !it.is_empty()).map_or_else(Root::system, |it| Root(it.into()))
}

/// Refuses a word that a program would take for an option.
fn operand<'a>(what: &str, word: &'a str) -> Result<&'a str> {
    if word.starts_with('-') { Err(Failure::new(format!("{what} cannot start with '-': {word}"))) } else { Ok(word) }
}
