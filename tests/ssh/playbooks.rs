//! Whole runs of the binary against a real sshd.

use crate::support::{Project, Sshd};

/// For a playbook that asserts for itself on `one` and `two`.
fn project(one: &Sshd, two: &Sshd, playbook: &str) -> Project {
    Project::new(&[one.inventory_line("one"), two.inventory_line("two")], playbook)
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
    let project = project(&one, &two, playbook);
    assert_eq!([(); 2].map(|()| project.run("-vvv").exits(0).count("answered ahead")), [0, 4]);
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
    let project = project(&one, &two, playbook);
    project.run("-vvv").exits(0);
    assert_eq!(project.read("one"), "x\n", "a lookup with an effect runs only when its task does");
}
