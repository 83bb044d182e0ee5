//! Whole runs of the binary on local hosts, compared with snapshots of all that they print.
//!
//! A case is one file in `cases/`. Lines that start with `$ ` are commands for `sh`, in a scratch folder where
//! `runbook` is on `PATH`. A line `-- name --` starts a file to put there first.

mod examples;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

/// Five hosts that are all this machine. One fork keeps the order of their lines fixed.
const INVENTORY: &str = "[web]\nweb1\nweb2\nweb3\n[db]\ndb1\ndb2\n[all:vars]\nansible_connection=local\n";

/// Runs a shell command as a user would, and returns its exit code and both streams as one text.
fn shell(command: &str, folder: &Path, home: &Path) -> (i32, String) {
    let binaries = Path::new(env!("CARGO_BIN_EXE_runbook")).parent().unwrap();
    let output = Command::new("sh")
        .args(["-c", &format!("exec 2>&1; umask 022; {command}")])
        .current_dir(folder)
        .env_clear()
        .env("PATH", format!("{}:/usr/bin:/bin", binaries.display()))
        .env("HOME", home)
        .env("ANSIBLE_FORKS", "1")
        .env("ANSIBLE_INVENTORY", home.join("hosts.ini"))
        .env("ANSIBLE_COLLECTIONS_SCAN_SYS_PATH", "false")
        .stdin(Stdio::null())
        .output()
        .unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

/// A banner's stars go; the eight of a masked secret stay.
fn without_padding(line: &str) -> &str {
    if line.ends_with("*********") { line.trim_end_matches('*') } else { line }.trim_end()
}

fn transcript(case: &str) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().canonicalize().unwrap();
    fs::write(folder.join("hosts.ini"), INVENTORY).unwrap();
    let mut parts = case.split("\n-- ");
    let commands = parts.next().unwrap().lines().filter_map(|line| line.strip_prefix("$ "));
    for (name, content) in parts.map(|part| part.split_once(" --\n").unwrap()) {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), format!("{}\n", content.trim_end())).unwrap();
    }
    let mut text = String::new();
    for command in commands {
        let (code, output) = shell(command, &folder, &folder);
        let output = output.replace(folder.to_str().unwrap(), ".");
        let lines = output.lines().map(without_padding).filter(|line| !line.is_empty());
        text += &format!("$ {command}\n{}[exit {code}]\n\n", lines.map(|line| format!("{line}\n")).collect::<String>());
    }
    text
}

macro_rules! cases {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            let text = transcript(include_str!(concat!("cases/", stringify!($name), ".txt")));
            insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
                insta::assert_snapshot!(text);
            });
        })*

        #[test]
        fn every_case_is_listed() {
            let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/runs/cases")).unwrap();
            assert_eq!(files.count(), [$(stringify!($name)),*].len());
        }
    };
}

cases! {
    adhoc
    answers
    batches
    blocks
    check_and_diff
    delegation
    dry_run
    dry_run_doubts
    dry_run_mistakes
    failure_limit
    gathering
    handlers
    includes
    listing
    loops
    masking
    meta
    mistakes
    outputs
    package_defaults
    precedence
    refresh
    results
    resume
    resume_after_kill
    resume_secret_handler
    retries
    roles
    scripts_at_once
    secret_names
    secrets
    shared_edits
    spellings
    strategies
    undefined
}
