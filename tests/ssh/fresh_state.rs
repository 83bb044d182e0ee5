//! A helper lives for many tasks, each of which must find things as a process of its own would.

use crate::client::is_alive;
use crate::support::{PASSWORD, Project, Sshd, wait_until};

/// The tasks assert for themselves.
pub fn passes(sshd: &Sshd, variables: &str, tasks: &str) {
    let playbook = format!("- hosts: all\n  gather_facts: false\n  tasks:{tasks}");
    Project::new(&[format!("{} {variables}", sshd.inventory_line("host"))], &playbook).run("").exits(0);
}

#[test]
fn a_tasks_environment_umask_and_directory_end_with_it() {
    let tasks = r#"
    - {shell: 'echo "$WORD $(umask) $(pwd)"', register: before}
    - {shell: 'umask 077; test $WORD = set', args: {chdir: /}, environment: {WORD: set}}
    - {shell: 'echo "$WORD $(umask) $(pwd)"', register: after}
    - assert: {that: before.stdout == after.stdout}"#;
    passes(&Sshd::start(""), "", tasks);
}

#[test]
fn a_daemon_that_holds_stdout_outlives_the_run() {
    let sshd = Sshd::start("");
    let tasks = "
    - shell: cd; mkfifo go; echo $PPID >helper; (read _ <go; echo late; echo alive >done) &";
    passes(&sshd, "", tasks);
    wait_until("the helper exits", || !is_alive(&sshd.read("home/helper")));
    sshd.shell("timeout 30 sh -c 'echo >home/go'");
    wait_until("the daemon has printed and lives", || sshd.path("home/done").exists());
}

#[test]
fn many_hosts_can_delegate_to_one_at_once() {
    let sshd = Sshd::start("MaxSessions 1");
    let meet = "touch ~/{{ inventory_hostname }}; until [ $(ls ~ | wc -l) = 12 ]; do sleep 0.05; done";
    let playbook = format!("[{{hosts: 'web*', gather_facts: false, tasks: [{{shell: '{meet}', delegate_to: hub}}]}}]");
    Project::new(&[sshd.inventory_line("hub"), "web[1:12]".into()], &playbook).run("--forks 12").exits(0);
    assert_eq!(sshd.logins(), 1);
}

#[test]
#[ignore = "needs root"]
fn new_accounts_and_connection_variables_count_at_once() {
    let sshd = Sshd::sandboxed("MaxSessions 1", "");
    let tasks = r#"
    - {copy: {content: "", dest: /tmp/file, group: crew}, become: true, register: early, failed_when: false}
    - {command: groupadd crew --users alice, become: true}
    - {copy: {content: "", dest: /tmp/file, group: crew}, become: true, register: late}
    - meta: reset_connection
    - {command: id -Gn, register: groups_now}
    - set_fact: {ansible_user: bob}
    - {command: id -un, register: user_now}
    - {raw: id -un, become: true, register: raw}
    - assert:
        that:
          - "'crew' in early.msg and late.group == 'crew' and groups_now.stdout == 'alice crew'"
          - user_now.stdout == 'bob' and raw.stdout | trim == 'root'"#;
    passes(&sshd, &format!("ansible_become_password='{PASSWORD}'"), tasks);
}

#[test]
#[ignore = "needs root"]
fn users_that_only_a_directory_knows_log_in_become_and_own_files() {
    // Like LDAP, this source is a module of the C library, which a static program cannot load.
    let directory = "mount -t tmpfs -o mode=755 tmpfs /var/lib/extrausers; cd /var/lib/extrausers
        printf '%s\\n' dave:x:7001:7000::/home/dave:/bin/sh erin:x:7002:7000::/home/erin:/bin/sh >passwd
        printf '%s:*:19000:0:99999:7:::\\n' dave erin >shadow; echo remote:x:7000: >group; cd /
        printf '%s: files extrausers\\n' passwd group shadow >/etc/nsswitch.conf
        install -d -o dave /home/dave; echo 'dave ALL=(ALL) NOPASSWD:ALL' >>/etc/sudoers";
    let tasks = r#"
    - setup: {gather_subset: min}
    - {command: id -un, become: true, become_user: erin, register: other}
    - {copy: {content: "", dest: ~dave/file, owner: erin, group: remote}, become: true}
    - {stat: {path: ~/file}, register: found}
    - {user: {name: erin, create_home: false}, become: true, register: account}
    - assert:
        that:
          - ansible_user_id == 'dave' and ansible_user_dir == '/home/dave' and other.stdout == 'erin'
          - "[found.stat.uid, found.stat.pw_name, found.stat.gr_name] == [7002, 'erin', 'remote']"
          - account is not changed"#;
    passes(&Sshd::sandboxed("", directory), "ansible_user=dave", tasks);
}
