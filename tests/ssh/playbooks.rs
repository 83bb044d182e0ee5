//! Whole runs of the binary against a real sshd.

use std::process::{Command, Stdio};

use crate::support::Sshd;

/// Runs a playbook that asserts for itself on `one` and `two`, and returns all that was printed.
fn run(one: &Sshd, two: &Sshd, playbook: &str) -> String {
    one.write("hosts.ini", &format!("{}\n{}\n", one.inventory_line("one"), two.inventory_line("two")));
    one.write("site.yml", playbook);
    let output = Command::new(env!("CARGO_BIN_EXE_runbook"))
        .args(["-vvv", "-i", "hosts.ini", "site.yml"])
        .current_dir(one.path(""))
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", one.path("home"))
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{printed}");
    printed
}

#[test]
fn a_rerun_takes_one_login_and_answers_loops_and_later_tasks_ahead() {
    let (one, two) = (Sshd::start(""), Sshd::start(""));
    let playbook = r#"
- hosts: one
  gather_facts: false
  tasks:
    - ping:
    - file: {path: "~/{{ item }}", state: directory}
      with_items: [a, b, c]
    - copy: {content: text, dest: ~/a/file}
    - stat: {path: ~/a/file}
      register: found
    - assert: {that: found.stat.size == 4}
"#;
    assert!(!run(&one, &two, playbook).contains("answered ahead"));
    assert_eq!(run(&one, &two, playbook).matches("answered ahead").count(), 4);
    assert_eq!((one.logins(), two.logins()), (2, 0));
}

#[test]
fn looking_ahead_never_hides_what_another_host_did() {
    let (one, two) = (Sshd::start(""), Sshd::start(""));
    let playbook = r#"
- hosts: all
  gather_facts: false
  vars: {shared: "{{ playbook_dir }}/shared"}
  tasks:
    - ping:
    - name: Only `two` makes a change, while `one` looks ahead
      file: {path: "{{ shared }}", state: "{{ 'directory' if inventory_hostname == 'two' else 'absent' }}"}
      vars: {shared: "{{ playbook_dir }}/{{ 'shared' if inventory_hostname == 'two' else 'other' }}"}
    - stat: {path: "{{ shared }}"}
      register: after_change
    - command: rmdir {{ shared }}
      when: after_change.stat.exists and inventory_hostname == 'two'
    - stat: {path: "{{ shared }}"}
      register: after_command
    - debug: {msg: "{{ lookup('pipe', 'mkdir -p ' ~ shared) }}"}
    - stat: {path: "{{ shared }}"}
      register: after_lookup
    - stat: {path: "{{ lookup('pipe', 'echo x >> ' ~ inventory_hostname) }}/"}
    - assert:
        that: [after_change.stat.exists, not after_command.stat.exists, after_lookup.stat.exists]
"#;
    run(&one, &two, playbook);
    assert_eq!(one.read("one"), "x\n", "a lookup with an effect runs only when its task does");
}
