//! Whole runs of the binary against a real sshd.

use std::process::Stdio;

use crate::fresh_state::passes;
use crate::support::{Project, Sshd, wait_until};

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

#[test]
fn a_loop_that_changes_things_takes_one_trip_and_keeps_its_order() {
    let (one, two) = (Sshd::start(""), Sshd::start(""));
    let playbook = r#"
- hosts: one
  gather_facts: false
  tasks:
    - file: {path: ~/a, state: directory}
    - name: Each item needs the one before, and one fails
      lineinfile: {path: "~/a/{{ item.file }}", line: "{{ item.line }}", create: "{{ item.line == 0 }}"}
      loop: [{file: f, line: 0}, {file: f, line: 1}, {file: g, line: 2}, {file: f, line: 3}, {file: f, line: 4}]
      when: item.line != 3
      register: edits
      ignore_errors: true
    - assert:
        that:
          - edits.results | map(attribute='changed') | list == [true, true, false, false, true]
          - edits.results[2] is failed and edits.results[3] is skipped
"#;
    assert_eq!(project(&one, &two, playbook).run("-vvv").exits(0).count("sent with its loop"), 4);
    assert_eq!(one.read("home/a/f"), "0\n1\n4\n");
}

#[test]
fn an_item_that_depends_on_an_earlier_one_waits_for_it() {
    let (one, two) = (Sshd::start(""), Sshd::start(""));
    let playbook = r#"
- hosts: one
  gather_facts: false
  tasks:
    - copy: {content: "0", dest: ~/n0}
    - copy: {content: x, dest: "~/first-{{ item }}"}
      loop: [1, 2, 3]
      when: once is not defined or once is skipped and item == 0
      register: once
    - template: {src: previous.j2, dest: "~/t{{ item }}"}
      loop: [1, 2, 3]
      register: made
    - copy: {content: "{{ lookup('file', home ~ '/n' ~ (item - 1), errors='ignore') }}{{ item }}", dest: "~/n{{ item }}"}
      loop: [1, 2, 3]
"#;
    let project = project(&one, &two, playbook);
    project.write("previous.j2", "{{ (made | default({})).dest | default('none') | basename }}");
    assert_eq!(
        project.run(&format!("-vvv -e home={}", one.path("home").display())).exits(0).count("sent with its loop"),
        0
    );
    assert_eq!(one.shell("cd home; echo first-*; cat t1 t2 t3 n3"), "first-1\nnonet1t20123");
}

#[test]
fn an_item_that_changes_the_login_gives_the_next_a_new_helper() {
    let (one, two) = (Sshd::start(""), Sshd::start(""));
    let playbook = r#"
- hosts: one
  gather_facts: false
  tasks:
    - file: {path: ~/a, state: directory}
    - lineinfile: {path: "~/{{ item.0 }}", line: ": {{ item.1 }}", create: true}
      loop: [[.profile, 1], [log, 2], [log, 3], [log, 4]]
      register: edits
    - assert: {that: edits.results | selectattr('changed') | length == 4}
"#;
    assert_eq!(project(&one, &two, playbook).run("-vvv").exits(0).count("sent with its loop"), 1);
    assert_eq!(one.read("home/log"), ": 2\n: 3\n: 4\n");
}

#[test]
fn each_item_goes_where_its_own_variables_say() {
    let (one, two) = (Sshd::start(""), Sshd::start(""));
    let playbook = r#"
- hosts: one
  gather_facts: false
  vars: {ways: [ssh, local, ssh]}
  tasks:
    - file: {path: ~/first, state: directory}
    - file: {path: "~/by-variable-{{ at }}", state: directory}
      loop: "{{ ways }}"
      loop_control: {index_var: at}
      vars: {ansible_connection: "{{ item }}"}
    - file: {path: "~/by-keyword-{{ at }}", state: directory}
      loop: "{{ ways }}"
      loop_control: {index_var: at}
      connection: "{{ item }}"
    - file: {path: "~/by-item-{{ at }}", state: directory}
      loop: "{{ ways }}"
      loop_control: {index_var: at, loop_var: ansible_connection}
"#;
    project(&one, &two, playbook).run("").exits(0);
    assert_eq!(
        one.shell("cd home; echo by-*"),
        "by-item-0 by-item-2 by-keyword-0 by-keyword-2 by-variable-0 by-variable-2"
    );
}

#[test]
fn a_task_that_uses_an_api_is_not_tried_ahead() {
    let sshd = Sshd::start("");
    // Trying the last task would wait for the only fork, which the one before it holds.
    let playbook = r#"
- hosts: all
  gather_facts: false
  tasks:
    - ping:
    - file: {path: ~/a, state: directory}
    - kubectl_apply:
        kubeconfig: ~/a/missing
        definition: {apiVersion: v1, kind: Namespace, metadata: {name: a}}
      register: applied
      failed_when: "'cannot use the kubeconfig' not in applied.msg"
"#;
    let project = Project::new(&[sshd.inventory_line("host")], playbook);
    let mut run = project.command("", "--forks 1").stdout(Stdio::null()).spawn().unwrap();
    wait_until("the run ends", || run.try_wait().unwrap().is_some());
    assert!(run.wait().unwrap().success());
}

