//! The transport against a real sshd. Tests that need users of their own need root, and run with `--include-ignored`.

mod calls;
mod client;
mod configuration;
mod escalation;
mod faults;
mod host_keys;
mod jobs;
mod logins;
mod odd_hosts;
mod playbooks;
#[path = "../support/mod.rs"]
mod support;
