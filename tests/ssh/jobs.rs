//! `async` and `async_status`.

use runbook::transport::Target;
use runbook::wire::{Call, Outcome};
use serde_json::json;

use crate::client::{Client, LOCAL, is_alive, module, shell, target};
use crate::support::{Sshd, wait_until};

fn status(client: &Client, target: &Target, job: &Outcome, mode: &str, like: &Call) -> Outcome {
    let call = module("async_status", json!({"jid": job.fields["ansible_job_id"], "mode": mode}));
    client.call(target, Call { environment: like.environment.clone(), ..call }, Vec::new()).unwrap()
}

fn result(client: &Client, target: &Target, job: &Outcome, like: &Call) -> Outcome {
    wait_until("the job ends", || status(client, target, job, "status", like).fields["finished"] == true);
    status(client, target, job, "status", like)
}

#[test]
fn a_job_outlives_its_connection() {
    let sshd = Sshd::start("");
    let target = target(&sshd);
    sshd.shell("mkfifo home/pipe");
    let call = Call { background: Some(600), ..shell("cat ~/pipe; exit 3") };
    let first = Client::new();
    let helper = first.sh(&target, "echo $PPID");
    let job = first.call(&target, call.clone(), Vec::new()).unwrap();
    assert!(job.changed && job.fields["started"] == true && job.fields["finished"] == false);
    drop(first);
    wait_until("the helper exits", || !is_alive(&helper));

    let client = Client::new();
    let running = status(&client, &target, &job, "status", &call);
    assert!(!running.changed && running.fields["finished"] == false && running.fields["stdout"] == "");
    sshd.write("home/pipe", "late");
    let done = result(&client, &target, &job, &call);
    assert!(done.changed && done.failed && done.fields["rc"] == 3 && done.fields["stdout"] == "late");
    assert_eq!(sshd.shell("cd home/.ansible_async; stat -c %a . *"), "700\n600");

    assert_eq!(status(&client, &target, &job, "cleanup", &call).fields["erased"], job.fields["results_file"]);
    let gone = status(&client, &target, &job, "status", &call);
    assert!(gone.failed && gone.fields["msg"] == "could not find job");
}

#[test]
fn a_job_is_killed_at_its_limit() {
    let folder = tempfile::tempdir().unwrap();
    let environment = vec![("ANSIBLE_ASYNC_DIR".into(), folder.path().display().to_string())];
    let call = Call { background: Some(2), environment, ..shell("sleep 600 & echo $! >$ANSIBLE_ASYNC_DIR/pid; wait") };
    let client = Client::new();
    let job = client.call(&LOCAL, call.clone(), Vec::new()).unwrap();
    let done = result(&client, &LOCAL, &job, &call);
    assert!(done.failed && done.fields["msg"] == "Timeout exceeded");
    let pid = std::fs::read_to_string(folder.path().join("pid")).unwrap();
    wait_until("the command is ended", || !is_alive(&pid));
}
