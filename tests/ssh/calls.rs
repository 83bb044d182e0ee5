//! Calls, payloads and cancellation, over SSH and locally.

use std::fs::{self, File};
use std::sync::Arc;
use std::time::Duration;

use runbook::modules::files::copy::manifest::{FileEntry, Manifest, Shape};
use runbook::transport::{Payload, Target, TransportError};
use runbook::wire::{Call, WINDOW};
use serde_json::json;
use sha1::{Digest, Sha1};

use crate::client::{Client, LOCAL, is_alive, module, shell, stdout, target};
use crate::support::{Sshd, wait_until};

/// Runs the test on both kinds of endpoint, each time in a fresh folder.
fn on_both(test: impl Fn(&Client, &Target, &Sshd)) {
    let (remote, scratch) = (Sshd::start(""), Sshd::start(""));
    test(&Client::new(), &target(&remote), &remote);
    test(&Client::new(), &LOCAL, &scratch);
}

fn in_folder(sshd: &Sshd, call: Call) -> Call {
    Call { directory: Some(sshd.path("").display().to_string()), ..call }
}

fn noise(length: usize) -> Vec<u8> {
    (0..length).map(|at| (at % 251) as u8).collect()
}

/// What the `copy` action would send for this content.
fn copy_of(content: &[u8]) -> Call {
    let mut manifest = Manifest::new("source", Shape::Content);
    let checksum = hex::encode(Sha1::digest(content));
    manifest.files.push(FileEntry {
        name: "source".into(),
        size: content.len() as u64,
        checksum,
        mode: 0o644,
        secret: false,
    });
    module("copy.receive", json!({"manifest": manifest, "dest": "./copy"}))
}

#[test]
fn one_login_and_one_channel_serve_every_call() {
    let sshd = Sshd::start("MaxSessions 1");
    let client = Client::new();
    client.prepare(&target(&sshd));
    let helper = client.sh(&target(&sshd), "echo $PPID");
    assert_eq!(client.sh(&target(&sshd), "echo $PPID"), helper);
    assert_eq!((sshd.logins(), sshd.logged("Starting session")), (1, 1));
    client.runtime.block_on(client.connections.close());
    wait_until("the helper exits", || !is_alive(&helper));
}

#[test]
fn calls_run_side_by_side() {
    on_both(|client, target, sshd| {
        let pipe = sshd.shell("mkfifo pipe; echo $PWD/pipe");
        let scripts = [(target.clone(), format!("cat {pipe}")), (target.clone(), format!("echo met >{pipe}"))];
        assert_eq!(client.all_at_once(&scripts), ["met", ""]);
    });
}

#[test]
fn commands_inherit_no_descriptor_signal_or_terminal() {
    on_both(|client, target, _| {
        assert_eq!(client.sh(target, "ls /proc/$$/fd"), "0\n1\n2");
        assert_eq!(client.sh(target, "sh -c 'kill -PIPE $$'; echo $?"), "141");
        assert_eq!(client.sh(target, "cut -d' ' -f7 /proc/$$/stat"), "0");
    });
}

#[test]
fn the_local_helper_is_in_memory_and_out_of_reach_of_ctrl_c() {
    let report = Client::new().sh(&LOCAL, "readlink /proc/$PPID/exe; [ $(cut -d' ' -f6 /proc/$PPID/stat) = $PPID ]");
    assert!(report.starts_with("/memfd:"), "{report}");
}

#[test]
fn payloads_of_every_size_arrive_whole() {
    on_both(|client, target, sshd| {
        for length in [0, 10, 128 << 10, 2 * WINDOW + 1] {
            let content = noise(length);
            fs::write(sshd.path("source"), &content).unwrap();
            for payload in [Payload::File(sshd.path("source")), Payload::Bytes(content.as_slice().into())] {
                let outcome = client.call(target, in_folder(sshd, copy_of(&content)), vec![payload]).unwrap();
                assert!(outcome.changed && !outcome.failed, "{outcome:?}");
                assert!(fs::read(sshd.path("copy")).unwrap() == content);
                fs::remove_file(sshd.path("copy")).unwrap();
            }
        }
    });
}

