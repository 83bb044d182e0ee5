//! sudo, su and doas.

use runbook::transport::BecomeMethod::{Doas, Su, Sudo};
use runbook::transport::{Target, TransportError};
use serde_json::json;

use crate::client::{Client, as_user, becoming, module, shell, stdout, target};
use crate::support::{PASSWORD, Sshd, shell_in, wait_until};

/// Has PAM note every check of a password.
const COUNT_ATTEMPTS: &str =
    "sed -i '1i auth optional pam_exec.so log=/run/scratch/attempts /bin/true' /etc/pam.d/sudo";

fn attempts(sshd: &Sshd) -> usize {
    std::fs::read_to_string(sshd.path("attempts")).unwrap_or_default().lines().count()
}

fn with_sudoers(line: &str) -> Sshd {
    Sshd::sandboxed("", &format!("echo '{line}' >>/etc/sudoers"))
}

fn with_flags(mut target: Target, flags: &str) -> Target {
    target.escalation.as_mut().unwrap().flags = Some(flags.into());
    target
}

/// Checks modules and `raw`, and that the command's input is its own.
#[track_caller]
fn becomes(client: &Client, target: &Target) {
    let user = &target.escalation.as_ref().unwrap().user;
    let call = module("shell", json!({"cmd": "id -un; cat", "stdin": "own input"}));
    assert_eq!(stdout(client.call(target, call, Vec::new())), format!("{user}\nown input"));
    let (code, output) = client.raw(target, "id -un; exit 5");
    assert_eq!((code, output.trim()), (5, user.as_str()));
}

#[test]
#[ignore = "needs root"]
fn commands_see_what_they_see_under_ansible() {
    let sshd = Sshd::sandboxed("", "chmod 755 /home/alice; chmod 700 /home/bob");
    let (client, report) = (Client::new(), "echo $(id -un) $HOME $SUDO_USER $(pwd) $OLDPWD $(umask)");
    for (from, to, expected) in [
        ("alice", "root", "root /root alice /home/alice 0022"),
        ("alice", "carol", "carol /home/carol alice /home/alice 0022"),
        ("alice", "nobody", "nobody /nonexistent alice /home/alice 0022"),
        ("bob", "carol", "carol /home/carol bob /home/carol 0022"),
    ] {
        let report = client.sh(&becoming(&as_user(&sshd, from), Sudo, to, Some(PASSWORD)), report);
        assert_eq!(report.replace("0002", "0022"), expected);
    }
    assert_eq!(sshd.logins(), 2);
    let root = becoming(&target(&sshd), Sudo, "root", None);
    assert_eq!(client.sh(&root, "find /home /tmp /var/tmp /dev/shm -path '*runbook*' -perm /077"), "");
}

#[test]
#[ignore = "needs root"]
fn sudo_works_under_every_policy() {
    for defaults in [
        "lecture=always",
        "requiretty",
        "use_pty",
        "requiretty, use_pty, pwfeedback",
        "log_input, log_output, iolog_dir=/run/io",
        "passprompt=\"Kennwort: \"",
    ] {
        let sshd = with_sudoers(&format!("Defaults {defaults}"));
        let client = Client::new();
        for (from, password) in [("alice", None), ("alice", Some(PASSWORD)), ("bob", Some(PASSWORD))] {
            for to in ["root", "nobody"] {
                becomes(&client, &becoming(&as_user(&sshd, from), Sudo, to, password));
            }
        }
    }
}

#[test]
#[ignore = "needs root"]
fn flags_are_honoured() {
    let sshd = Sshd::sandboxed("", "echo 'echo Hello; export PROFILE=read' >/home/carol/.profile");
    let carol = |flags| with_flags(becoming(&as_user(&sshd, "bob"), Sudo, "carol", Some(PASSWORD)), flags);
    assert_eq!(Client::new().sh(&carol("-Sni"), "echo $PROFILE $(pwd)"), "read /home/carol");
    // Without -S, sudo asks on a terminal.
    becomes(&Client::new(), &carol("-H"));
}

