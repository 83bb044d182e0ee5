//! Getting the helper to run, wherever it has to.

use runbook::transport::BecomeMethod::Sudo;

use crate::client::{Client, as_user, becoming, copies, login, target};
use crate::support::{PASSWORD, Sshd};

const WHERE: &str = "dirname $(readlink /proc/$PPID/exe)";

/// A server that runs `prelude` in the login shell before each command.
fn with_prelude(prelude: &str) -> Sshd {
    let sshd = Sshd::start("ForceCommand sh @DIR@/login\nPermitTTY no");
    sshd.write("login", &format!("{prelude}\neval \"$SSH_ORIGINAL_COMMAND\"\n"));
    sshd
}

#[test]
fn the_helper_is_uploaded_once_and_kept_private() {
    let sshd = Sshd::start("");
    let look = "echo once >>~/ran; cd ~/.runbook; stat -c '%a %i' . *";
    let first = Client::new().sh(&target(&sshd), look);
    assert!(first.lines().count() == 2 && first.lines().all(|line| line.starts_with("700 ")), "{first}");
    assert_eq!(Client::new().sh(&target(&sshd), look), first);
    assert_eq!(sshd.read("home/ran"), "once\nonce\n");
}

#[test]
fn an_unsound_helper_is_replaced_and_never_run() {
    let sshd = Sshd::start("");
    let look = "cd ~/.runbook; stat -c %a . *; cksum *";
    let sound = Client::new().sh(&target(&sshd), look);
    for damage in
        ["printf '#!/bin/sh\\ntouch ~/ran\\n' >$name", "echo >>$name", ": >$name", "chmod 777 $name", "chmod 777 ."]
    {
        // Working on a copy, since the last helper may still be running.
        sshd.shell(&format!("cd home/.runbook; name=$(ls); cp -p $name new; mv new $name; {damage}"));
        assert_eq!(Client::new().sh(&target(&sshd), look), sound, "{damage}");
    }
    assert!(!sshd.path("home/ran").exists());
}

#[test]
fn runs_can_upload_at_once() {
    let sshd = Sshd::start("");
    assert_eq!(Client::new().all_at_once(&copies(&login(&sshd), 6)), ["here"; 6]);
    assert_eq!(sshd.shell("ls home/.runbook | wc -l"), "1");
}

#[test]
fn what_a_login_prints_is_passed_over() {
    let sshd = with_prelude("printf 'Welcome\\n\\377\\0no newline'; echo warning >&2");
    for _uploaded_then_cached in 0..2 {
        Client::new().reaches(&target(&sshd));
    }
}

#[test]
fn a_login_that_runs_nothing_is_quoted() {
    let sshd = with_prelude("echo 'Please log in as the user admin.'; exit 142");
    Client::new().is_unreachable(&target(&sshd), "Please log in as the user admin.");
}

#[test]
fn a_shell_in_the_helpers_place_runs_no_part_of_a_task() {
    let sshd = with_prelude("exec sh");
    assert!(Client::new().call(&target(&sshd), crate::client::shell(":\ntouch ~/ran\n:"), Vec::new()).is_err());
    assert!(!sshd.path("home/ran").exists());
}

#[test]
fn another_platform_is_named_and_raw_still_works() {
    let sshd = with_prelude("PATH=$HOME:$PATH");
    sshd.shell("printf '#!/bin/sh\\necho FreeBSD riscv64\\n' >home/uname; chmod +x home/uname");
    let client = Client::new();
    client.fails(&target(&sshd), "FreeBSD riscv64");
    assert_eq!(client.raw(&target(&sshd), "uname"), (0, "FreeBSD riscv64\n".into()));
}

#[test]
#[ignore = "needs root"]
fn fish_csh_and_busybox_start_the_helper() {
    let busybox = "mkdir /run/bin; busybox --install -s /run/bin; mount --bind $(command -v busybox) /bin/sh";
    for (config, setup) in [
        ("", "usermod -s /usr/bin/fish alice"),
        ("", "usermod -s /usr/bin/tcsh alice"),
        ("SetEnv PATH=/run/bin", &format!("{busybox}; ln -s /usr/bin/sudo /run/bin")),
    ] {
        let sshd = Sshd::sandboxed(config, setup);
        for _uploaded_then_cached in 0..2 {
            assert_eq!(Client::new().sh(&target(&sshd), WHERE), "/home/alice/.runbook", "{setup}");
        }
        let nobody = becoming(&target(&sshd), Sudo, "nobody", None);
        assert_eq!(Client::new().sh(&nobody, "id -un"), "nobody");
        assert_eq!(Client::new().raw(&nobody, "echo \"it's $(id -un)\""), (0, "it's nobody\r\n".into()));
    }
}

#[test]
#[ignore = "needs root"]
fn a_home_that_will_not_do_is_passed_over() {
    let remount = |options| format!("mount -t tmpfs -o uid=$(id -u alice),mode=700,{options} tmpfs /home/alice");
    for setup in ["rm -r /home/alice".into(), remount("ro"), remount("noexec"), remount("size=64k")] {
        let sshd = Sshd::sandboxed("", &setup);
        assert!(Client::new().sh(&target(&sshd), WHERE).starts_with("/var/tmp/.runbook-"), "{setup}");
    }
}

#[test]
#[ignore = "needs root"]
fn a_folder_that_another_user_made_is_passed_over() {
    let setup = "rm -r /home/alice; name=.runbook-$(id -u alice); install -d -o carol -m 777 /var/tmp/$name; \
        install -d -o alice -m 700 /run/own; ln -s /run/own /tmp/$name";
    let sshd = Sshd::sandboxed("", setup);
    assert!(Client::new().sh(&target(&sshd), WHERE).starts_with("/dev/shm/.runbook-"));
}

#[test]
#[ignore = "needs root"]
fn where_the_login_user_can_execute_nothing_become_still_works() {
    let sshd =
        Sshd::sandboxed("", "for folder in /home /tmp /var/tmp /dev/shm; do mount -o remount,noexec $folder; done");
    let client = Client::new();
    client.fails(&target(&sshd), "nowhere to keep");
    for (user, password) in [("alice", None), ("bob", Some(PASSWORD))] {
        let root = becoming(&as_user(&sshd, user), Sudo, "root", password);
        assert_eq!(client.sh(&root, WHERE), "/root/.runbook");
        assert_eq!(client.sh(&root, "echo $PPID"), client.sh(&root, "echo $PPID"));
    }
}

#[test]
#[ignore = "needs root"]
fn a_cached_helper_that_another_user_owns_is_replaced() {
    let sshd = Sshd::sandboxed("", "");
    Client::new().reaches(&target(&sshd));
    sshd.as_root("cd /home/alice/.runbook; chown carol *; chmod 755 *");
    assert_eq!(Client::new().sh(&target(&sshd), "stat -Lc '%U %a' /proc/$PPID/exe"), "alice 700");
}
