//! Finding the kubeconfig, logging in with it, and reaching the server through a host.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::lab::{Lab, SHARED, Server, whole_life};
use crate::support::Sshd;

const GET: &str = "kubectl_get: {kind: namespace, name: default, state: present";

/// The lab's kubeconfig with another user.
fn with_user(lab: &Lab, user: &str) -> String {
    format!("{}users: [{{name: admin, user: {user}}}]\n", lab.kubeconfig().split_once("users:").unwrap().0)
}

#[test]
fn the_parameter_wins_over_the_environment_and_that_over_the_home() {
    let lab = Lab::new("lookup");
    lab.write(".kube/config", &with_user(&lab, "{token: wrong}"));
    lab.write("good/config", &with_user(&lab, "{tokenFile: token}"));
    lab.write("good/token", "test-token\n");
    lab.write("closed", &lab.kubeconfig().replace("https://127.0.0.1:", "https://127.0.0.1:0/"));
    let tasks = format!(
        "{GET}}}
         {GET}}}, environment: {{KUBECONFIG: 'missing:good/config'}}
         {GET}, kubeconfig: ~/good/config}}, environment: {{KUBECONFIG: closed}}
         {GET}}}, environment: {{KUBECONFIG: closed}}
         {GET}, kubeconfig: missing}}
         {GET}, context: other}}"
    );
    let run = lab.play(&tasks, "-vvvv").went("fatal ok ok fatal fatal fatal").hides("test-token");
    run.says("did not accept").says("Connection refused").says("No such file").says("no context named 'other'");
}

#[test]
fn a_dry_run_gets_past_a_cluster_that_is_yet_to_be_made() {
    let lab = Lab::new("unmade");
    let tasks = "[command: kubeadm init, kubectl_wait: {kind: nodes, kubeconfig: admin.conf}]";
    lab.write("site.yaml", &format!("- {{hosts: all, gather_facts: false, tasks: {tasks}}}"));
    lab.runbook("site.yaml --check").says("known after apply").says("failed=0");
}

#[test]
fn a_server_that_the_kubeconfig_does_not_vouch_for_is_refused() {
    let lab = Lab::new("trust");
    let stranger = SHARED.folder.join("admin.crt");
    let config = lab
        .kubeconfig()
        .replace("certificate-authority-data", &format!("certificate-authority: {}, x", stranger.display()));
    lab.write(".kube/config", &config);
    lab.play(&format!("{GET}}}"), "").went("fatal").says("invalid peer certificate");
}

#[test]
fn a_plugin_runs_only_from_the_controllers_own_kubeconfig() {
    let (lab, sshd) = (Lab::new("plugin"), Sshd::start(""));
    let credential =
        r#"{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}"#;
    lab.write("plugin", &format!("touch {}; printf '{credential}' \"$TOKEN\"", lab.path("ran").display()));
    let exec = format!(
        "{{apiVersion: client.authentication.k8s.io/v1, command: sh, args: [{}]}}",
        lab.path("plugin").display()
    );
    lab.write("config", &with_user(&lab, &format!("{{exec: {exec}}}")));
    let task = format!("{GET}, kubeconfig: {}}}, environment: {{TOKEN: test-token}}", lab.path("config").display());
    lab.write("hosts.ini", &sshd.inventory_line("far"));
    lab.play(&task, "").went("fatal").says("'exec' in a remote host's kubeconfig is refused");
    assert!(!lab.path("ran").exists());
    lab.play(&format!("{task}, delegate_to: localhost"), "").went("ok");
}

#[test]
fn sshd_need_not_forward_anything() {
    let (lab, sshd) = (Lab::new("ssh"), Sshd::start("DisableForwarding yes\nMaxSessions 1"));
    sshd.shell(&format!("mv {} home", lab.path(".kube").display()));
    lab.write("hosts.ini", &sshd.inventory_line("far"));
    let large =
        (0..30).map(|n| crate::lab::config_map(&format!("m{n}"), &format!("v: {}", "x".repeat(20_000 * n + 1))));
    sshd.write("home/all.yaml", &large.collect::<Vec<_>>().join("\n---\n"));
    let task = "kubectl_apply: {src: ~/all.yaml, remote_src: true}";
    lab.play(&format!("{task}\nmeta: reset_connection\n{task}"), "").went("changed ok");
    assert_eq!(lab.get("configmap m29")["data"]["v"].as_str().unwrap().len(), 580_001);
}

#[test]
#[ignore = "needs root"]
fn the_kubeconfig_is_read_as_the_become_user() {
    let (lab, sshd) = (Lab::new("become"), Sshd::sandboxed("", ""));
    sshd.write("admin.conf", &lab.kubeconfig());
    fs::set_permissions(sshd.path("admin.conf"), fs::Permissions::from_mode(0o600)).unwrap();
    lab.write("hosts.ini", &sshd.inventory_line("far"));
    let task = format!("{GET}}}, environment: {{KUBECONFIG: /run/scratch/admin.conf}}");
    lab.play(&format!("{task}\n{task}, become: true"), "").went("fatal ok").says("Permission denied");
}

#[test]
#[ignore = "needs root"]
fn a_host_that_alone_can_reach_the_server_is_enough() {
    let server = Server::start(true);
    let (lab, sshd) = (Lab::on(&server, "far"), Sshd::start("DisableForwarding yes"));
    lab.play(&format!("{GET}}}"), "").went("fatal").says("Connection refused");
    sshd.shell(&format!("mv {} home", lab.path(".kube").display()));
    let inside = format!("{} /usr/sbin/sshd -i -f {}", server.entrance, sshd.path("sshd_config").display());
    sshd.write("ssh_config", &format!("{}ProxyCommand {inside}\n", sshd.client_config()));
    lab.write("hosts.ini", &sshd.inventory_line("far"));
    whole_life(&lab);
}
