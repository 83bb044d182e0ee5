//! The controller's side of a task.

mod arguments;
mod commands;
mod control;
mod files;
mod invocation;
mod kubernetes;
mod packages;
mod proxmox;
pub mod python;
mod result;
mod shared;
mod system;

use futures::future::LocalBoxFuture;

pub use control::include_vars::names as included_names;
pub use invocation::{Console, Host, Invocation};
pub use result::{ActionError, Effect, TaskResult, Verbosity, diffs_value};
pub use shared::Shared;

use crate::modules::Declaration;

pub type ActionFuture<'a> = LocalBoxFuture<'a, Result<TaskResult, ActionError>>;

/// A module that does some or all of its work on the controller.
pub struct Action {
    pub declaration: &'static Declaration,
    /// The parameter that takes what is left of `module: some words` once the options are removed.
    pub free_form: Option<&'static str>,
    pub conduct: Conduct,
    pub run: for<'a> fn(&'a Invocation<'a>) -> ActionFuture<'a>,
}

/// How the engine treats an action.
#[derive(Clone, Copy)]
pub struct Conduct {
    /// It is worth starting the host's helper ahead of time.
    pub needs_helper: bool,
    /// It makes one call, and does nothing else that has an effect.
    pub calls_once: bool,
    pub can_run_in_background: bool,
    /// It runs as if `run_once` were set.
    pub once_per_batch: bool,
    /// Its parameters are the user's own names, as for `set_fact`.
    pub takes_any_parameter: bool,
    pub shows_only_message: bool,
    /// A parameter that holds conditions, which the action evaluates itself.
    pub conditions: Option<&'static str>,
    /// The names under which `module_defaults` reaches it as `group/NAME`.
    pub groups: &'static [&'static str],
}

impl Conduct {
    pub const ON_CONTROLLER: Conduct = Conduct {
        needs_helper: false,
        calls_once: false,
        can_run_in_background: false,
        once_per_batch: false,
        takes_any_parameter: false,
        shows_only_message: false,
        conditions: None,
        groups: &[],
    };
    pub const ON_HOST: Conduct = Conduct { needs_helper: true, ..Conduct::ON_CONTROLLER };
    /// One call that carries content from the controller.
    pub const UPLOAD: Conduct = Conduct { calls_once: true, ..Conduct::ON_HOST };
    /// One call that takes nothing from the controller but its arguments, so `async` can detach it.
    pub const ONE_CALL: Conduct = Conduct { can_run_in_background: true, ..Conduct::UPLOAD };
}

pub static ACTIONS: &[&Action] = &[
    &control::messages::ASSERT,
    &control::messages::DEBUG,
    &control::messages::FAIL,
    &control::variables::SET_FACT,
    &control::variables::SET_STATS,
    &control::inventory::ADD_HOST,
    &control::inventory::GROUP_BY,
    &control::include_vars::ACTION,
    &control::pause::ACTION,
    &control::argument_spec::ACTION,
    &commands::COMMAND,
    &commands::SHELL,
    &commands::RAW,
    &files::copy::ACTION,
    &files::fetch::ACTION,
    &files::synchronize::ACTION,
    &files::template::ACTION,
    &files::uploads::ASSEMBLE,
    &files::uploads::SCRIPT,
    &files::uploads::UNARCHIVE,
    &kubernetes::apply::ACTION,
    &kubernetes::query::GET,
    &kubernetes::query::WAIT,
    &kubernetes::fission::ENVIRONMENT,
    &kubernetes::fission::FUNCTION,
    &kubernetes::package::ACTION,
    &kubernetes::triggers::CRON,
    &kubernetes::triggers::HTTP,
    &files::uploads::URI,
    &packages::PACKAGE,
    &proxmox::image::ACTION,
    &proxmox::listing::ACTION,
    &proxmox::snippet::ACTION,
    &proxmox::vm::ACTION,
    &system::reboot::ACTION,
    &system::wait_for_connection::ACTION,
];
