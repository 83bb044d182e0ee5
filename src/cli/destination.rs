//! Where a command's data goes: standard output, or a file that is replaced in one step.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::data::{Diagnostic, Result};
use crate::report::console;

/// Stands for standard input or output where a file's name is expected.
pub const STANDARD_STREAM: &str = "-";

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Only the owner may read the file.
    Private,
    /// That of the file being replaced. A new file is private.
    Kept,
}

pub enum Destination {
    Standard,
    /// A device or a pipe, which cannot be replaced.
    Stream(PathBuf),
    File {
        path: PathBuf,
        staged: NamedTempFile,
    },
}

impl Destination {
    /// Finds out whether the file can be written, without changing it yet.
    pub fn prepare(path: &Path, mode: Mode) -> Result<Destination> {
        if path == Path::new(STANDARD_STREAM) || path == Path::new("/dev/stdout") {
            return Ok(Destination::Standard);
        }
        let old = path.metadata().ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(Destination::Stream(path.into()));
        }
        // Through a link to what it points at.
        let real =
            path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(|error| unwritable(path, error))?;
        let staged = stage(&real, old, mode).map_err(|error| unwritable(path, error))?;
        Ok(Destination::File { path: real, staged })
    }

    pub fn write(self, data: &[u8]) -> Result<()> {
        match self {
            Destination::Standard => console::data(data).map_err(|error| unwritable(Path::new("<stdout>"), error)),
            Destination::Stream(path) => std::fs::write(&path, data).map_err(|error| unwritable(&path, error)),
            Destination::File { path, mut staged } => staged
                .write_all(data)
                .and_then(|()| staged.as_file().sync_all())
                .and_then(|()| Ok(staged.persist(&path).map(drop)?))
                .map_err(|error| unwritable(&path, error)),
        }
    }
}

fn stage(path: &Path, old: Option<Metadata>, mode: Mode) -> io::Result<NamedTempFile> {
    let staged = NamedTempFile::with_prefix_in(".runbook-", path.parent().unwrap_or(path))?;
    if let Some(old) = old {
        // Only root may give a file away, and others may keep the group if they are in it.
        let owned =
            fchown(&staged, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&staged, None, Some(old.gid())));
        if mode == Mode::Kept && owned.is_ok() {
            File::set_permissions(staged.as_file(), old.permissions())?;
        }
    }
    Ok(staged)
}

fn unwritable(path: &Path, error: io::Error) -> Diagnostic {
    Diagnostic::new(format!("Destination '{}' is not writable: {}", path.display(), error.kind()))
}
