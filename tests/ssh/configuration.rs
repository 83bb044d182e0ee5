//! OpenSSH's options and files, proxies, and the system's `ssh`.

use runbook::transport::{SshLogin, Target};

use crate::client::{Client, copies, login, over, with_options};
use crate::support::{Project, Sshd};

/// A login that says nothing but the name.
fn named(sshd: &Sshd, host: &str) -> SshLogin {
    SshLogin { host: host.into(), port: None, user: None, private_key_file: None, ..login(sshd) }
}

fn block(heading: &str, sshd: &Sshd) -> String {
    let (port, key) = (sshd.port, sshd.path("key"));
    format!(
        "{heading}\n  HostName 127.0.0.1\n  Port={port}\n  IdentityFile \"{}\"\n{}",
        key.display(),
        sshd.client_config()
    )
}

/// Whether the host sees russh as its client. `sshd` must log at `DEBUG`.
fn stays_in_process(sshd: &Sshd, target: &Target) -> bool {
    let before = sshd.logged("software version russh");
    Client::new().reaches(target);
    sshd.logged("software version russh") > before
}

#[test]
fn files_are_followed_through_host_include_and_match() {
    let sshd = Sshd::start("LogLevel DEBUG\nAcceptEnv GREETING");
    sshd.write("web.conf", &block("Host db web* !web0 # the fleet", &sshd));
    let include = format!("Host other\n  Port 1\nHost *\r\n  Include {}\r\n  Port 2\n", sshd.path("*.conf").display());
    for config in [include, block("Match originalhost web1 exec true", &sshd)] {
        sshd.write("ssh_config", &format!("SetEnv GREETING=\"hello there\"\n{config}"));
        let target = over(named(&sshd, "web1"));
        assert!(stays_in_process(&sshd, &target));
        assert_eq!(Client::new().sh(&target, "echo $GREETING"), "hello there");
    }
}

#[test]
fn what_only_openssh_can_do_goes_through_it() {
    let sshd = Sshd::start("LogLevel DEBUG");
    assert!(stays_in_process(&sshd, &with_options(&sshd, "-4 -q -o ForwardX11=no -o LogLevel=ERROR")));
    let target = with_options(&sshd, "-o RekeyLimit=1M -tt");
    assert!(!stays_in_process(&sshd, &target));
    sshd.write("known_hosts", "");
    let strict = with_options(&sshd, "-o RekeyLimit=1M -o StrictHostKeyChecking=yes");
    Client::new().is_unreachable(&strict, "Host key verification failed");
}

#[test]
fn a_host_with_no_algorithm_in_common_goes_through_openssh() {
    let sshd = Sshd::start("Ciphers aes128-ctr\nMACs umac-128-etm@openssh.com");
    Client::new().reaches(&with_options(&sshd, ""));
}

#[test]
fn algorithms_can_be_chosen() {
    let sshd = Sshd::start("LogLevel DEBUG");
    assert!(stays_in_process(&sshd, &with_options(&sshd, "-c aes128-ctr -o KexAlgorithms=^ecdh-sha2-nistp256")));
    assert!(sshd.logged("cipher: aes128-ctr") > 0 && sshd.logged("algorithm: ecdh-sha2-nistp256") > 0);
}

#[test]
fn a_bad_option_is_named() {
    let sshd = Sshd::start("");
    for (options, complaint) in [
        ("-o StrictHostKeyCheking=no", "stricthostkeycheking"),
        ("-o StrictHostKeyChecking=maybe", "expected yes, ask"),
        ("-o", "value is missing"),
        ("StrictHostKeyChecking=no", "expected an option"),
        ("-o 'User=x", "No closing quotation"),
        ("-F /no/such/file", "/no/such/file"),
    ] {
        Client::new().is_unreachable(&with_options(&sshd, options), complaint);
    }
    assert_eq!(sshd.logins(), 0);
}

#[test]
fn hosts_behind_a_chain_share_one_connection_to_each_jump_host() {
    let (outer, inner, host) = (Sshd::start(""), Sshd::start(""), Sshd::start(""));
    let blocks = [block("Host outer", &outer), block("Host inner", &inner), block("Host web", &host)];
    host.write("ssh_config", &blocks.concat());
    let login =
        SshLogin { common_args: format!("-J outer,{}@inner:{}", inner.user, inner.port), ..named(&host, "web") };
    assert_eq!(Client::new().all_at_once(&copies(&login, 20)), ["here"; 20]);
    assert_eq!([outer.logins(), inner.logins(), host.logins()], [1, 1, 20]);

    inner.write("known_hosts", "");
    Client::new().is_unreachable(&over(login), "jump host: Host key verification failed");
}

