//! Running the binary against a simulated cluster.

use std::process::{Command, Stdio};

use crate::simulator::{Effect, Fault, PASSWORD, Simulator, TOKEN_SECRET, Vm};

pub const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI+/= first@example";
pub const GUEST_PASSWORD: &str = "guest-hunter2";
/// The parameters of a clone with the id 200, for a flow mapping.
pub const CLONE: &str = "name: web, vmid: 200, node: Covenant, clone: debian-12-cloudinit";

pub struct Run {
    pub code: i32,
    pub output: String,
    pub requests: usize,
    pub writes: usize,
}

impl Run {
    #[track_caller]
    pub fn says(self, text: &str) -> Run {
        assert!(self.output.contains(text), "no {text:?} in:\n{}", self.output);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Run {
        assert_eq!(self.code, 0, "{}", self.output);
        self
    }

    #[track_caller]
    pub fn changes(self) -> Run {
        self.succeeds().says("changed: [")
    }

    #[track_caller]
    pub fn idles(self) -> Run {
        assert!(!self.output.contains("changed: [") && self.writes == 0, "{} writes:\n{}", self.writes, self.output);
        self.succeeds()
    }

    #[track_caller]
    pub fn fails(self, cause: &str) -> Run {
        assert_eq!(self.code, 2, "{}", self.output);
        self.says(cause)
    }

    /// Fails before it has changed anything.
    #[track_caller]
    pub fn refuses(self, cause: &str) -> Run {
        assert_eq!(self.writes, 0, "{}", self.output);
        self.fails(cause)
    }
}

impl Simulator {
    /// In the repository, with an empty home.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_runbook"));
        command.args(arguments.split_whitespace()).current_dir(env!("CARGO_MANIFEST_DIR")).stdin(Stdio::null());
        command.env_clear().envs(self.variables()).env("PATH", "/usr/bin:/bin").env("HOME", self.sshd.path("home"));
        command.env("ANSIBLE_COLLECTIONS_SCAN_SYS_PATH", "false").env("ANSIBLE_SSH_ARGS", "-F /dev/null");
        command
    }

    /// Every run is also a check that no secret is shown.
    pub fn run(&self, command: &mut Command) -> Run {
        let counts = || Some(self.cluster()).map(|cluster| (cluster.requests.len(), cluster.writes())).unwrap();
        let (before, ended, after) = (counts(), command.output().unwrap(), counts());
        let output = String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap();
        for secret in [TOKEN_SECRET, PASSWORD, GUEST_PASSWORD, "c2ltdWxhdGVk"] {
            assert!(!output.contains(secret), "{output}");
        }
        Run { code: ended.status.code().unwrap(), output, requests: after.0 - before.0, writes: after.1 - before.1 }
    }

    /// A play of these tasks, which are flow mappings, on local hosts.
    pub fn play(&self, hosts: &str, tasks: &[&str], flags: &str) -> Command {
        let tasks: String = tasks.iter().map(|task| format!("  - {{{task}}}\n")).collect();
        self.sshd.write("play.yaml", &format!("- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}"));
        self.command(&format!("-vvv --diff -c local -i {hosts}, {} {flags}", self.sshd.path("play.yaml").display()))
    }

    pub fn tasks(&self, tasks: &[&str], flags: &str) -> Run {
        self.run(&mut self.play("here", tasks, flags))
    }

    pub fn vm_task(&self, parameters: &str) -> Run {
        self.tasks(&[&format!("proxmox_vm: {{{parameters}}}")], "")
    }

    /// The VM of `CLONE`, with further parameters.
    pub fn web(&self, parameters: &str) -> Run {
        self.vm_task(&format!("{CLONE}, {parameters}"))
    }

    pub fn vm(&self, id: u64) -> Vm {
        self.cluster().vm(id).clone()
    }

    pub fn ids(&self) -> Vec<u64> {
        self.cluster().vms.keys().copied().collect()
    }

    pub fn inject(&self, request: &'static str, times: usize, effect: Effect) {
        self.cluster().faults.push(Fault { request, times, effect });
    }
}
