//! Names for temporary files that tell whose they are, so that what a killed process left behind can be removed.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use tempfile::TempDir;

use crate::wire::lock;

/// A folder may be shared with other machines and containers, where a process number means something else.
static MACHINE: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(rustix::system::uname().nodename().to_bytes());
    hasher.update(&fs::read("/etc/machine-id").unwrap_or_default());
    hasher.update(fs::read_link("/proc/self/ns/pid").unwrap_or_default().as_os_str().as_encoded_bytes());
    format!("{:08x}", hasher.finalize())
});

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Temporary {
    /// A file or link that is to be renamed into place.
    File,
    /// A folder that is removed with all that it holds.
    Folder,
}

impl Temporary {
    /// How the name of a new one in `folder` must start. Removes those there whose process has gone.
    pub fn prefix_in(self, folder: &Path) -> String {
        self.sweep(folder);
        format!("{}{}-", self.stem(), std::process::id())
    }

    /// A process reads each folder once, however many files it writes there.
    pub fn sweep(self, folder: &Path) {
        static SWEPT: Mutex<BTreeSet<(Temporary, PathBuf)>> = Mutex::new(BTreeSet::new());
        if !lock(&SWEPT).insert((self, folder.into())) {
            return;
        }
        let stem = self.stem();
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_name().to_str().and_then(|name| maker(name, &stem)).is_some_and(has_gone) {
                // It may be another user's to remove.
                let _ = self.remove(&entry.path());
            }
        }
    }

    fn stem(self) -> String {
        match self {
            Temporary::File => format!(".runbook-{}-", *MACHINE),
            Temporary::Folder => format!(".runbook-folder-{}-", *MACHINE),
        }
    }

    fn remove(self, path: &Path) -> io::Result<()> {
        match self {
            Temporary::File => fs::remove_file(path),
            Temporary::Folder => fs::remove_dir_all(path),
        }
    }
}

pub fn private_folder(parent: &Path) -> io::Result<TempDir> {
    let private = fs::Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix(&Temporary::Folder.prefix_in(parent)).permissions(private).tempdir_in(parent)
}

fn maker(name: &str, stem: &str) -> Option<Pid> {
    Pid::from_raw(name.strip_prefix(stem)?.split_once('-')?.0.parse().ok()?)
}

fn has_gone(process: Pid) -> bool {
    test_kill_process(process) == Err(Errno::SRCH)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_dead_process_of_this_machine_made_is_removed() {
        let folder = tempfile::tempdir().unwrap();
        let (stem, dead, alive) = (Temporary::File.stem(), i32::MAX, std::process::id());
        let cases = [
            (format!("{stem}{dead}-abcdef"), false),
            (format!("{stem}{alive}-abcdef"), true),
            (format!("{stem}notes-abcdef"), true),
            (format!(".runbook-elsewhere-{dead}-abcdef"), true),
        ];
        cases.iter().for_each(|(name, _)| fs::write(folder.path().join(name), "").unwrap());
        assert_eq!(Temporary::File.prefix_in(folder.path()), format!("{stem}{alive}-"));
        for (name, stays) in cases {
            assert_eq!(folder.path().join(&name).exists(), stays, "{name}");
        }
    }
}