#[test]
fn a_jump_host_that_is_its_own_is_refused() {
    let sshd = Sshd::start("");
    sshd.write("ssh_config", &block("Host *\n  ProxyJump gate", &sshd));
    Client::new().is_unreachable(&over(named(&sshd, "web")), "circle");
}

#[test]
fn a_proxy_command_carries_the_connection() {
    let (gate, host) = (Sshd::start(""), Sshd::start(""));
    gate.write("ssh_config", &block("Host gate", &gate));
    let options = format!("-o ProxyCommand='ssh -F {} -W %h:%p -q gate'", gate.path("ssh_config").display());
    let (client, target) = (Client::new(), with_options(&host, &options));
    client.prepare(&target);
    client.reaches(&target);
    assert_eq!([gate.logins(), host.logins()], [1, 1]);
    client.is_unreachable(&with_options(&host, "-o ProxyCommand='echo no route >&2'"), "no route");
    client.is_unreachable(&over(SshLogin { host: "a b".into(), ..login(&host) }), "not a host name");
}

#[test]
fn hosts_and_jump_hosts_can_have_ipv6_addresses() {
    let sshd = Sshd::start("ListenAddress ::1");
    sshd.write("known_hosts", &format!("[::1]:{} {}", sshd.port, sshd.read("host_key.pub")));
    sshd.write("ssh_config", &format!("IdentityFile {}\n{}", sshd.path("key").display(), sshd.client_config()));
    let with = |options: &str| over(SshLogin { host: "::1".into(), common_args: options.into(), ..login(&sshd) });
    for options in ["", "-6", &format!("-J [::1]:{}", sshd.port), "-o RekeyLimit=1G"] {
        Client::new().reaches(&with(options));
    }
    assert_eq!(sshd.logged("Accepted publickey for"), sshd.logged("Connection from ::1"));
    Client::new().is_unreachable(&with("-4"), "AddressFamily");
}

#[test]
fn the_three_argument_variables_count_in_order_and_the_systems_ssh_is_announced() {
    let sshd = Sshd::start("AcceptEnv FROM");
    let playbook = "[{hosts: all, gather_facts: false, tasks: [shell: test $FROM = $(cat ~/expected)]}]";
    let config = sshd.path("ssh_config").display().to_string();
    let run = |expected: &str, [first, common, extra]: [&str; 3]| {
        sshd.write("home/expected", expected);
        let variables = format!(
            "ansible_ssh_args='{first}' ansible_ssh_common_args='{common}' ansible_ssh_extra_args='{extra} -F {config}'"
        );
        Project::new(&[format!("{} {variables}", sshd.inventory_line("host"))], playbook).run("-v").exits(0)
    };
    let [first, common, extra] = ["-o SetEnv=FROM=first", "-o SetEnv=FROM=common", "-o SetEnv=FROM=extra"];
    assert_eq!(run("first", [first, common, extra]).count("system's ssh"), 0);
    run("common", ["-C", common, extra]);
    run("extra", ["-C", "-o PKCS11Provider=/no/such/token.so", extra]).says("using the system's ssh for 127.0.0.1");
}

#[test]
#[ignore = "needs root"]
fn the_users_own_configuration_key_and_known_hosts_are_found() {
    let sshd = Sshd::start("");
    let project = Project::new(&["web".into()], "[{hosts: all, gather_facts: false, tasks: [ping: ]}]");
    project.write("root/.ssh/config", "Include fleet/*\n");
    project.write("root/.ssh/fleet/web", format!("Host web\nHostName 127.0.0.1\nPort {}\n", sshd.port));
    let (key, known_hosts) = (sshd.path("key"), sshd.path("known_hosts"));
    project.shell(&format!("cp {} root/.ssh/id_ed25519; cp {} root/.ssh", key.display(), known_hosts.display()));
    // As for ssh, the home is the account's. The binary is opened first, in case it lies there.
    let in_own_home = r#"exec 9<"$0"; exec unshare --mount sh -ec 'mount --bind root ~root
        exec /proc/self/fd/9 -i hosts.ini site.yml'"#;
    project.run_after(in_own_home, "").exits(0);
    assert_eq!(sshd.logins(), 1);
}
