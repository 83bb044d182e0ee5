//! Input past each limit, given to the real binary with little memory: a refusal with its place, and no crash.

mod files;
mod playbooks;
mod templates;

use std::process::{Command, Stdio};

/// Half of it is the stack. The limits shrink to suit the rest, which keeps these tests quick.
const MEMORY_KIB: u32 = 512 << 10;
/// Ends a run that would hang.
const CPU_SECONDS: u32 = 120;

/// Runs `site.yml` on this machine. Gives the exit code, unless a signal ended it, and both streams as one text.
fn run(files: &[(impl AsRef<str>, impl AsRef<str>)], setup: &str) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("hosts.ini"), "one ansible_connection=local").unwrap();
    for (name, content) in files {
        let path = folder.path().join(name.as_ref());
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content.as_ref()).unwrap();
    }
    let script = format!(
        "set -e; {setup}\nulimit -d {MEMORY_KIB}; ulimit -t {CPU_SECONDS}; exec \"$0\" -i hosts.ini site.yml 2>&1"
    );
    let output = Command::new("sh")
        .args(["-c", &script, env!("CARGO_BIN_EXE_runbook")])
        .current_dir(&folder)
        .env_clear()
        .envs([("PATH", "/usr/bin:/bin"), ("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true")])
        // A thread for each core of a large machine would use the memory up in stacks.
        .env("TOKIO_WORKER_THREADS", "2")
        .env("HOME", folder.path())
        .stdin(Stdio::null())
        .output()
        .unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stdout).into())
}

#[track_caller]
fn assert_refused((code, output): (Option<i32>, String), message: &str, place: &str) {
    let start = &output[..output.floor_char_boundary(2000)];
    assert!(matches!(code, Some(1..=4)), "{code:?}: {start}");
    assert!(output.contains(message) && output.contains(place), "expected '{message}' at {place}: {start}");
}

/// The tasks start on line 4.
fn play(tasks: &str) -> String {
    format!("- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}\n")
}

/// The template is on line 6.
fn showing(template: &str) -> String {
    play(&format!("  - debug:\n      msg: |-\n        {template}"))
}
