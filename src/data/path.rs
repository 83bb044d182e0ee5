//! Paths on the controller, as users write them in settings and arguments.

use std::path::{Component, Path, PathBuf};

use crate::compat::text::expand_variables;

/// Expands `$NAME` and `~`, and starts a relative path at the current directory.
pub fn absolute(text: &str) -> PathBuf {
    within(&std::env::current_dir().unwrap_or_default(), text)
}

/// The same from another directory.
pub fn within(base: &Path, text: &str) -> PathBuf {
    resolve(text, base, &|name| std::env::var(name).ok())
}

/// The same with other variables. Links are not followed.
pub fn resolve(text: &str, base: &Path, variable: &dyn Fn(&str) -> Option<String>) -> PathBuf {
    let text = expand_variables(text, variable);
    #[expect(clippy::disallowed_methods, reason = "only the static helper must not look up users")]
    let home = || variable("HOME").map(PathBuf::from).or_else(std::env::home_dir);
    let in_home = Path::new(&text).strip_prefix("~").ok().and_then(|rest| Some(home()?.join(rest)));
    normalize(&base.join(in_home.unwrap_or(text.into())))
}

/// Removes `.` and `..` from an absolute path without asking the file system.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_and_normalizes() {
        let variable = |name: &str| matches!(name, "HOME" | "H").then(|| "/home/u".to_owned());
        for (text, expected) in [
            ("roles/", "/base/roles"),
            ("./a/../../b", "/b"),
            ("~/x", "/home/u/x"),
            ("${H}/$H", "/home/u/home/u"),
            ("$UNSET/~", "/base/$UNSET/~"),
        ] {
            assert_eq!(resolve(text, Path::new("/base"), &variable).to_str(), Some(expected));
        }
    }
}
