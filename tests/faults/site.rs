//! The playbook that every trial runs, and what its files hold before and after.

use std::sync::LazyLock;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use crate::support::{PASSWORD, Project};

pub const PLAYBOOK: &str = include_str!("site.yml");
pub const FOLDER: &str = "/home/bob/site";
pub const COMMANDS: [&str; 7] = ["first", "item1", "item2", "script", "raw", "last", "handler"];
pub const LARGE: usize = 1 << 20;

/// Every command. It prints after its wait, when there may be nobody left to read.
pub const STEP: &str = r#"
echo "began $1" >>/run/scratch/ran
while [ -e "/run/scratch/hold-$1" ]; do sleep 0.02; done
echo "working $TOKEN"
echo "ended $1" >>/run/scratch/ran
"#;

pub struct Managed {
    pub name: &'static str,
    pub old: Option<Vec<u8>>,
    pub new: Vec<u8>,
}

pub static FILES: LazyLock<Vec<Managed>> = LazyLock::new(|| {
    let text = |name, old: Option<&str>, new: &str| Managed { name, old: old.map(Into::into), new: new.into() };
    let filler = "unchanged\n".repeat(2000);
    vec![
        text("small", Some("old small\n"), "new small\n"),
        Managed { name: "large", old: Some(noise(1, LARGE / 8)), new: noise(2, LARGE) },
        Managed { name: "tree/a", old: Some(noise(3, 100)), new: noise(4, 20_000) },
        Managed { name: "tree/below/b", old: None, new: noise(5, 70_000) },
        text("secret", Some("none\n"), &format!("password {PASSWORD}\n")),
        text("line", Some(&format!("port 1\n{filler}")), &format!("port 2\n{filler}")),
        text("block", Some("top\n"), "top\n# BEGIN\nnew block\n# END\n"),
        text("replace", Some(&"old\n".repeat(300)), &"new\n".repeat(300)),
        text("ini", Some("[main]\nport = 1\n"), "[main]\nport = 2\n"),
        text("loop1", Some("old"), "loop1"),
        text("loop2", None, "loop2"),
    ]
});

/// What `fetch` takes from each host, and the controller's earlier copy.
pub static DOWNLOAD: LazyLock<Managed> =
    LazyLock::new(|| Managed { name: "download", old: Some("old".into()), new: noise(6, LARGE) });

/// It does not compress, so a byte of it is a byte on the wire.
fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    Xoshiro256PlusPlus::seed_from_u64(seed).fill_bytes(&mut bytes);
    bytes
}

pub fn project(hosts: &[String]) -> Project {
    let login = format!("[all:vars]\nansible_ssh_args=-F ssh_config\nansible_become_password={PASSWORD}");
    let project = Project::new(&[hosts, &[login]].concat(), PLAYBOOK);
    for file in FILES.iter().filter(|file| file.name == "large" || file.name.starts_with("tree/")) {
        project.write(&format!("files/{}", file.name), &file.new);
    }
    project.write("files/step", format!("#!/bin/sh{STEP}"));
    project.write("templates/secret.j2", "password {{ ansible_become_password }}\n");
    project.write("ansible.cfg", "[defaults]\nlog_path = home/log\n");
    for host in hosts {
        project.write(&format!("fetched/{host}/{}", DOWNLOAD.name), DOWNLOAD.old.as_ref().unwrap());
    }
    project
}