#[test]
#[ignore = "needs root"]
fn su_and_doas_work() {
    let sshd = Sshd::sandboxed("", "printf 'permit nopass alice\\npermit bob\\n' >/etc/doas.conf");
    let (client, bob) = (Client::new(), as_user(&sshd, "bob"));
    becomes(&client, &becoming(&target(&sshd), Doas, "root", None));
    for (method, name) in [(Su, "su"), (Doas, "doas")] {
        becomes(&client, &becoming(&bob, method, "root", Some(PASSWORD)));
        becomes(&client, &becoming(&bob, method, "carol", Some(PASSWORD)));
        client.fails(&becoming(&bob, method, "root", None), &format!("Missing {name} password"));
        client.fails(&becoming(&bob, method, "root", Some("wrong")), &format!("Incorrect {name} password"));
    }
    let mut through_sudo = becoming(&target(&sshd), Su, "carol", None);
    through_sudo.escalation.as_mut().unwrap().executable = Some("sudo su -".into());
    assert_eq!(client.sh(&through_sudo, "pwd"), "/home/carol");
}

#[test]
#[ignore = "needs root"]
fn the_password_is_in_no_argument_environment_or_input() {
    let sshd = Sshd::sandboxed("", "");
    let client = Client::new();
    for user in ["alice", "bob"] {
        let root = becoming(&as_user(&sshd, user), Sudo, "root", Some(PASSWORD));
        let seen = client.sh(
            &root,
            "cat - /proc/[0-9]*/environ; for p in /proc/[0-9]*; do [ $p = /proc/1 ] || cat $p/cmdline; done; true",
        );
        assert!(seen.contains("sudo") && !seen.contains(PASSWORD));
    }
}

#[test]
#[ignore = "needs root"]
fn a_refusal_fails_the_task_and_is_then_forgotten() {
    let sshd = Sshd::sandboxed("", "");
    let client = Client::new();
    let (root, bob) = (becoming(&target(&sshd), Sudo, "root", None), as_user(&sshd, "bob"));
    let (as_dave, with_no_password) =
        (becoming(&target(&sshd), Sudo, "dave", None), becoming(&bob, Sudo, "root", None));
    client.sh(&root, "userdel dave; true");
    client.reaches(&becoming(&bob, Sudo, "root", Some(PASSWORD)));
    client.prepare(&with_no_password);
    client.fails(&as_dave, "unknown user");
    client.fails(&with_no_password, "Missing sudo password");
    client.fails(&becoming(&as_user(&sshd, "carol"), Sudo, "root", Some(PASSWORD)), "sudoers");
    client.sh(&root, "useradd --no-log-init dave; echo 'bob ALL=(ALL) NOPASSWD:ALL' >>/etc/sudoers");
    client.reaches(&as_dave);
    client.reaches(&with_no_password);

    let mut absent = root.clone();
    absent.escalation.as_mut().unwrap().executable = Some("no-such-sudo".into());
    client.fails(&absent, "cannot run no-such-sudo");
}

#[test]
#[ignore = "needs root"]
fn a_wrong_password_is_tried_once_between_prepare_and_the_task() {
    let sshd = Sshd::sandboxed("", &format!("{COUNT_ATTEMPTS}; echo 'Defaults passwd_tries=1' >>/etc/sudoers"));
    let (client, root) = (Client::new(), becoming(&as_user(&sshd, "bob"), Sudo, "root", Some("wrong")));
    client.prepare(&root);
    wait_until("the early attempt has begun", || attempts(&sshd) > 0);
    client.fails(&root, "Incorrect sudo password");
    assert_eq!(attempts(&sshd), 1);
}

#[test]
#[ignore = "needs root"]
fn the_next_task_sees_new_groups_and_variables() {
    let sshd = with_sudoers("Defaults env_file=/etc/environment");
    let client = Client::new();
    let (root, carol) = (becoming(&target(&sshd), Sudo, "root", None), becoming(&target(&sshd), Sudo, "carol", None));
    let helper = client.sh(&root, "echo $PPID");
    assert_eq!(client.sh(&carol, "id -Gn"), "carol");
    assert_eq!(client.sh(&root, "usermod -aG daemon carol"), "");
    assert_eq!(client.sh(&carol, "id -Gn"), "carol daemon");
    assert_eq!(client.sh(&root, "echo $PPID; echo REGION=north >/etc/environment"), helper);
    assert_eq!(client.sh(&root, "echo $REGION"), "north");
}

