//! The system modules against the real tools, in a host made of private namespaces. Each play asserts for itself.

#[path = "../support/mod.rs"]
mod support;

use std::process::{Command, Stdio};

use support::Sshd;

fn play(text: &str) {
    // `userdel` removes a user's mail and crontab too.
    let host = Sshd::sandboxed("", "for folder in /var/mail /var/spool; do mount -t tmpfs tmpfs $folder; done");
    host.write("hosts.ini", &host.inventory_line("sandbox"));
    host.write("play.yml", text);
    let output = Command::new(env!("CARGO_BIN_EXE_runbook"))
        .args(["-i", "hosts.ini", "play.yml"])
        .current_dir(host.path(""))
        .env_clear()
        .env("HOME", host.path("home"))
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && stdout.contains("All assertions passed"), "{stdout}{stderr}");
}

#[test]
#[ignore = "needs root"]
fn accounts_are_made_changed_and_removed() {
    play(include_str!("plays/accounts.yml"));
}

#[test]
#[ignore = "needs root"]
fn keys_belong_to_their_user_and_follow_no_planted_link() {
    play(include_str!("plays/keys.yml"));
}

#[test]
#[ignore = "needs root"]
fn a_reboot_is_over_when_the_boot_differs() {
    play(include_str!("plays/reboot.yml"));
}

#[test]
#[ignore = "needs root"]
fn a_reload_runs_once_and_outdates_what_was_read_ahead() {
    play(include_str!("plays/services.yml"));
}
