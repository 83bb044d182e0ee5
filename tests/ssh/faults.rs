//! Connections that break, and hosts that do not answer as they should.

use std::net::TcpListener;
use std::time::Duration;

use runbook::transport::{SshLogin, TransportError};
use runbook::wire::Pace;

use crate::client::{Client, copies, is_alive, login, over, shell, target, with_options};
use crate::fresh_state::passes;
use crate::support::{Project, Sshd, wait_until};

/// Sets `$session` to the sshd process that serves the helper.
const FIND_SESSION: &str = "session=$(cut -d' ' -f4 /proc/$PPID/stat); grep -q ^sshd /proc/$session/comm || exit";

fn loss(result: Result<runbook::wire::Outcome, TransportError>) -> String {
    match result {
        Err(TransportError::Unreachable(message)) if message.contains("outcome is unknown") => message,
        other => panic!("{other:?}"),
    }
}

#[test]
fn after_a_lost_connection_the_command_finishes_once_and_the_next_task_reconnects() {
    let sshd = Sshd::start("");
    let (client, target) = (Client::new(), target(&sshd));
    let helper = client.sh(&target, "mkfifo ~/pipe; echo $PPID");
    let script = format!("echo began >>~/log; {FIND_SESSION}; kill -9 $session; cat ~/pipe >>~/log");
    loss(client.call(&target, shell(&script), Vec::new()));
    client.sh(&target, "echo finished >~/pipe");
    wait_until("the first helper exits", || !is_alive(&helper));
    assert_eq!((sshd.read("home/log").as_str(), sshd.logins()), ("began\nfinished\n", 2));
}

#[test]
fn a_batch_starts_no_further_call_once_the_connection_is_cut() {
    let sshd = Sshd::start("");
    let (client, target) = (Client::new(), target(&sshd));
    let helper = client.sh(&target, "mkfifo ~/pipe; echo $PPID");
    let cut = format!("{FIND_SESSION}; kill -9 $session; cat ~/pipe >>~/log");
    let parcels = [&*cut, "echo second >>~/log", "echo third >>~/log"].map(|script| (shell(script), Vec::new()));
    let pending = client.connections.post(&target, parcels.into(), Pace::InOrder);
    assert_eq!(pending.len(), 3);
    for pending in pending {
        loss(client.runtime.block_on(pending.outcome(&|_| {})).map(Option::unwrap));
    }
    client.sh(&target, "echo first >~/pipe");
    wait_until("the first helper exits", || !is_alive(&helper));
    assert_eq!(sshd.read("home/log"), "first\n");
}

#[test]
fn a_loop_that_ignores_a_lost_connection_runs_its_later_items() {
    let sshd = Sshd::start("");
    sshd.write("home/check", "[ $1 != b ] || kill -9 $PPID");
    let tasks = r#"
    - file: {path: ~/made, state: directory}
    - copy: {content: x, dest: "~/made/{{ item }}", validate: "sh check {{ item }} %s"}
      loop: [a, b, c, d]
      ignore_unreachable: true"#;
    passes(&sshd, "", &tasks.replace("check", &sshd.path("home/check").to_string_lossy()));
    assert_eq!(sshd.shell("cd home/made; echo ?"), "a c d");
}

#[test]
fn a_killed_helper_is_replaced() {
    let sshd = Sshd::start("");
    let (client, target) = (Client::new(), target(&sshd));
    loss(client.call(&target, shell("kill -9 $PPID"), Vec::new()));
    client.reaches(&target);
}

#[test]
fn a_frozen_host_is_noticed_by_keepalives() {
    let sshd = Sshd::start("");
    let target = with_options(&sshd, "-o ServerAliveInterval=1 -o ServerAliveCountMax=3");
    let freeze = format!("{FIND_SESSION}; echo $session >~/session; kill -STOP $session; sleep 1");
    let result = Client::new().call(&target, shell(&freeze), Vec::new());
    sshd.shell("kill -9 $(cat home/session)");
    assert!(loss(result).contains("keepalives"));
}

