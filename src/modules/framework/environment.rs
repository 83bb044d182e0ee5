//! A call's own environment variables and directory. Those of the process never change, since calls share it.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use rustix::fs::Access;

use crate::modules::host::accounts::Accounts;

/// Where administrative programs live, even when an ordinary user's `PATH` leaves them out.
const SYSTEM_PATH: &str = "/sbin:/usr/sbin:/usr/local/sbin";

#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// Added to the process's variables.
    pub variables: Vec<(String, String)>,
    pub directory: Option<PathBuf>,
}

impl Environment {
    pub fn get(&self, name: &str) -> Option<String> {
        let own = self.variables.iter().rev().find(|(key, _)| key == name);
        own.map(|(_, value)| value.clone()).or_else(|| env::var(name).ok())
    }

    /// A path that starts at the call's directory if it is relative. Nothing in it is expanded.
    pub fn path(&self, given: impl Into<String>) -> HostPath {
        let given = given.into();
        let full = match &self.directory {
            Some(directory) if !given.is_empty() => directory.join(&given),
            _ => PathBuf::from(&given),
        };
        HostPath { given, full }
    }

    /// Replaces `$NAME`, `${NAME}` and a leading `~` or `~user`. What is unknown stays as it is.
    pub fn expand(&self, text: &str) -> String {
        self.expand_home(crate::compat::text::expand_variables(text, &|name| self.get(name)))
    }

    fn expand_home(&self, text: String) -> String {
        let Some(rest) = text.strip_prefix('~') else { return text };
        let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let accounts = Accounts::default();
        let home = match user {
            "" => self.get("HOME").or_else(|| Some(accounts.current_user()?.home)),
            name => accounts.user_named(name).map(|user| user.home),
        };
        match home.map(|home| format!("{}{rest}", home.trim_end_matches('/'))) {
            Some(path) if path.is_empty() => "/".into(),
            Some(path) => path,
            None => text,
        }
    }

    /// Looks in `PATH` and the system's `sbin` folders.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let folders = format!("{}:{SYSTEM_PATH}", self.get("PATH").unwrap_or_default());
        let candidates = folders.split(':').filter(|folder| !folder.is_empty());
        candidates
            .map(|folder| self.path(folder).full.join(name))
            .find(|path| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok())
    }
}

/// A path that prints as the user wrote it, and opens from the call's directory.
#[derive(Clone, Debug, PartialEq)]
pub struct HostPath {
    given: String,
    full: PathBuf,
}

impl HostPath {
    pub fn as_str(&self) -> &str {
        &self.given
    }

    /// Python's `dirname`, but never empty.
    pub fn folder(&self) -> HostPath {
        let dirname = |path: &Path| match path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            true => path.components().as_path().to_path_buf(),
            false => path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new(".")).to_path_buf(),
        };
        HostPath { given: dirname(Path::new(&self.given)).display().to_string(), full: dirname(&self.full) }
    }

    /// Python's `basename`: empty after a trailing slash.
    pub fn name(&self) -> &str {
        self.given.rsplit('/').next().unwrap_or_default()
    }

    pub fn child(&self, name: impl AsRef<Path>) -> HostPath {
        HostPath { given: Path::new(&self.given).join(&name).display().to_string(), full: self.full.join(name) }
    }
}

/// For a path that is absolute, or has been resolved already.
impl From<PathBuf> for HostPath {
    fn from(full: PathBuf) -> HostPath {
        HostPath { given: full.display().to_string(), full }
    }
}

impl Deref for HostPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.full
    }
}

impl AsRef<Path> for HostPath {
    fn as_ref(&self) -> &Path {
        &self.full
    }
}

impl fmt::Display for HostPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.given)
    }
}

impl From<&HostPath> for serde_json::Value {
    fn from(path: &HostPath) -> serde_json::Value {
        path.as_str().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_as_python_does() {
        let variables = [("HOME", "/home/me/"), ("A", "~"), ("B_1", "$A")].map(|(k, v)| (k.into(), v.into()));
        let environment = Environment { variables: variables.into(), directory: None };
        let cases = [
            ("~", "/home/me"),
            ("$A/x", "/home/me/x"),
            ("a${B_1}b$B_1.c", "a$Ab$A.c"),
            ("$NOT_SET ${NOT_SET} ${ $ $$ ${}", "$NOT_SET ${NOT_SET} ${ $ $$ ${}"),
            ("~no-such-user/x", "~no-such-user/x"),
            ("x/~", "x/~"),
        ];
        for (text, expected) in cases {
            assert_eq!(environment.expand(text), expected);
        }
    }
}
