//! Actions that never leave the controller.

pub mod argument_spec;
pub mod include_vars;
pub mod inventory;
pub mod messages;
pub mod pause;
pub mod variables;

use super::{ActionFuture, TaskResult};
use crate::data::Result;

/// The future of an action that has nothing to wait for.
fn at_once<'a>(result: Result<TaskResult>) -> ActionFuture<'a> {
    Box::pin(std::future::ready(result.map_err(Into::into)))
}
