//! `copy`. This is the host's side: `receive` takes what the controller sends, and `within` copies on the host.

pub mod manifest;
pub mod receive;
#[cfg(test)]
mod tests;
mod within;

use std::io::{ErrorKind, Read};

use serde_json::Value as Json;

use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, parameters,
};
use crate::modules::host::attributes::Attributes;
use crate::modules::host::digest::{self, Algorithm};
use crate::modules::host::draft::{Draft, Safeguards, Sealed};
use crate::modules::host::paths;
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "copy",
        Effects::Converges,
        "Copies a file or a folder to the host, or writes the given content. `mode: preserve` takes the source's mode.",
    ),
    run: within::run,
};

parameters! {
    struct Args {
        /// The SHA-1 that the file must have.
        checksum: Option<String>,
    }
    + origin: Origin
    + placement: Placement
}

parameters! {
    /// What to copy.
    pub struct Origin {
        /// A file or folder, looked for in `files/` too. With a trailing slash, only the folder's contents are copied.
        src: Option<String>,
        /// The text to write, instead of `src`. A list or map is written as JSON.
        content: Option<Json>,
        /// Whether `src` is on the host.
        remote_src: bool = "false",
        /// Whether links inside a folder are copied as what they point at. The default is true, but false with `remote_src`.
        local_follow: Option<bool>,
        /// Whether a file in a vault is decrypted.
        decrypt: bool = "true",
    }
}

parameters! {
    /// Where it goes, and how.
    pub struct Placement {
        /// The path to write. A folder takes the file under its own name, and with a trailing slash is made if missing.
        dest: HostPath,
        /// Whether an existing file with other content is replaced.
        force: bool = "true",
        /// Whether a link at `dest` is written through instead of replaced.
        follow: bool = "false",
        /// The mode of the folders that are made.
        directory_mode: Option<Json>,
    }
    + safeguards: Safeguards
    + attributes: Attributes
}

impl Placement {
    fn names_a_folder(&self) -> bool {
        self.dest.as_str().ends_with('/')
    }

    fn folder_attributes(&self) -> Attributes {
        self.attributes.with_mode(self.directory_mode.clone())
    }

    /// Where a link at `path` leads, if it is to be followed and leads anywhere.
    fn resolve(&self, path: HostPath) -> HostPath {
        if self.follow && path.exists() { paths::through_link(&path) } else { path }
    }
}

fn require_folder_of(target: &HostPath) -> Result<()> {
    let folder = target.folder();
    let problem = match folder.join(".").metadata() {
        Ok(_) => return Ok(()),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => "is not accessible",
        Err(_) => "does not exist",
    };
    Err(Failure::new(format!("Destination directory {folder} {problem}")))
}

/// Whether `target` is a regular file with this content. One that cannot be read counts as different.
fn holds(target: &HostPath, size: Option<u64>, checksum: &str) -> Result<bool> {
    match paths::look(target)? {
        Some(metadata) if metadata.is_dir() => Err(Failure::new(format!("Destination {target} is a directory"))),
        // The kernel's own files report a length that is not that of their content.
        Some(metadata) if metadata.is_file() && size.is_none_or(|size| [size, 0, 4096].contains(&metadata.len())) => {
            Ok(Algorithm::Sha1.of_file(target).is_ok_and(|found| found == checksum))
        }
        _ => Ok(false),
    }
}

/// The content must have the checksum that it should.
fn fill<'a>(mut draft: Draft<'a>, target: &HostPath, content: &mut dyn Read, checksum: &str) -> Result<Sealed<'a>> {
    const STEP: u64 = 8 << 20;
    let mut content = Algorithm::Sha1.hashing(content);
    loop {
        let length = digest::pour(content.by_ref().take(STEP), draft.file()).could_not("write", target)?;
        draft.start_syncing();
        if length < STEP {
            verify(&content.finish().0, checksum)?;
            return draft.seal();
        }
    }
}

/// Returns the backup, if one was made.
fn install(draft: Sealed) -> Result<Option<HostPath>> {
    let terse =
        |failure: Failure| if failure.has("exit_status") { failure.with("msg", "failed to validate") } else { failure };
    Ok(draft.commit().map_err(terse)?.backup)
}

fn verify(checksum: &str, expected: &str) -> Result<()> {
    if checksum == expected {
        return Ok(());
    }
    let failure = Failure::new("Copied file does not match the expected checksum. Transfer failed.");
    Err(failure.with("checksum", checksum).with("expected_checksum", expected))
}

/// The return values for one file, but for its `md5sum`.
fn report(context: &Context, target: &HostPath, src: &str, checksum: &str, backup: Option<HostPath>) -> Outcome {
    let mut outcome = Outcome::default().with("dest", target).with("src", src).with("checksum", checksum);
    if let Some(backup) = &backup {
        outcome.set("backup_file", backup);
    }
    outcome.describing(context, target)
}
