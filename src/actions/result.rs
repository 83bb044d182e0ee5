//! What came of a task.

use crate::data::{Diagnostic, Map, Value};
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
    pub effects: Vec<Effect>,
    pub verbosity: Verbosity,
    /// Hidden as if `no_log` were set.
    pub is_secret: bool,
}

/// What a task does to the run itself.
#[derive(Clone, Debug)]
pub enum Effect {
    SetFacts { facts: Map, cacheable: bool },
    IncludeVars(Map),
    SetStats { data: Map, per_host: bool, aggregate: bool },
    AddHost { name: String, groups: Vec<String>, vars: Map },
    JoinGroup { group: String, parents: Vec<String> },
}

/// When the return values of a task that succeeded are printed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Verbosity {
    /// With `-v`.
    #[default]
    Normal,
    Always,
    Never,
}

impl TaskResult {
    pub fn of(fields: Map) -> TaskResult {
        TaskResult { fields, ..TaskResult::default() }
    }

    pub fn with_effect(mut self, effect: Effect) -> TaskResult {
        self.effects.push(effect);
        self
    }
}

/// The `diff` of a registered result: one map for properties, and a list for contents.
pub fn diffs_value(diffs: &[Diff]) -> Value {
    let one = |diff: &Diff| match diff {
        Diff::Text { before_header, before, after_header, after } => {
            let headers = [("before_header", before_header), ("after_header", after_header)];
            let headers = headers.into_iter().filter_map(|(key, header)| Some((key, header.as_deref()?)));
            headers.chain([("before", before.as_str()), ("after", after.as_str())]).collect::<Map>()
        }
        Diff::Properties { before, after } => [("before", before), ("after", after)]
            .into_iter()
            .map(|(key, side)| (key, side.clone().into_iter().collect::<Map>()))
            .collect(),
        Diff::Note(note) => Map::new().with("prepared", note.as_str()),
    };
    match diffs {
        [only @ Diff::Properties { .. }] => one(only).into(),
        several => several.iter().map(one).collect(),
    }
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
            ..TaskResult::default()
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
