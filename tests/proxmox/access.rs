//! Credentials, privileges and certificates.

use crate::lab::Run;
use crate::simulator::{PASSWORD, Simulator, TOKEN_SECRET};

fn list(lab: &Simulator, parameters: &str, without: &[&str]) -> Run {
    let mut command = lab.play("a,b", &[&format!("proxmox_vm_list: {{{parameters}}}")], "");
    for name in without {
        command.env_remove(format!("PROXMOX_{name}"));
    }
    lab.run(&mut command)
}

#[test]
fn a_password_logs_in_once_and_can_write() {
    let lab = Simulator::start();
    let task = "proxmox_vm: {name: '{{ inventory_hostname }}', node: fenix}";
    let mut command = lab.play("a,b", &[task], "");
    lab.run(command.env_remove("PROXMOX_TOKEN_SECRET").env("PROXMOX_PASSWORD", PASSWORD)).changes();
    assert_eq!(lab.cluster().requests.iter().filter(|request| request.segments[0] == "access").count(), 1);
}

#[test]
fn credentials_come_from_module_defaults_or_the_environment_keyword() {
    let lab = Simulator::start();
    for keyword in [
        "module_defaults: {group/proxmox: {api_token_id: 'runbook@pve!simulated', api_token_secret: '{{ secret }}'}}",
        "environment: {PROXMOX_TOKEN_SECRET: '{{ secret }}'}",
    ] {
        let task = format!("proxmox_vm_list: {{tags: [Debian]}}, {keyword}");
        let mut command = lab.play("here", &[&task], &format!("-e secret={TOKEN_SECRET}"));
        lab.run(command.env("PROXMOX_TOKEN_SECRET", "stale")).idles().says(r#""vmid": 9000"#);
    }
}

#[test]
fn bad_credentials_and_missing_privileges_are_named_at_once() {
    let lab = Simulator::start();
    let token = list(&lab, &format!("api_token_secret: x{TOKEN_SECRET}"), &[]);
    assert_eq!(token.fails("the API token runbook@pve!simulated is wrong, expired or revoked").requests, 2);
    assert_eq!(list(&lab, &format!("api_password: 'x{PASSWORD}'"), &[]).fails("or the password is wrong").requests, 1);
    list(&lab, "", &["TOKEN_SECRET"]).fails("no credentials for Proxmox");
    list(&lab, "", &["HOST", "URL"]).fails("set api_host or PROXMOX_HOST");
    lab.cluster().denied.push("VM.Clone");
    assert_eq!(
        lab.web("cores: 2").fails("(/vms/9000, VM.Clone); runbook@pve!simulated lacks that privilege").writes,
        1
    );
    lab.cluster().denied.push("VM.Audit");
    lab.vm_task("vmid: 9000, state: absent").refuses("hidden without VM.Audit");
}

#[test]
fn certificates_are_verified_unless_the_task_says_otherwise() {
    let lab = Simulator::start();
    let (wrong, own) = (format!("fingerprint: '{}'", "AB".repeat(32)), format!("fingerprint: '{}'", lab.fingerprint));
    assert_eq!(list(&lab, "", &["CA_PATH"]).fails("pve-root-ca.pem").requests, 0);
    assert_eq!(list(&lab, &format!("{wrong}, validate_certs: false"), &[]).fails("not the pinned one").requests, 0);
    let other = Simulator::start();
    list(&lab, &format!("ca_path: {}", other.sshd.path("ca.pem").display()), &[]).fails("invalid peer certificate");
    list(&lab, &format!("ca_path: {}", lab.sshd.path("key.pub").display()), &[]).fails("holds no PEM certificate");
    list(&lab, &own, &["CA_PATH"]).idles();
    list(&lab, &format!("validate_certs: false, api_host: 'https://127.0.0.1:{}/api2/json'", lab.port), &["CA_PATH"])
        .idles();
}

#[test]
fn a_node_is_reached_through_socks5_or_not_at_all() {
    let lab = Simulator::start();
    let ping = |variables: &str| {
        let mut command = lab.command("adhoc -i inventory/homelab.yaml fenix -m ping");
        lab.run(command.args(["-e", variables]))
    };
    ping("ansible_host=127.0.0.1").succeeds().says("pong");
    // The proxy knows no such name, and nobody else is asked about it.
    ping("ansible_host=elsewhere.invalid").says("SOCKS5 proxy 127.0.0.1:").says("Host unreachable");
    ping("ansible_ssh_extra_args='-o ProxyCommand=true'").says("cannot be combined");
    ping(&format!("ansible_ssh_socks5=me:{TOKEN_SECRET}@127.0.0.1:x")).says("must be [USER:PASSWORD@]HOST[:PORT]");
}
