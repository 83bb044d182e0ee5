//! What is at a path.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use super::attributes::Attributes;
use super::diff::Changes;
use super::selinux;
use crate::compat::mode;
use crate::modules::framework::{Context, Explain, Failure, HostPath, Result, choices, os_error};
use crate::wire::Outcome;

choices! {
    /// A link is not followed. `Hard` is a file with more than one name.
    pub enum Presence { Absent = "absent", File = "file", Hard = "hard", Directory = "directory", Link = "link" }
}

impl Presence {
    pub fn at(path: &HostPath) -> Result<Presence> {
        Ok(look(path)?.as_ref().map_or(Presence::Absent, Presence::of))
    }

    fn of(metadata: &Metadata) -> Presence {
        match metadata.file_type() {
            kind if kind.is_symlink() => Presence::Link,
            kind if kind.is_dir() => Presence::Directory,
            _ if metadata.nlink() > 1 => Presence::Hard,
            _ => Presence::File,
        }
    }
}

/// The metadata of the path itself, if anything is there.
pub fn look(path: &HostPath) -> Result<Option<Metadata>> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some).could_not("examine", path),
    }
}

/// What tells one file from another, whatever its names.
pub fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

/// Where a link leads in the end, or the same path if it is no link.
pub fn through_link(path: &HostPath) -> HostPath {
    if path.is_symlink() { real(path).into() } else { path.clone() }
}

/// Python's `normpath`: `.` and `..` are removed by the text alone.
pub fn normal(path: &Path) -> PathBuf {
    let mut parts = Vec::new();
    for part in path.components() {
        match (parts.last(), part) {
            (_, Component::CurDir) | (Some(Component::RootDir), Component::ParentDir) => {}
            (Some(Component::Normal(_)), Component::ParentDir) => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() { ".".into() } else { parts.into_iter().collect() }
}

/// Python's `realpath`: links are resolved as far as they lead, and the result need not exist.
pub fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| {
        let mut resolved = PathBuf::new();
        resolve_into(&mut resolved, &std::path::absolute(path).unwrap_or_default(), &mut HashSet::new());
        resolved
    })
}

fn resolve_into(resolved: &mut PathBuf, path: &Path, seen: &mut HashSet<PathBuf>) {
    const MOST_LINKS: usize = 40;
    for part in path.components() {
        match part {
            Component::CurDir => continue,
            Component::ParentDir => _ = resolved.pop(),
            part => resolved.push(part),
        }
        if let Ok(target) = resolved.read_link()
            && seen.len() < MOST_LINKS
            && seen.insert(resolved.clone())
        {
            resolved.pop();
            resolve_into(resolved, &target, seen);
        }
    }
}

/// Makes a folder and those that lead to it. Each new one gets the attributes; those that exist are left alone.
pub fn make_folders(context: &Context, folder: &HostPath, attributes: &Attributes) -> Result<Changes> {
    let mut changes = Changes::default();
    let missing: Vec<_> = folder.ancestors().take_while(|it| *it != Path::new("") && !it.is_dir()).collect();
    for new in missing.into_iter().rev() {
        match fs::create_dir(new) {
            Ok(()) => changes.merge(attributes.apply(context, &new.to_path_buf().into())?),
            // Another task may be making the same folder.
            Err(_) if new.is_dir() => {}
            Err(error) => {
                let message =
                    format!("There was an issue creating {} as requested: {}", new.display(), os_error(&error));
                return Err(Failure::new(message).with("path", folder));
            }
        }
    }
    Ok(changes)
}

/// The process's umask, which never changes.
pub fn umask() -> u32 {
    static UMASK: LazyLock<Option<u32>> = LazyLock::new(crate::os::umask);
    UMASK.unwrap_or(0o022)
}

/// Seconds as Python's `stat` gives them.
pub fn seconds(whole: i64, nanoseconds: i64) -> f64 {
    whole as f64 + nanoseconds as f64 * 1e-9
}

impl Outcome {
    /// Adds what Ansible reports about a module's `path` or `dest`: owner, mode, size and so on.
    pub fn describing(mut self, context: &Context, path: &Path) -> Outcome {
        let found = path.symlink_metadata().ok().filter(|metadata| !metadata.is_symlink() || path.exists());
        let Some(metadata) = found else { return self };
        self.set("uid", metadata.uid());
        self.set("gid", metadata.gid());
        self.set("owner", context.accounts.user_label(metadata.uid()));
        self.set("group", context.accounts.group_label(metadata.gid()));
        self.set("mode", mode::format(metadata.mode()));
        self.set("state", Presence::of(&metadata).to_string());
        if let Some(label) = selinux::label(path) {
            self.set("secontext", label);
        }
        self.with("size", metadata.len())
    }
}
