//! Many hosts at once: behind one jump host, and under an open-file limit.

use crate::support::{Project, Sshd};

const PING: &str = "[{hosts: all, gather_facts: false, tasks: [ping: , copy: {src: ./large, dest: ~/large}]}]";
const ADDRESSES: usize = 10;

/// Servers with default limits, each with ten loopback addresses that stand for ten hosts.
fn fleet(servers: usize, common_options: &str) -> (Vec<Sshd>, Project) {
    let addresses: String = (1..=ADDRESSES).map(|number| format!("ListenAddress 127.0.1.{number}\n")).collect();
    let servers: Vec<Sshd> = (0..servers).map(|_| Sshd::start(&addresses)).collect();
    let (mut inventory, mut config) = (Vec::new(), common_options.to_string());
    for (server, sshd) in servers.iter().enumerate() {
        inventory.extend((1..=ADDRESSES).map(|number| format!("host{server}-{number} ansible_host=127.0.1.{number}")));
        sshd.write("known_hosts", &format!("[127.0.1.*]:{} {}", sshd.port, sshd.read("host_key.pub")));
        let (port, folder) = (sshd.port, sshd.path("").display().to_string());
        let options = format!("-o UserKnownHostsFile={folder}known_hosts -i {folder}key -p {port}");
        inventory
            .iter_mut()
            .rev()
            .take(ADDRESSES)
            .for_each(|line| *line += &format!(" ansible_ssh_extra_args='{options}'"));
    }
    config += "Host *\nIdentityAgent none\n";
    inventory.push("[all:vars]\nansible_ssh_args=-F ssh_config".into());
    let project = Project::new(&inventory, PING);
    project.write("ssh_config", config);
    project.write("large", vec![b'x'; 100_000]);
    // One upload of the helper serves each server's ten.
    project.run("--limit '*-1'").exits(0);
    (servers, project)
}

#[test]
fn fifty_hosts_behind_one_jump_host_all_answer() {
    let gate = Sshd::start("");
    let (port, key) = (gate.port, gate.path("key"));
    let jump = format!(
        "Host 127.0.1.*\nProxyJump gate\nHost gate\nHostName 127.0.0.1\nPort {port}\nIdentityFile {}\n{}",
        key.display(),
        gate.client_config()
    );
    let (servers, project) = fleet(5, &jump);
    let count = || [gate.logins(), servers.iter().map(Sshd::logins).sum()];
    assert_eq!(count(), [1, 5]);
    assert_eq!(project.run("--forks 50").exits(0).count("unreachable=0    failed=0"), 50);
    assert_eq!((count(), gate.logged("MaxStartups")), ([2, 55], 0));
}

#[test]
fn a_low_soft_limit_on_open_files_is_raised_and_a_low_hard_one_is_named() {
    let (_servers, project) = fleet(3, "");
    assert_eq!(project.run_after("ulimit -Sn 32", "--forks 30").exits(0).count("unreachable=0    failed=0"), 30);

    // Thirty-two are kept for the rest of the run.
    let run = project.run_after("ulimit -n 44", "").exits(4);
    let counts = ["unreachable=0    failed=0", "unreachable=1"].map(|text| run.count(text));
    assert_eq!(counts, [12, 18], "{}", run.tail());
    assert_eq!(run.says("limit of 44 open files leaves no room").count("os error"), 0);
}
