//! A host of the other architecture, emulated by qemu-user behind a real sshd.

#[path = "../support/mod.rs"]
mod support;

use std::env::consts::ARCH;

use support::{Project, Sshd};

#[derive(Debug, PartialEq)]
struct Start {
    uploads: usize,
    helpers_in_home: usize,
    ran_uname: bool,
}

/// The one host takes each architecture in turn, as two hosts do that share a home.
#[test]
#[ignore = "needs root, Linux 6.7, qemu-user and a build with both helpers, as scripts/test makes"]
fn each_architecture_gets_its_own_helper_and_keeps_it() {
    let (foreign, elf_machine) = if ARCH == "x86_64" { ("aarch64", "b7") } else { ("x86_64", "3e") };
    let setup = format!("FOREIGN={foreign} ELF_MACHINE={elf_machine}\n{}", include_str!("emulator.sh"));
    let sshd = Sshd::sandboxed("", &setup);
    let project = Project::new(&[sshd.inventory_line("host")], include_str!("site.yml"));
    project.write("about.j2", "{{ ansible_facts.user_id }} on {{ ansible_facts.machine }}\n");
    project.write("large", "0123456789".repeat(100_000));
    let run_as = |machine: &str, changes: usize| {
        sshd.write("machine", &format!("{machine}\n"));
        let run = project.run(&format!("-vvv -e machine={machine}")).exits(0).says(&format!("changed={changes} "));
        let counts: Vec<usize> =
            project.read("counts").split_whitespace().map(|count| count.parse().unwrap()).collect();
        Start { uploads: run.count("uploading the helper"), helpers_in_home: counts[0], ran_uname: counts[1] > 0 }
    };

    assert_eq!(run_as(foreign, 2), Start { uploads: 1, helpers_in_home: 1, ran_uname: true });
    assert_eq!(run_as(ARCH, 1), Start { uploads: 1, helpers_in_home: 2, ran_uname: true });
    for machine in [foreign, ARCH] {
        assert_eq!(run_as(machine, 0), Start { uploads: 0, helpers_in_home: 2, ran_uname: false });
    }
}
