//! The hosts and their jump host, which serve one trial after another.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};

use crate::plan::{Fault, Plan, Point, Route};
use crate::site::{self, DOWNLOAD, FILES, FOLDER, STEP};
use crate::support::{Project, Sshd};

pub const HOSTS: usize = 3;

/// The disk that fills. It holds the helper and the managed files.
const SMALL_DISK: &str = "mount -o remount,size=48m /home";

pub struct Fleet {
    pub hosts: Vec<Sshd>,
    gate: Sshd,
}

pub fn name(host: usize) -> String {
    format!("host{host}")
}

impl Fleet {
    /// Every host has the helper by the time that this returns.
    pub fn start() -> Fleet {
        let hosts = (0..HOSTS).map(|_| Sshd::sandboxed("", SMALL_DISK)).collect();
        let fleet = Fleet { hosts, gate: Sshd::start("") };
        let project = fleet.project();
        project.write("site.yml", "[{hosts: all, gather_facts: false, tasks: [ping: ]}]");
        project.run("").exits(0);
        fleet
    }

    pub fn project(&self) -> Project {
        let project = site::project(&(0..HOSTS).map(name).collect::<Vec<_>>());
        project.write("ssh_config", self.direct_config());
        project
    }

    pub fn reset(&self, plan: &Plan) {
        for host in &self.hosts {
            host.write("step", STEP);
            host.as_root(&format!(
                "rm -rf {FOLDER}; install -d -o bob {FOLDER} {FOLDER}/tree; install -m 666 /dev/null /run/scratch/ran"
            ));
            let owner = host.inside(FOLDER).metadata().unwrap().uid();
            let old = FILES.iter().filter_map(|file| Some((file.name, file.old.as_ref()?)));
            for (name, content) in old.chain([(DOWNLOAD.name, &DOWNLOAD.new)]) {
                let path = host.inside(FOLDER).join(name);
                fs::write(&path, content).and_then(|()| chown(&path, Some(owner), None)).unwrap();
            }
        }
        if matches!(plan.point, Point::HelperUpload(_)) {
            self.hosts[plan.victim].as_root("rm -rf /home/bob/.runbook /var/tmp/.runbook-*");
        }
    }

    pub fn direct_config(&self) -> String {
        let block = |name: &str, user: &str, sshd: &Sshd| {
            let (port, key, known_as) = (sshd.port, sshd.path("key"), sshd.recorded_name());
            let login = format!("HostName 127.0.0.1\nPort {port}\nUser {user}\nIdentityFile {}", key.display());
            format!("Host {name}\n{login}\nHostKeyAlias {known_as}\n{}", sshd.client_config())
        };
        let hosts = self.hosts.iter().enumerate().map(|(number, host)| block(&name(number), "bob", host));
        hosts.chain([block("gate", &self.gate.user, &self.gate)]).collect()
    }

    /// The victim is reached through `port`. A jump host carries its neighbours too.
    pub fn config_for(&self, plan: &Plan, port: u16) -> String {
        let route = match plan.route {
            Route::Direct => "",
            Route::JumpHost => "Host host*\nProxyJump gate",
            Route::ProxyCommand => "ProxyCommand ssh -F ssh_config -W %h:%p gate",
            Route::SystemSsh => "RekeyLimit 1G",
        };
        let keepalives =
            if plan.fault == Fault::FreezeHost { "ServerAliveInterval 1\nServerAliveCountMax 2" } else { "" };
        format!("Host {}\nPort {port}\n{keepalives}\n{route}\n{}", name(plan.victim), self.direct_config())
    }
}