#[test]
#[ignore = "needs root"]
fn a_user_who_has_run_a_task_can_be_removed() {
    let sshd = Sshd::sandboxed("", "");
    let client = Client::new();
    client.reaches(&becoming(&target(&sshd), Sudo, "carol", None));
    client.sh(&becoming(&target(&sshd), Sudo, "root", None), "userdel carol");
}

#[test]
#[ignore = "needs root"]
fn a_command_under_sudo_outlives_its_connection() {
    for defaults in ["!use_pty", "requiretty, use_pty"] {
        let sshd = with_sudoers(&format!("Defaults {defaults}"));
        let (client, root) = (Client::new(), becoming(&target(&sshd), Sudo, "root", None));
        let session = client.sh(&target(&sshd), "mkfifo /tmp/pipe; cut -d' ' -f4 /proc/$PPID/stat");
        let helper = client.sh(&root, "echo $PPID");
        let result = client.call(&root, shell(&format!("kill -9 {session}; echo finished >/tmp/pipe")), Vec::new());
        assert!(matches!(result, Err(TransportError::Unreachable(_))), "{result:?}");
        assert_eq!(client.sh(&target(&sshd), "cat /tmp/pipe"), "finished");
        wait_until("the helper exits", || client.sh(&root, &format!("ls -d /proc/{helper} || true")).is_empty());
    }
}

#[test]
#[ignore = "needs root"]
fn raw_answers_sudo_where_sshd_gives_no_terminal() {
    let sshd = Sshd::sandboxed("PermitTTY no", "");
    becomes(&Client::new(), &becoming(&as_user(&sshd, "bob"), Sudo, "root", Some(PASSWORD)));
}

#[test]
#[ignore = "needs root"]
fn dropping_a_call_ends_a_command_under_sudo() {
    let sshd = Sshd::sandboxed("", "mkfifo -m 666 /tmp/pipe");
    let (client, root) = (Client::new(), becoming(&target(&sshd), Sudo, "root", None));
    let login = target(&sshd);
    let pid = client.runtime.block_on(async {
        tokio::select! {
            result = client.connections.call(&root, shell("echo $$ >/tmp/pipe; sleep 600"), Vec::new()) => panic!("{result:?}"),
            pid = client.connections.call(&login, shell("cat /tmp/pipe"), Vec::new()) => stdout(pid),
        }
    });
    wait_until("the command is ended", || client.sh(&login, &format!("ls -d /proc/{pid} || true")).is_empty());
}

#[test]
#[ignore = "needs root"]
fn sudo_rs_works() {
    let program = std::env::var("RUNBOOK_SUDO_RS")
        .unwrap_or_else(|_| shell_in(env!("CARGO_MANIFEST_DIR").as_ref(), "scripts/install-sudo-rs"));
    for defaults in ["use_pty", "!use_pty"] {
        let sshd = Sshd::sandboxed("", &format!("sed -i '1c Defaults {defaults}' /etc/sudoers"));
        std::fs::copy(&program, sshd.inside("/run/sudo-rs")).unwrap();
        let install = "chmod 4755 /run/sudo-rs; mount --bind /run/sudo-rs /usr/bin/sudo; sudo --version 2>&1";
        assert!(sshd.as_root(install).starts_with("sudo-rs"));
        let (client, bob) = (Client::new(), as_user(&sshd, "bob"));
        client.fails(&becoming(&bob, Sudo, "root", None), "Missing sudo password");
        client.fails(&becoming(&bob, Sudo, "root", Some("wrong")), "Incorrect sudo password");
        becomes(&client, &becoming(&target(&sshd), Sudo, "root", None));
        for to in ["root", "carol"] {
            becomes(&client, &becoming(&bob, Sudo, to, Some(PASSWORD)));
        }
    }
}

#[test]
#[ignore = "needs root"]
fn a_prompt_in_another_language_is_answered() {
    let sshd = Sshd::sandboxed("", "");
    let translated_su =
        format!(r#"printf 'Mot de passe : ' >&2; read word; [ "$word" = '{PASSWORD}' ] && exec sudo su "$@""#);
    sshd.write("su", &translated_su);
    let mut root = becoming(&target(&sshd), Su, "root", Some(PASSWORD));
    root.escalation.as_mut().unwrap().executable = Some("sh /run/scratch/su".into());
    becomes(&Client::new(), &root);
}
