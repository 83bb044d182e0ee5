//! Which host keys are trusted.

use runbook::transport::{Password, SshLogin};

use crate::client::{Client, copies, login, over, target, with_options};
use crate::support::{PASSWORD, Sshd, new_folder, shell_in, wait_until};

fn unchecked(sshd: &Sshd) -> SshLogin {
    SshLogin { host_key_checking: false, ..login(sshd) }
}

/// Records another key for the host than its own.
fn change_key(sshd: &Sshd) {
    sshd.write("known_hosts", &format!("# rebuilt\n{} {}", sshd.recorded_name(), sshd.read("key.pub")));
}

#[test]
fn an_unknown_key_is_refused_unless_the_user_says_yes() {
    let sshd = Sshd::start("");
    sshd.write("known_hosts", "");
    for answers in [&[][..], &["no"], &[""]] {
        Client::answering(answers).is_unreachable(&target(&sshd), "is not known");
    }
    Client::answering(&["yes"]).is_unreachable(&with_options(&sshd, "-o StrictHostKeyChecking=yes"), "is not known");
    Client::answering(&["yes"]).is_unreachable(&with_options(&sshd, "-o BatchMode=yes"), "is not known");
    assert_eq!((sshd.logged("publickey"), sshd.read("known_hosts").as_str()), (0, ""));
}

#[test]
fn the_user_is_asked_once_and_only_for_a_task() {
    let sshd = Sshd::start("");
    sshd.write("known_hosts", "# no final newline");
    let client = Client::answering(&["yes"]);
    let hosts = copies(&login(&sshd), 3);
    client.prepare(&hosts[0].0);
    wait_until("the early attempt has given up", || sshd.logged("[preauth]") > 0);
    assert_eq!(client.questions(), [""; 0]);
    assert_eq!(client.all_at_once(&hosts), ["here"; 3]);
    let fingerprint = sshd.shell("ssh-keygen -lf host_key.pub | cut -d' ' -f2");
    assert!(matches!(&client.questions()[..], [question] if question.contains(&fingerprint)));
    Client::new().reaches(&target(&sshd));
}

#[test]
fn accept_new_records_a_key_as_openssh_reads_it_and_refuses_a_changed_one() {
    let sshd = Sshd::start("");
    sshd.shell("rm known_hosts");
    let accepting = with_options(&sshd, "-o StrictHostKeyChecking=accept-new -o HashKnownHosts=yes");
    Client::new().reaches(&accepting);
    assert!(sshd.shell(&format!("ssh-keygen -F '{}' -f known_hosts", sshd.recorded_name())).contains("|1|"));
    change_key(&sshd);
    Client::new().is_unreachable(&accepting, "has changed");
}

#[test]
fn a_changed_key_is_refused_until_the_file_is_mended() {
    let sshd = Sshd::start("");
    let right = sshd.read("known_hosts");
    change_key(&sshd);
    let client = Client::answering(&["yes"]);
    client.is_unreachable(&target(&sshd), "known_hosts:2");
    Client::new().reaches(&over(unchecked(&sshd)));
    sshd.write("known_hosts", &right);
    client.reaches(&target(&sshd));
}

#[test]
fn with_checking_off_no_password_goes_to_a_changed_key() {
    let sshd = Sshd::start("PubkeyAuthentication no\nKbdInteractiveAuthentication yes");
    change_key(&sshd);
    let login = SshLogin { password: Some(Password::new(PASSWORD)), ..unchecked(&sshd) };
    Client::new().is_unreachable(&over(login), "no password is sent");
    assert_eq!(sshd.logged("password") + sshd.logged("keyboard"), 0);
}

#[test]
fn a_revoked_key_is_always_refused() {
    let sshd = Sshd::start("");
    sshd.write("known_hosts", &format!("{}@revoked * {}", sshd.read("known_hosts"), sshd.read("host_key.pub")));
    Client::new().is_unreachable(&target(&sshd), "revoked");
    Client::new().is_unreachable(&over(unchecked(&sshd)), "revoked");
}

#[test]
fn every_form_of_entry_is_understood() {
    let sshd = Sshd::start("");
    let (name, key, other) = (sshd.recorded_name(), sshd.read("host_key.pub"), sshd.read("key.pub"));
    for text in [
        format!("elsewhere,[127.0.0.?]:* {key}"),
        format!("127.0.0.1 {key}"),
        format!("\u{feff}{name}\t{}\r\n", key.trim()),
        format!("not an entry\n{name} {other}{name} {key}"),
    ] {
        sshd.write("known_hosts", &text);
        Client::new().reaches(&target(&sshd));
    }
    sshd.shell("ssh-keygen -Hf known_hosts 2>/dev/null || true");
    Client::new().reaches(&target(&sshd));
    sshd.write("known_hosts", &format!("[*]:*,!{name} {key}alias {key}"));
    Client::new().is_unreachable(&target(&sshd), "is not known");
    Client::new().reaches(&with_options(&sshd, "-o HostKeyAlias=Alias"));
    sshd.write("global", &format!("{name} {key}"));
    Client::new().reaches(&with_options(&sshd, &format!("-o GlobalKnownHostsFile={}", sshd.path("global").display())));
}

#[test]
fn the_recorded_kind_of_key_is_asked_for() {
    let folder = new_folder();
    shell_in(folder.path(), "ssh-keygen -q -t ecdsa -N '' -f ecdsa; ssh-keygen -q -t rsa -b 2048 -N '' -f rsa");
    let sshd = Sshd::start_in(folder, "HostKey @DIR@/ecdsa\nHostKey @DIR@/rsa");
    for key in ["ecdsa.pub", "rsa.pub"] {
        sshd.write("known_hosts", &format!("{} {}", sshd.recorded_name(), sshd.read(key)));
        Client::new().reaches(&target(&sshd));
    }
}

#[test]
fn a_certificate_counts_while_it_is_valid_for_the_host() {
    for (terms, revoke_authority, complaint) in [
        ("-n 127.0.0.1", false, None),
        ("-n 127.0.0.1", true, Some("revoked")),
        ("-n elsewhere", false, Some("is not known")),
        ("-n 127.0.0.1 -V 20200101:20200102", false, Some("is not known")),
    ] {
        let folder = new_folder();
        let sign = format!("ssh-keygen -q -t ed25519 -N '' -f ca; ssh-keygen -q -s ca -I host -h {terms} host_key.pub");
        shell_in(folder.path(), &sign);
        let sshd = Sshd::start_in(folder, "HostCertificate @DIR@/host_key-cert.pub");
        let authority = sshd.read("ca.pub");
        let revocation = if revoke_authority { format!("@revoked * {authority}") } else { String::new() };
        sshd.write("known_hosts", &format!("@cert-authority * {authority}{revocation}"));
        match complaint {
            Some(complaint) => Client::new().is_unreachable(&target(&sshd), complaint),
            None => Client::new().reaches(&target(&sshd)),
        }
    }
}
