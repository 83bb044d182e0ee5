//! A real sshd on loopback, for as long as a test needs it.
//!
//! `Sshd::start` needs OpenSSH's server and client and no privileges, without which it may be unable to give
//! out a terminal. `Sshd::sandboxed` needs root.

// Each test binary uses its own part of this.
#![allow(dead_code, unused_imports)]

mod inside;
mod project;

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use project::{Project, Run};
use tempfile::TempDir;

/// The password of every sandboxed user.
pub const PASSWORD: &str = "correct horse";

const SSHD: &str = "/usr/sbin/sshd";

/// Its folder holds `key`, `authorized_keys`, `host_key`, `known_hosts`, `ssh_config` and `home`.
pub struct Sshd {
    pub port: u16,
    pub user: String,
    folder: TempDir,
    process: Child,
}

impl Sshd {
    /// Lets the current user in with `key`, and gives them a scratch home. In `config`, `@DIR@` is the folder.
    pub fn start(config: &str) -> Sshd {
        Sshd::start_in(new_folder(), config)
    }

    /// The same, in a folder from `new_folder` that the test has added to.
    pub fn start_in(folder: TempDir, config: &str) -> Sshd {
        if rustix::process::getuid().is_root() {
            // As root, sshd confines itself to this folder, which a service manager would have made.
            fs::create_dir_all("/run/sshd").unwrap();
        }
        let config = format!("{config}\nUsePAM no\nSetEnv HOME=@DIR@/home\n");
        let user = run(Command::new("id").arg("-un"));
        Sshd::launch(folder, user, &config, None)
    }

    /// A host of its own, in private namespaces, with `alice` (sudo with no password), `bob` (sudo with one) and
    /// `carol` (no sudo). `setup` runs there as root first. Nothing that it writes reaches this machine's accounts.
    pub fn sandboxed(config: &str, setup: &str) -> Sshd {
        assert!(rustix::process::getuid().is_root(), "this test needs root");
        let script = format!("PASSWORD='{PASSWORD}'\n{}\n{setup}\n\"$@\" & wait", include_str!("sandbox.sh"));
        Sshd::launch(new_folder(), "alice".into(), &format!("{config}\nUsePAM yes\n"), Some(&script))
    }

    fn launch(folder: TempDir, user: String, config: &str, sandbox: Option<&str>) -> Sshd {
        let inside = if sandbox.is_some() { "/run/scratch".into() } else { folder.path().display().to_string() };
        let defaults = "ListenAddress 127.0.0.1\nHostKey @DIR@/host_key\nAuthorizedKeysFile @DIR@/authorized_keys\n\
            PidFile none\nStrictModes no\nUseDNS no\nKbdInteractiveAuthentication no\nLogLevel VERBOSE\n";
        fs::write(folder.path().join("sshd_config"), format!("{config}{defaults}").replace("@DIR@", &inside)).unwrap();
        // Another test may take the port between its choice and its use.
        let (port, process) = (0..5).find_map(|_| listen(folder.path(), &inside, sandbox)).expect("sshd finds a port");
        let sshd = Sshd { port, user, folder, process };
        sshd.write("known_hosts", &format!("{} {}", sshd.recorded_name(), sshd.read("host_key.pub")));
        sshd.write("ssh_config", &sshd.client_config());
        sshd
    }

    /// Keeps a client away from the files and the agent of the user who runs the tests.
    pub fn client_config(&self) -> String {
        let known_hosts = self.path("known_hosts");
        format!("UserKnownHostsFile {}\nGlobalKnownHostsFile /dev/null\nIdentityAgent none\n", known_hosts.display())
    }

    /// A line of an INI inventory.
    pub fn inventory_line(&self, name: &str) -> String {
        let (port, user, folder) = (self.port, &self.user, self.folder.path().display());
        format!(
            "{name} ansible_host=127.0.0.1 ansible_port={port} ansible_user={user} \
             ansible_ssh_private_key_file={folder}/key ansible_ssh_common_args='-F {folder}/ssh_config'"
        )
    }

    pub fn recorded_name(&self) -> String {
        format!("[127.0.0.1]:{}", self.port)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// Runs a script in the folder, as the user who runs the tests.
    pub fn shell(&self, script: &str) -> String {
        shell_in(self.folder.path(), script)
    }

    /// How many lines of sshd's log hold `text`.
    pub fn logged(&self, text: &str) -> usize {
        self.read("log").lines().filter(|line| line.contains(text)).count()
    }

    pub fn logins(&self) -> usize {
        self.logged("Accepted password") + self.logged("Accepted publickey") + self.logged("Accepted keyboard")
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn new_folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let keys = "for key in key host_key; do ssh-keygen -q -t ed25519 -N '' -C '' -f $key; done";
    shell_in(folder.path(), &format!("{keys}; install -m 644 key.pub authorized_keys; mkdir home"));
    folder
}

/// Gives nothing if the port was taken.
fn listen(folder: &Path, inside: &str, sandbox: Option<&str>) -> Option<(u16, Child)> {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut command = Command::new(if sandbox.is_some() { "unshare" } else { SSHD });
    if let Some(script) = sandbox {
        command.args([
            "--mount",
            "--uts",
            "--pid",
            "--kill-child",
            "--mount-proc",
            "sh",
            "-ec",
            script,
            "sandbox",
            SSHD,
        ]);
    }
    command.args([
        "-D",
        "-p",
        &port.to_string(),
        "-f",
        &format!("{inside}/sshd_config"),
        "-E",
        &format!("{inside}/log"),
    ]);
    let _ = fs::remove_file(folder.join("log"));
    let mut process = command.current_dir(folder).stdin(Stdio::null()).spawn().expect("openssh-server is installed");
    let log = || fs::read_to_string(folder.join("log")).unwrap_or_default();
    wait_until("sshd starts", || log().contains("Server listening") || process.try_wait().unwrap().is_some());
    if log().contains("Address already in use") {
        process.wait().unwrap();
        return None;
    }
    assert!(log().contains("Server listening"), "sshd did not start: {}", log());
    Some((port, process))
}

pub fn shell_in(folder: &Path, script: &str) -> String {
    run(Command::new("sh").args(["-ec", script]).current_dir(folder))
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().into()
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