#[test]
fn a_port_that_is_closed_or_silent_is_unreachable() {
    let sshd = Sshd::start("");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = Some(silent.local_addr().unwrap().port());
    let target = over(SshLogin { port, timeout: Duration::from_secs(1), ..login(&sshd) });
    let client = Client::new();
    client.is_unreachable(&target, "timed out");
    drop(silent);
    client.is_unreachable(&target, "Connection refused");
}

#[test]
fn an_early_failure_does_not_count_once_it_is_mended() {
    let sshd = Sshd::start("");
    let (client, target) = (Client::new(), target(&sshd));
    sshd.write("authorized_keys", "");
    client.prepare(&target);
    wait_until("the early attempt has failed", || sshd.logged("[preauth]") > 0);
    sshd.write("authorized_keys", &sshd.read("key.pub"));
    client.reaches(&target);
}

#[test]
fn connections_that_max_startups_drops_are_made_again() {
    let sshd = Sshd::start("MaxStartups 4");
    Client::new().reaches(&target(&sshd));
    assert_eq!(Client::new().all_at_once(&copies(&login(&sshd), 12)), ["here"; 12]);
    assert!(sshd.logged("MaxStartups") > 0);
}

#[test]
fn replies_that_are_not_frames_end_only_the_session() {
    for (output, complaint) in [
        (r"printf 'runbook-signal:ready\n\377\377\377\377\0\0\0\0'", "over the limit"),
        (r"printf 'runbook-signal:ready\n\0\0\0\4\0\0\0\0junk'", "malformed reply"),
        ("yes", "before"),
    ] {
        let sshd = Sshd::start("ForceCommand sh @DIR@/reply");
        sshd.write("reply", &format!("{output}; cat >/dev/null"));
        Client::new().is_unreachable(&target(&sshd), complaint);
    }
}

#[test]
fn a_host_that_freezes_with_a_write_stuck_is_noticed_as_soon() {
    let (gate, sshd) = (Sshd::start(""), Sshd::start(""));
    // A pipe holds far less than the host has room for, so the controller's write is what stops.
    let (config, key) = (gate.path("ssh_config"), gate.path("key"));
    let proxy = format!("ssh -F {} -i {} -p {} -W %h:%p 127.0.0.1", config.display(), key.display(), gate.port);
    gate.write("proxy", &format!("echo $$ >{}; exec \"$@\"", gate.path("pid").display()));
    let proxy = format!("-o ProxyCommand='sh {} {proxy}'", gate.path("proxy").display());
    let target = with_options(&sshd, &format!("{proxy} -o ServerAliveInterval=1 -o ServerAliveCountMax=3"));
    let client = Client::new();
    client.reaches(&target);
    gate.shell("kill -STOP $(cat pid)");
    let result = client.call(&target, shell(&format!(": {}", "x".repeat(1 << 20))), Vec::new());
    gate.shell("kill -9 $(cat pid)");
    assert!(loss(result).contains("stopped taking data"));
}

#[test]
fn a_loop_stops_at_an_item_that_was_lost_and_resuming_asks_about_it() {
    let sshd = Sshd::start("");
    let task = "{name: steps, shell: 'echo {{ item }} >>~/log; [ {{ item }} != b ] || kill -9 $PPID', loop: [a, b, c]}";
    let playbook = format!("[{{hosts: all, gather_facts: false, tasks: [{task}]}}]");
    let project = Project::new(&[sshd.inventory_line("host")], &playbook);
    project.run("").exits(4);
    project.run("--resume").says("its outcome is unknown");
    assert_eq!(sshd.read("home/log"), "a\nb\n");
    project.run("--resume --skip-task steps").exits(0);
    assert_eq!(sshd.read("home/log"), "a\nb\nc\n");
}
