//! One run of a module: what is asked, and what came of it.

use serde::{Deserialize, Serialize};

/// A module's parameters or return values, in Ansible's shape.
pub type Fields = serde_json::Map<String, serde_json::Value>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub module: String,
    pub args: Fields,
    pub check: bool,
    /// This check only asks whether a real run is needed, so it fails rather than do more than read the host's state.
    pub probe: bool,
    pub diff: bool,
    /// Added to the helper's own environment, for this call alone.
    pub environment: Vec<(String, String)>,
    /// Where relative paths start, when that is not the helper's own directory.
    pub directory: Option<String>,
    /// Ansible's `async`: run as a detached job, for at most this many seconds, and answer at once.
    pub background: Option<u64>,
    /// Send a command's output as it comes, as well as with the outcome.
    pub live: bool,
}

impl Call {
    pub fn to_probe(&self) -> Call {
        Call { check: true, probe: true, ..self.clone() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub changed: bool,
    pub failed: bool,
    pub skipped: bool,
    /// The module did more than read the host's state, whether or not that counts as a change.
    pub disturbed: bool,
    /// The return values, `msg` among them.
    pub fields: Fields,
    pub facts: Option<Fields>,
    pub diffs: Vec<Diff>,
    pub warnings: Vec<String>,
}

/// What `--diff` shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Diff {
    Text {
        before_header: Option<String>,
        before: String,
        after_header: Option<String>,
        after: String,
    },
    /// Properties such as a mode or an owner, shown as JSON.
    Properties {
        before: Fields,
        after: Fields,
    },
    /// Why there is nothing to show, such as a binary or very large file.
    Note(String),
}
