//! What `--diff` shows of a file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::Value as Json;

use crate::modules::framework::Context;
use crate::wire::{Diff, Fields, Outcome};

/// Ansible's default for `max_diff_size`.
pub const SIZE_LIMIT: u64 = 104_448;

/// The properties that changed, or would in check mode.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    before: Fields,
    after: Fields,
}

impl Changes {
    pub fn record(&mut self, property: &str, before: impl Into<Json>, after: impl Into<Json>) {
        self.before.insert(property.into(), before.into());
        self.after.insert(property.into(), after.into());
    }

    pub fn merge(&mut self, other: Changes) {
        self.before.extend(other.before);
        self.after.extend(other.after);
    }

    pub fn any(&self) -> bool {
        !self.after.is_empty()
    }

    pub fn into_diff(mut self, path: &str) -> Diff {
        for side in [&mut self.before, &mut self.after] {
            side.shift_insert(0, "path".into(), path.into());
        }
        self.into_properties()
    }

    pub fn into_properties(self) -> Diff {
        Diff::Properties { before: self.before, after: self.after }
    }
}

impl Outcome {
    /// Counts as changed if there are any, and shows them if a diff is wanted.
    pub fn with_changes(mut self, context: &Context, changes: Changes) -> Outcome {
        self.changed |= changes.any();
        self.with_diffs((context.diff && changes.any()).then(|| changes.into_properties()))
    }
}

/// One side of a comparison of contents, read only as far as a diff could show it.
pub struct Side {
    header: Option<String>,
    start: Vec<u8>,
}

impl Side {
    pub fn new(header: &str, content: impl Read) -> Side {
        let mut start = Vec::new();
        // What cannot be read is not shown; the write that follows reports real trouble.
        let _ = content.take(SIZE_LIMIT + 1).read_to_end(&mut start);
        Side { header: Some(header.into()), start }
    }

    /// Nothing, unless there is a regular file to read.
    pub fn of_file(header: &str, path: &Path) -> Side {
        match path.is_file().then(|| File::open(path)) {
            Some(Ok(file)) => Side::new(header, file),
            _ => Side { header: None, start: Vec::new() },
        }
    }

    pub fn is_binary(&self) -> bool {
        self.start.contains(&0)
    }

    fn obstacle(&self, role: &str) -> Option<Diff> {
        if self.is_binary() {
            return Some(Diff::Note(format!("diff skipped: {role} file appears to be binary")));
        }
        (self.start.len() as u64 > SIZE_LIMIT).then(|| too_large(role))
    }
}

pub fn too_large(role: &str) -> Diff {
    Diff::Note(format!("diff skipped: {role} file size is greater than {SIZE_LIMIT}"))
}

pub fn contents(before: Side, after: Side) -> Diff {
    before.obstacle("destination").or_else(|| after.obstacle("source")).unwrap_or_else(|| Diff::Text {
        before_header: before.header,
        before: String::from_utf8_lossy(&before.start).into(),
        after_header: after.header,
        after: String::from_utf8_lossy(&after.start).into(),
    })
}