#[test]
fn a_payload_that_cannot_be_read_leaves_the_old_file() {
    on_both(|client, target, sshd| {
        sshd.write("copy", "old");
        let outcome = client.call(target, in_folder(sshd, copy_of(b"newer")), vec![Payload::File(sshd.path("gone"))]);
        let outcome = outcome.unwrap();
        assert!(outcome.failed && outcome.fields["msg"].to_string().contains("cannot read"), "{outcome:?}");
        assert_eq!(sshd.read("copy"), "old");
    });
}

#[test]
fn a_download_is_streamed_and_bounded() {
    on_both(|client, target, sshd| {
        let content = noise(2 * WINDOW);
        fs::write(sshd.path("source"), &content).unwrap();
        let fetch = |limit| {
            let file = Arc::new(File::create(sshd.path("fetched")).unwrap());
            client.call(
                target,
                in_folder(sshd, module("fetch.send", json!({"src": "source"}))),
                vec![Payload::Download { file, limit }],
            )
        };
        assert!(!fetch(content.len() as u64).unwrap().failed);
        assert!(fs::read(sshd.path("fetched")).unwrap() == content);
        assert!(matches!(fetch(1000), Err(TransportError::Failed(_))));
        assert!(sshd.read("fetched").len() <= 1000);
        client.reaches(target);
    });
}

#[test]
fn a_large_first_call_waits_for_the_upload() {
    let sshd = Sshd::start("");
    let call = module("shell", json!({"cmd": "wc -c", "stdin": "x".repeat(3 << 20), "stdin_add_newline": false}));
    assert_eq!(stdout(Client::new().call(&target(&sshd), call, Vec::new())), (3 << 20).to_string());
}

#[test]
fn dropping_a_call_ends_its_process_group() {
    on_both(|client, target, sshd| {
        let call = in_folder(sshd, shell("sleep 600 & echo $! >new; mv new pid; wait"));
        client.runtime.block_on(async {
            let started = async {
                while !sshd.path("pid").exists() {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
            };
            tokio::select! {
                result = client.connections.call(target, call, Vec::new()) => panic!("{result:?}"),
                () = started => client.connections.close().await,
            }
        });
        wait_until("the command is ended", || !is_alive(&sshd.read("pid")));
    });
}

#[test]
fn reset_logs_in_afresh() {
    let sshd = Sshd::start("");
    let (client, target) = (Client::new(), target(&sshd));
    let helper = client.sh(&target, "echo $PPID");
    client.runtime.block_on(client.connections.reset(&target.endpoint));
    client.reaches(&target);
    assert_eq!(sshd.logins(), 2);
    wait_until("the first helper exits", || !is_alive(&helper));
}

#[test]
fn a_changed_login_script_gets_a_new_helper_on_the_same_login() {
    let sshd = Sshd::start("");
    let (client, target) = (Client::new(), target(&sshd));
    let helper = client.sh(&target, "echo $PPID; echo : >~/.bashrc");
    assert_ne!(client.sh(&target, "echo $PPID; echo once >>~/ran"), helper);
    assert_eq!((sshd.logins(), sshd.read("home/ran").as_str()), (1, "once\n"));
    let helper = client.sh(&target, "echo $PPID; echo : >~/same; mv ~/same ~/.bashrc");
    assert_eq!(client.sh(&target, "echo $PPID"), helper);
}

#[test]
fn raw_needs_no_helper() {
    let sshd = Sshd::start("MaxSessions 1\nPermitTTY no");
    let (client, target) = (Client::new(), target(&sshd));
    assert_eq!(client.raw(&target, "echo \"it's\"; echo too >&2; exit 3"), (3, "it's\n".into()));
    assert_eq!(sshd.shell("ls -A home"), "");
    client.reaches(&target);
    assert_eq!(client.raw(&target, "echo beside"), (0, "beside\n".into()));
    assert_eq!(client.raw(&LOCAL, "echo here; exit 4"), (4, "here\n".into()));
}
