//! Notices when a helper that started now would have other groups, limits or variables than this one.
//!
//! Ansible runs the login shell and sudo for every task, so such changes reach its very next task.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Only the lines that name this user matter in these.
const ACCOUNT_FILES: [&str; 2] = ["/etc/passwd", "/etc/group"];

const SYSTEM_FILES: [&str; 10] = [
    "/etc/environment",
    "/etc/default/locale",
    "/etc/locale.conf",
    "/etc/sudoers",
    "/etc/sudoers.d",
    "/etc/security/limits.conf",
    "/etc/security/limits.d",
    "/etc/bash.bashrc",
    "/etc/profile",
    "/etc/profile.d",
];

const HOME_FILES: [&str; 4] = [".bashrc", ".bash_profile", ".profile", ".zshenv"];

type Version = Option<(u64, u64, i64, i64)>;

/// The files that shape a new process, as they were when this one started.
pub struct StartupFiles(Vec<Noted>);

struct Noted {
    path: PathBuf,
    version: Version,
    own_lines: Option<String>,
}

impl StartupFiles {
    pub fn note() -> StartupFiles {
        let home = env::var_os("HOME").map(PathBuf::from);
        let own = home.iter().flat_map(|home| HOME_FILES.map(|name| home.join(name)));
        let paths = ACCOUNT_FILES.into_iter().chain(SYSTEM_FILES).map(PathBuf::from).chain(own);
        StartupFiles(paths.map(|path| Noted { version: version(&path), own_lines: own_lines(&path), path }).collect())
    }

    pub fn have_changed(&self) -> bool {
        self.0.iter().any(|Noted { path, version: noted, own_lines: lines }| {
            version(path) != *noted && (lines.is_none() || own_lines(path) != *lines)
        })
    }
}

fn own_lines(path: &Path) -> Option<String> {
    let user = env::var("USER").ok().filter(|_| ACCOUNT_FILES.iter().any(|file| path == Path::new(file)))?;
    Some(
        fs::read_to_string(path).ok()?.lines().filter(|line| line.split([':', ',']).any(|name| name == user)).collect(),
    )
}

fn version(path: &Path) -> Version {
    fs::metadata(path).ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}
