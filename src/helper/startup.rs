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
    content: Option<String>,
}

impl StartupFiles {
    pub fn note() -> StartupFiles {
        let home = env::var_os("HOME").map(PathBuf::from);
        let own = home.iter().flat_map(|home| HOME_FILES.map(|name| home.join(name)));
        let paths = ACCOUNT_FILES.into_iter().chain(SYSTEM_FILES).map(PathBuf::from).chain(own);
        StartupFiles(paths.map(|path| Noted { version: version(&path), content: content(&path), path }).collect())
    }

    pub fn have_changed(&self) -> bool {
        self.0.iter().any(|Noted { path, version: noted, content: lines }| {
            version(path) != *noted && (lines.is_none() || content(path) != *lines)
        })
    }
}

/// What matters in a file, since some modules write one again although nothing in it changes.
fn content(path: &Path) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let user = env::var("USER").ok().filter(|_| ACCOUNT_FILES.iter().any(|file| path == Path::new(file)));
    let matters = |line: &&str| user.as_ref().is_none_or(|user| line.split([':', ',']).any(|name| name == user));
    Some(text.split_inclusive('\n').filter(|line| matters(&line.trim_end())).collect())
}

fn version(path: &Path) -> Version {
    fs::metadata(path).ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}
