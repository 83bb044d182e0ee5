//! The controller's side of a task.

mod arguments;
mod commands;
mod files;
mod invocation;
mod result;

use futures::future::LocalBoxFuture;

pub use invocation::{Host, Invocation};
pub use result::{ActionError, TaskResult};

use crate::modules::Declaration;

pub type ActionFuture<'a> = LocalBoxFuture<'a, Result<TaskResult, ActionError>>;

/// A module that does some or all of its work on the controller.
pub struct Action {
    pub declaration: &'static Declaration,
    /// The parameter that takes what is left of `module: some words` once the options are removed.
    pub free_form: Option<&'static str>,
    pub needs_connection: bool,
    pub run: for<'a> fn(&'a Invocation<'a>) -> ActionFuture<'a>,
}

pub static ACTIONS: &[&Action] = &[
    &commands::COMMAND,
    &commands::SHELL,
    &commands::RAW,
    &files::copy::ACTION,
    &files::fetch::ACTION,
    &files::template::ACTION,
    &files::uploads::ASSEMBLE,
    &files::uploads::SCRIPT,
    &files::uploads::UNARCHIVE,
];
