//! What came of a task.

use crate::data::{Diagnostic, Map};
use crate::transport::TransportError;
use crate::wire::{Diff, Outcome};

#[derive(Clone, Debug, Default)]
pub struct TaskResult {
    pub changed: bool,
    pub failed: bool,
    pub skipped: bool,
    /// The return values, `msg` among them. The engine adds `stdout_lines` and `stderr_lines`.
    pub fields: Map,
    pub facts: Option<Map>,
    pub diffs: Vec<Diff>,
    pub warnings: Vec<String>,
}

impl From<Outcome> for TaskResult {
    fn from(outcome: Outcome) -> TaskResult {
        TaskResult {
            changed: outcome.changed,
            failed: outcome.failed,
            skipped: outcome.skipped,
            fields: outcome.fields.into_iter().collect(),
            facts: outcome.facts.map(|facts| facts.into_iter().collect()),
            diffs: outcome.diffs,
            warnings: outcome.warnings,
        }
    }
}

/// Why an action could not produce a result.
#[derive(Debug, thiserror::Error)]
pub enum ActionError {
    #[error(transparent)]
    Input(#[from] Diagnostic),
    #[error(transparent)]
    Transport(#[from] TransportError),
}
