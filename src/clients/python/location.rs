//! Finds the Python that has the user's ansible-core, without starting it.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::data::{Diagnostic, Result};

const CHOICE: &str = "RUNBOOK_PYTHON";

static FOUND: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let private = || Some(private_environment()?.join("bin/python")).filter(|python| python.exists());
    let on_path =
        || env::split_paths(&env::var_os("PATH")?).find_map(|folder| behind(&folder.join("ansible-playbook")));
    chosen().or_else(private).or_else(on_path)
});

fn chosen() -> Option<PathBuf> {
    env::var_os(CHOICE).filter(|name| !name.is_empty()).map(PathBuf::from)
}

pub fn is_chosen() -> bool {
    chosen().is_some()
}

/// Where `runbook install` puts ansible-core.
pub fn private_environment() -> Option<PathBuf> {
    let data = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(data.or_else(|| Some(Path::new(&env::var_os("HOME")?).join(".local/share")))?.join("runbook/python"))
}

pub fn locate() -> Result<&'static Path> {
    FOUND.as_deref().ok_or_else(|| {
        Diagnostic::new("ansible-core is not installed")
            .help(format!("run 'runbook install', or set {CHOICE} to a Python that has it"))
    })
}

pub(super) fn unfit(python: &Path, problem: &str) -> Diagnostic {
    let first = if is_chosen() { format!("unset {CHOICE} and ") } else { String::new() };
    Diagnostic::new(format!("{} {problem}", python.display())).help(format!("{first}run 'runbook install'"))
}

/// The interpreter of a script. A link to runbook is no script.
fn behind(command: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    File::open(command).ok()?.take(512).read_to_end(&mut start).ok()?;
    let line = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    let is_python = |word: &&str| word.rsplit('/').next().is_some_and(|name| name.starts_with("python"));
    match line.lines().next()?.split_whitespace().find(is_python) {
        Some(python) => Some(python.into()),
        // A shell script that starts the Python beside it, as uv and pyenv write.
        None => Some(command.canonicalize().ok()?.with_file_name("python3")).filter(|python| python.exists()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_interpreter_of_a_script() {
        let folder = tempfile::tempdir().unwrap();
        let command = folder.path().join("ansible-playbook");
        let cases = [
            ("#!/opt/env/bin/python3.12 -sP\n", Some("/opt/env/bin/python3.12")),
            ("#!/usr/bin/env python3\n", Some("python3")),
            ("#!/bin/sh\nexec runbook python\n", None),
            ("\x7fELF python", None),
        ];
        for (text, expected) in cases {
            std::fs::write(&command, text).unwrap();
            assert_eq!(behind(&command), expected.map(PathBuf::from));
        }
    }
}