#[test]
fn what_a_task_did_before_it_timed_out_is_seen() {
    let sshd = Sshd::start("");
    sshd.write("check", "touch ~/begun; sleep 60");
    let tasks = r#"
    - ping:
    - file: {path: ~/nothing, state: absent}
    - copy: {content: x, dest: ~/file, validate: "sh check %s"}
      timeout: 2
      ignore_errors: true
    - {stat: {path: ~/begun}, register: found}
    - assert: {that: found.stat.exists}"#;
    passes(&sshd, "", &tasks.replace("check", &sshd.path("check").to_string_lossy()));
}

#[test]
fn a_loops_lookups_run_at_their_own_time_and_no_other() {
    let sshd = Sshd::start("");
    let playbook = r#"
- hosts: all
  gather_facts: false
  vars: {look: "{{ lookup('pipe', 'cat ' ~ home ~ '/log >>seen') }}"}
  tasks:
    - file: {path: ~/a, state: directory}
    - lineinfile: {path: ~/log, line: "{{ item }}", create: true}
      loop: [a, b]
      failed_when: look == 'never'
    - lineinfile: {path: ~/log, line: "{{ item }}"}
      loop: [c, d]
      loop_control: {label: "{{ look }}"}
    - lineinfile: {path: ~/log, line: "{{ item }}"}
      loop: [e, f]
      when: false
      vars: {ansible_ssh_extra_args: "{{ look }}"}
"#;
    let project = Project::new(&[sshd.inventory_line("host")], playbook);
    let run = project.run(&format!("-vvv -e home={}", sshd.path("home").display())).exits(0);
    assert_eq!(run.count("sent with its loop"), 0);
    assert_eq!(project.read("seen").replace('\n', ""), ["a", "ab", "abc", "abcd"].concat());
}

#[test]
fn a_condition_is_judged_once_for_each_item() {
    let tasks = r#"
    - copy: {content: "", dest: ~/log}
    - lineinfile: {path: ~/log, line: "{{ item }}"}
      loop: "{{ range(60) | list }}"
      when: 2 | random == 1
      register: edits
    - {command: cat ~/log, register: log}
    - assert: {that: "log.stdout_lines | map('int') | list == edits.results | select('changed') | map(attribute='item') | list"}"#;
    passes(&Sshd::start(""), "", tasks);
}

#[test]
fn a_loop_whose_items_could_not_be_repeated_is_not_sent_ahead() {
    let sshd = Sshd::start("");
    let playbook = r#"
- hosts: all
  gather_facts: false
  tasks:
    - file: {path: ~/a, state: directory}
    - {tempfile: {path: ~/a}, loop: [1, 2, 3]}
"#;
    let project = Project::new(&[sshd.inventory_line("host")], playbook);
    assert_eq!(project.run("-vvv").exits(0).count("sent with its loop"), 0);
}

#[test]
fn looking_ahead_reaches_past_the_end_of_a_block_and_of_an_included_file() {
    let (one, two) = (Sshd::start(""), Sshd::start(""));
    let playbook = r#"
- hosts: one
  gather_facts: false
  tasks:
    - ping:
    - {include_tasks: more.yml, loop: [a, b, c]}
    - block: [stat: {path: ~/d}]
      always: [stat: {path: ~/e}]
    - stat: {path: ~/f}
"#;
    let project = project(&one, &two, playbook);
    project.write("more.yml", "- stat: {path: '~/{{ item }}'}");
    assert_eq!(project.run("-vvv").exits(0).count("answered ahead"), 5);
}

/// The helper is built with fewer Unicode tables than the unit tests are.
#[test]
fn the_helper_has_every_table_that_a_python_pattern_needs() {
    let (one, two) = (Sshd::start(""), Sshd::start(""));
    one.write("home/text", "Émile ٣\u{2003}naïve ÖÖ x_1\n");
    let playbook = r#"
- hosts: one
  gather_facts: false
  tasks:
    - replace: {path: ~/text, regexp: "{{ item.0 }}", replace: "{{ item.1 }}"}
      loop:
        - ['(?i)\bémile\b', a]
        - ['\d\s\b', 'b ']
        - ['(?<=b )[^\W\d]+\B\w', c]
        - ['(?i)(ö)\1(?=\s\S)', d]
        - ['(?a)\w\D\d$', e]
"#;
    project(&one, &two, playbook).run("").exits(0);
    assert_eq!(one.read("home/text"), "a b c d e\n");
}
