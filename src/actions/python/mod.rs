//! Tasks whose module is not native: the project's own, or a collection's.

mod module;
mod packing;
mod plugin;

use super::{ActionError, Invocation, TaskResult};
use crate::playbook::ForeignModule;
use crate::settings::Settings;
use crate::template::Scope;
use packing::Packer;

/// What such a task needs beyond its invocation.
pub struct Foreign<'a> {
    pub module: &'static ForeignModule,
    /// The name that the task wrote.
    pub action: &'a str,
    /// The variables of the host that it runs on, which may be a delegate.
    pub connection: &'a Scope,
    pub is_delegated: bool,
    pub no_log: bool,
    pub settings: &'a Settings,
    /// `async`, in seconds.
    pub background: Option<u64>,
}

pub async fn run(invocation: &Invocation<'_>, task: &Foreign<'_>) -> Result<TaskResult, ActionError> {
    let name = task.module.declaration.name;
    let file = match task.module.standalone_program() {
        Some(file) => Some(file.into()),
        None => match invocation.shared.get::<Packer>().resolve(name)? {
            packing::Resolved { action: Some(plugin), .. } => return plugin::run(invocation, task, &plugin).await,
            resolved => resolved.file,
        },
    };
    let request = module::Request { name: task.action, file, arguments: &invocation.args, check: invocation.check };
    module::run(invocation, task, request).await
}
