//! Keys, certificates, the agent and passwords.

use std::process::{Child, Command, Stdio};

use runbook::transport::{Password, SshLogin, Target};

use crate::client::{Client, copies, login, over, target, with_options};
use crate::support::{PASSWORD, Sshd, wait_until};

struct Agent(Child);

impl Agent {
    /// Listens on `agent` in the server's folder, and holds these keys from there.
    fn start(sshd: &Sshd, keys: &str) -> Agent {
        let process =
            Command::new("ssh-agent").arg("-Da").arg(sshd.path("agent")).stdout(Stdio::null()).spawn().unwrap();
        let agent = Agent(process);
        wait_until("the agent listens", || sshd.path("agent").exists());
        sshd.shell(&format!("SSH_AUTH_SOCK=agent ssh-add -q {keys}"));
        agent
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn with_agent(sshd: &Sshd, key: &str, options: &str) -> Target {
    let common_args = format!("-o IdentityAgent={} {options}", sshd.path("agent").display());
    over(SshLogin { private_key_file: Some(sshd.path(key)), common_args, ..login(sshd) })
}

fn replace_key(sshd: &Sshd, terms: &str) {
    sshd.shell(&format!("rm key key.pub; ssh-keygen -q -f key {terms}; cp key.pub authorized_keys"));
}

fn with_password(sshd: &Sshd, password: &str) -> Target {
    over(SshLogin { password: Some(Password::new(password)), ..login(sshd) })
}

#[test]
fn every_kind_of_key_file_gets_in() {
    let sshd = Sshd::start("");
    for kind in ["-t ed25519", "-t ecdsa", "-t rsa -b 2048", "-t rsa -b 2048 -m PEM", "-t ecdsa -m PKCS8"] {
        for passphrase in ["", "open sesame"] {
            replace_key(&sshd, &format!("{kind} -a 1 -N '{passphrase}'"));
            let private_key_passphrase = Some(Password::new(passphrase));
            Client::new().reaches(&over(SshLogin { private_key_passphrase, ..login(&sshd) }));
        }
    }
}

#[test]
fn a_key_can_be_given_as_text() {
    let sshd = Sshd::start("");
    let private_key = Some(Password::new(sshd.read("key").trim().replace('\n', "\r\n")));
    Client::new().reaches(&over(SshLogin { private_key, private_key_file: None, ..login(&sshd) }));
}

#[test]
fn a_passphrase_is_asked_for_once_and_only_if_the_key_would_do() {
    let sshd = Sshd::start("");
    replace_key(&sshd, "-t ed25519 -a 1 -N sesame");
    Client::new().is_unreachable(&target(&sshd), "needs its passphrase");
    let client = Client::answering(&["wrong", "sesame"]);
    assert_eq!(client.all_at_once(&copies(&login(&sshd), 3)), ["here"; 3]);
    assert_eq!(client.questions().len(), 2);

    sshd.write("authorized_keys", "");
    let client = Client::answering(&["sesame"]);
    client.is_unreachable(&target(&sshd), "Permission denied");
    assert_eq!(client.questions().len(), 0);
}

#[test]
fn a_refusal_says_what_was_wrong_with_the_key() {
    let sshd = Sshd::start("");
    for (damage, complaint) in [
        ("chmod 644 key", "chmod 600"),
        ("chmod 600 key; echo junk >key", "not a private key"),
        ("rm key", "cannot read the key"),
    ] {
        sshd.shell(damage);
        Client::new().is_unreachable(&target(&sshd), complaint);
    }
}

#[test]
fn the_agent_signs_and_is_forwarded_only_on_request() {
    let sshd = Sshd::start("");
    sshd.shell("ssh-keygen -q -t ed25519 -N '' -f unrelated");
    let _agent = Agent::start(&sshd, "key");
    sshd.shell("rm key");
    assert_eq!(Client::new().sh(&with_agent(&sshd, "unrelated", ""), "echo \"$SSH_AUTH_SOCK\""), "");
    Client::new().is_unreachable(&with_agent(&sshd, "unrelated", "-o IdentitiesOnly=yes"), "Permission denied");
    let forwarded = Client::new().sh(&with_agent(&sshd, "key.pub", "-o IdentitiesOnly=yes -A"), "ssh-add -L");
    assert!(forwarded.starts_with(sshd.read("key.pub").trim()), "{forwarded}");
}

#[test]
fn a_user_certificate_gets_in_from_a_file_or_the_agent() {
    let sshd = Sshd::start("TrustedUserCAKeys @DIR@/ca.pub\nAuthorizedKeysFile none");
    sshd.shell("ssh-keygen -q -t ed25519 -N '' -f ca");
    Client::new().is_unreachable(&target(&sshd), "Permission denied");
    for kind in ["-t rsa -b 2048", "-t ed25519"] {
        replace_key(&sshd, &format!("{kind} -N ''"));
        sshd.shell(&format!("ssh-keygen -q -s ca -I user -n {} key.pub", sshd.user));
        Client::new().reaches(&target(&sshd));
    }
    let _agent = Agent::start(&sshd, "key");
    sshd.shell("mv key-cert.pub elsewhere");
    Client::new().reaches(&with_options(&sshd, &format!("-o CertificateFile={}", sshd.path("elsewhere").display())));
    Client::new().reaches(&with_agent(&sshd, "absent", ""));
}

#[test]
#[ignore = "needs root"]
fn a_password_answers_either_method() {
    for methods in ["password", "keyboard-interactive", "publickey,password", "keyboard-interactive,publickey"] {
        let sshd = Sshd::sandboxed(&format!("KbdInteractiveAuthentication yes\nAuthenticationMethods {methods}"), "");
        Client::new().is_unreachable(&target(&sshd), "Permission denied");
        Client::new().reaches(&with_password(&sshd, PASSWORD));
    }
}

#[test]
#[ignore = "needs root"]
fn a_wrong_password_is_tried_once_between_prepare_and_the_task() {
    let sshd = Sshd::sandboxed("PubkeyAuthentication no\nKbdInteractiveAuthentication yes", "");
    let (client, target) = (Client::new(), with_password(&sshd, "wrong"));
    client.prepare(&target);
    wait_until("the early attempt has failed", || sshd.logged("Failed password") > 0);
    client.prepare(&target);
    client.is_unreachable(&target, "incorrect password");
    assert_eq!((sshd.logged("Failed password"), sshd.logged("keyboard-interactive")), (1, 0));
}

#[test]
#[ignore = "needs root"]
fn the_systems_ssh_is_given_the_password() {
    let sshd = Sshd::sandboxed("PubkeyAuthentication no", "");
    let login =
        SshLogin { common_args: "-o RekeyLimit=1G".into(), password: Some(Password::new(PASSWORD)), ..login(&sshd) };
    Client::new().reaches(&over(login.clone()));
    assert_eq!(Client::new().raw(&over(login), "echo raw; exit 2"), (2, "raw\r\n".into()));
}
