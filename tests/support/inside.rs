//! The files and processes of a sandboxed host, seen from outside and without SSH.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use super::Sshd;

#[derive(Debug, PartialEq)]
pub struct Resident {
    pid: Pid,
    pub name: String,
}

impl Resident {
    pub fn signal(&self, signal: Signal) {
        // It may have ended since it was seen.
        let _ = kill_process(self.pid, signal);
    }
}

impl Sshd {
    pub fn inside(&self, path: &str) -> PathBuf {
        format!("/proc/{}/root{path}", self.process.id()).into()
    }

    pub fn as_root(&self, script: &str) -> String {
        let (mounts, processes) = (format!("--target={}", self.process.id()), format!("--pid={}", self.namespace()));
        super::run(Command::new("nsenter").args([&mounts, "--mount", &processes, "sh", "-ec", script]))
    }

    /// The sandbox's live processes, oldest first, less its init and the sshd that listens.
    pub fn residents(&self) -> Vec<Resident> {
        let own = fs::read_link(self.namespace()).unwrap();
        let resident = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            fs::read_link(entry.path().join("ns/pid")).ok().filter(|namespace| *namespace == own)?;
            let status = fs::read_to_string(entry.path().join("status")).ok()?;
            let field = |name| status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().last());
            let number: u32 = field("NSpid:")?.parse().ok()?;
            let name = field("Name:")?.into();
            (field("State:")? != "(zombie)").then_some((number, Resident { pid, name }))
        };
        let mut found: Vec<_> = fs::read_dir("/proc").unwrap().flatten().filter_map(resident).collect();
        found.sort_by_key(|(number, _)| *number);
        found.into_iter().skip(2).map(|(_, resident)| resident).collect()
    }

    fn namespace(&self) -> String {
        format!("/proc/{}/ns/pid_for_children", self.process.id())
    }
}
