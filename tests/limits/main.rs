//! Input past each limit, given to the real binary with little memory: a refusal with its place, and no crash.

mod files;
mod playbooks;
#[path = "../support/mod.rs"]
mod support;
mod templates;

use support::{Project, Run};

/// Half of it is the stack. The limits shrink to suit the rest, which keeps these tests quick.
const MEMORY_KIB: u32 = 512 << 10;
/// Ends a run that would hang.
const CPU_SECONDS: u32 = 120;

/// Runs `site.yml` on this machine, after the shell commands in `setup`.
fn run(files: &[(impl AsRef<str>, impl AsRef<str>)], setup: &str) -> Run {
    let project = Project::new(&["one ansible_connection=local".into()], "");
    files.iter().for_each(|(name, content)| project.write(name.as_ref(), content.as_ref()));
    // A thread for each core of a large machine would use the memory up in stacks.
    let settings = "export TOKIO_WORKER_THREADS=2 ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=true";
    project.run_after(&format!("{setup}\n{settings}; ulimit -d {MEMORY_KIB}; ulimit -t {CPU_SECONDS}"), "")
}

#[track_caller]
fn assert_refused(run: Run, message: &str, place: &str) {
    assert!(matches!(run.code, Some(1..=4)), "{:?}: {}", run.code, run.tail());
    run.says(message).says(place);
}

/// The tasks start on line 4.
fn play(tasks: &str) -> String {
    format!("- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}\n")
}

/// The template is on line 6.
fn showing(template: &str) -> String {
    play(&format!("  - debug:\n      msg: |-\n        {template}"))
}
