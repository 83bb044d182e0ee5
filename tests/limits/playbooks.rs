//! Tasks, roles and playbooks that bring each other in without end.

use crate::support::Run;
use crate::{assert_refused, play, run};

const TOO_DEEP: &str = "nested more than 3000 levels deep";

#[test]
fn a_file_or_role_that_includes_itself_is_refused() {
    for (task, file) in [
        ("- include_tasks: again.yml", "again.yml"),
        ("- import_tasks: again.yml", "again.yml"),
        ("- include_role: name=again", "roles/again/tasks/main.yml"),
        ("- import_role: name=again", "roles/again/tasks/main.yml"),
    ] {
        assert_refused(run(&[("site.yml", &*play(&format!("  {task}"))), (file, task)], ""), TOO_DEEP, file);
    }
    assert_refused(run(&[("site.yml", "- import_playbook: site.yml")], ""), "imports itself", "site.yml:1");
    let files = [("site.yml", "- {hosts: all, roles: [a]}"), ("roles/a/meta/main.yml", "dependencies: [a]")];
    assert_refused(run(&files, ""), "recursion loop", "main.yml:1");
}

/// Ten files, each of which names the next ten times.
fn fan_out(site: &str, name: fn(usize) -> String, content: fn(usize) -> String, last: &str) -> Run {
    let mut files: Vec<_> = (0..10).map(|level| (name(level), content(level + 1))).collect();
    files.extend([("site.yml".into(), site.into()), (name(10), last.into())]);
    run(&files, "")
}

#[test]
fn imports_that_multiply_are_refused() {
    let file = |level| format!("{level}.yml");
    let tasks = |next| format!("- import_tasks: {next}.yml\n").repeat(10);
    let outcome = fan_out(&play("  - import_tasks: 0.yml"), file, tasks, &"- debug:\n".repeat(10));
    assert_refused(outcome, "more than 20971 tasks", ".yml:");

    let plays = |next| format!("- import_playbook: {next}.yml\n").repeat(10);
    let outcome = fan_out("- import_playbook: 0.yml", file, plays, &"- hosts: all\n".repeat(10));
    assert_refused(outcome, "at most 10000 plays", ".yml:");

    let meta = |level| format!("roles/r{level}/meta/main.yml");
    let dependencies = |next| format!("dependencies: [{}]", format!("r{next},").repeat(10));
    assert_refused(
        fan_out("- {hosts: all, roles: [r0]}", meta, dependencies, ""),
        "more than 20971 tasks",
        "main.yml:",
    );
}

#[test]
fn a_loop_is_bounded() {
    for looping in ["with_sequence: end=99999999999", "loop: '{{ range(10**10) | list }}'"] {
        let files = [("site.yml", play(&format!("  - debug:\n    {looping}")))];
        assert_refused(run(&files, ""), "at most 1048576 items", "site.yml:5");
    }
}

#[test]
fn a_fact_cannot_double_from_task_to_task() {
    let doubling = "  - set_fact: {a: '{{ [a | default(\"x\" * 9999)] * 2 }}'}\n    loop: '{{ range(99) | list }}'";
    assert_refused(run(&[("site.yml", play(doubling))], ""), "when written out", "site.yml:4");
}
