//! `state: absent`.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::{Value as Json, json};
use walkdir::WalkDir;

use super::{Task, refusal};
use crate::modules::framework::{HostPath, Result, os_error};
use crate::modules::host::diff::Changes;
use crate::modules::host::paths::{self, Presence};
use crate::wire::{Diff, Outcome};

impl Task<'_> {
    pub(super) fn remove(&self) -> Result<Outcome> {
        let path = &self.args.path;
        let is_below_a_file = path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotADirectory);
        let before = if is_below_a_file { Presence::Absent } else { Presence::at(path)? };
        let mut outcome = Outcome::new(before != Presence::Absent).with("path", path);
        if before == Presence::Directory {
            refuse_to_overreach(path)?;
        }
        if outcome.changed && self.context.diff {
            outcome.diffs.push(removal_diff(path, before));
        }
        if outcome.changed && !self.context.check {
            let (step, removed) = match before {
                Presence::Directory => ("rmtree", fs::remove_dir_all(path)),
                _ => ("Unlinking", fs::remove_file(path)),
            };
            if let Some(error) = removed.err().filter(|error| error.kind() != ErrorKind::NotFound) {
                return Err(refusal(path, format!("{step} failed: {}: '{path}'", os_error(&error))));
            }
        }
        Ok(outcome.with("state", "absent").describing(self.context, path))
    }
}

/// Removing any of these would fail in the end, having emptied a folder that was not meant.
fn refuse_to_overreach(path: &HostPath) -> Result<()> {
    let problem = match path.as_str().trim_end_matches('/').rsplit('/').next() {
        _ if paths::real(path) == Path::new("/") => "it is the root directory",
        Some("." | "..") => "it ends in a dot; name the folder itself",
        _ if path.components().as_path().is_symlink() => "it is a link; leave out the trailing slash",
        _ => return Ok(()),
    };
    Err(refusal(path, format!("refusing to remove {path}: {problem}")))
}

fn removal_diff(path: &HostPath, before: Presence) -> Diff {
    let mut changes = Changes::default();
    changes.record("state", before.to_string(), "absent");
    let mut diff = changes.into_diff(path.as_str());
    if let (Diff::Properties { before, .. }, Presence::Directory) = (&mut diff, before) {
        let entries = WalkDir::new(path).min_depth(1).sort_by_file_name().into_iter().flatten();
        let (folders, files): (Vec<_>, Vec<_>) = entries.map(|entry| entry.into_path()).partition(|it| it.is_dir());
        let [directories, files] =
            [folders, files].map(|list| Json::from_iter(list.iter().map(|it| it.to_string_lossy())));
        before.insert("path_content".into(), json!({"directories": directories, "files": files}));
    }
    diff
}
