//! The transport against a real sshd. Tests that need users of their own need root, and run with `--include-ignored`.

mod bad_hosts;
mod calls;
mod client;
mod configuration;
mod escalation;
mod faults;
mod files;
mod fleets;
mod floods;
mod fresh_state;
mod host_keys;
mod jobs;
mod logins;
mod memory;
mod odd_hosts;
mod playbooks;
#[path = "../support/mod.rs"]
mod support;
mod transfers;
