//! One task on one host for one loop item, as an action sees it.

use futures::future::LocalBoxFuture;

use super::{ActionError, Shared, TaskResult};
use crate::data::Map;
use crate::template::{Scope, Templar};
use crate::transport::{Dialer, Payload, RawOutput, Target};
use crate::wire::Fields;

pub struct Invocation<'a> {
    /// Rendered, under the names that the user wrote, and not yet checked against the declaration.
    pub args: Map,
    pub check: bool,
    pub diff: bool,
    pub templar: &'a Templar,
    pub scope: &'a Scope,
    pub host: &'a dyn Host,
    pub console: &'a dyn Console,
    pub shared: &'a Shared,
}

/// The person who runs the playbook.
pub trait Console {
    fn task_title(&self) -> &str;

    fn say(&self, text: &str);

    /// A line of input, or none when there is no terminal.
    fn ask(&self, prompt: String, echo: bool) -> LocalBoxFuture<'_, Option<String>>;
}

/// The machine that the task runs on, with its user, environment and check mode already chosen.
pub trait Host {
    /// The task's `environment` keyword, rendered.
    fn environment(&self) -> Result<Vec<(String, String)>, ActionError>;

    /// Waits until `forks` lets this host make a change. Only an action that makes it without a call needs this.
    fn take_turn(&self) -> LocalBoxFuture<'_, ()>;

    fn call<'a>(
        &'a self,
        module: &'a str,
        args: Fields,
        payloads: Vec<Payload>,
    ) -> LocalBoxFuture<'a, Result<TaskResult, ActionError>>;

    /// The same outside check mode and never in the background, whatever the task says.
    fn call_directly<'a>(
        &'a self,
        module: &'a str,
        args: Fields,
        payloads: Vec<Payload>,
    ) -> LocalBoxFuture<'a, Result<TaskResult, ActionError>>;

    /// How the task's own host is reached, and its delegate if it has one.
    fn targets(&self) -> Result<(Target, Option<Target>), ActionError>;

    /// Runs a module somewhere other than where the task does.
    fn call_at<'a>(
        &'a self,
        target: Target,
        module: &'a str,
        args: Fields,
    ) -> LocalBoxFuture<'a, Result<TaskResult, ActionError>>;

    fn raw<'a>(
        &'a self,
        command: &'a str,
        executable: Option<&'a str>,
    ) -> LocalBoxFuture<'a, Result<RawOutput, ActionError>>;

    /// For TCP connections that start at the host.
    fn dialer(&self) -> Result<Dialer, ActionError>;

    /// Makes the next call log in afresh.
    fn disconnect(&self) -> LocalBoxFuture<'_, Result<(), ActionError>>;

    /// Whether it is reached through the `local` connection.
    fn is_controller(&self) -> Result<bool, ActionError>;
}
