//! A large file, there and back through changes of key, in little memory.
//!
//! `RUNBOOK_TRANSFER_MIB` sets the size, and `--nocapture` shows the figures.

#![allow(clippy::print_stdout)]

use crate::memory::{PEAKS, peaks};
use crate::support::{Project, Sshd};

#[test]
fn a_large_file_goes_there_and_back_in_little_memory() {
    let size: u64 = std::env::var("RUNBOOK_TRANSFER_MIB").map_or(48, |given| given.parse().unwrap());
    // The controller changes keys after each GiB. For less, the server has to ask.
    let rekey = if size > 1024 { "default" } else { "8M" };
    let sshd = Sshd::start(&format!("LogLevel DEBUG\nRekeyLimit {rekey}"));
    let playbook = format!(
        "
- hosts: all
  gather_facts: false
  tasks:
    {PEAKS}
    - copy: {{src: ./large, dest: ~/large}}
    - fetch: {{src: ~/large, dest: fetched, flat: true}}
    {PEAKS}"
    );
    let project = Project::new(&[sshd.inventory_line("host")], &playbook);
    project.shell(&format!("head -c {size}M /dev/urandom >large"));
    let [before, after] = peaks(&project.run("").exits(0))[..] else { panic!("two measurements are printed") };
    project.shell("cmp large fetched");
    let rekeys = sshd.logged("SSH2_MSG_NEWKEYS received") - 1;
    println!("{size} MiB each way, {rekeys} changes of key. Peak MB: {after:?}, and before the transfer {before:?}");
    assert!(rekeys >= 2 && sshd.logins() == 1);
    // Most of what a debug build needs is its own code.
    assert!(after.helper < 100 && (after.controller < 100 || std::env::var_os("RUNBOOK_BINARY").is_none()));
    assert!(after.controller < before.controller + 32 && after.helper < before.helper + 32);
}
