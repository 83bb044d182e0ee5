//! `proxmox_vm`: states, identity, restarts, other nodes and interrupted runs.

use std::process::Stdio;
use std::time::Duration;

use crate::lab::CLONE;
use crate::simulator::{Effect, Simulator};
use crate::support::wait_until;

#[test]
fn goes_through_every_state() {
    let lab = Simulator::start();
    for (state, is_running) in [("present", false), ("started", true), ("stopped", false), ("started", true)] {
        lab.web(&format!("state: {state}")).changes();
        lab.web(&format!("state: {state}")).idles();
        assert_eq!(lab.vm(200).started.is_some(), is_running, "{state}");
    }
    lab.web("state: restarted").changes();
    assert_eq!(lab.vm(200).starts, 3);
    lab.web("state: template, config: {protection: true}").changes();
    assert!(lab.vm(200).get("scsi0").contains("base-200-disk-0"));
    lab.web("state: started").refuses("a template, which cannot be started");
    lab.web("state: absent").refuses("protected");
    lab.web("config: {protection: false}").changes();
    lab.web("state: absent").changes();
    lab.web("state: absent").idles();
    assert_eq!(lab.ids(), [9000]);
}

#[test]
fn never_mistakes_one_vm_for_another() {
    let lab = Simulator::start();
    lab.cluster().add(201, "fenix", "name=twin");
    lab.cluster().add(202, "Covenant", "name=twin");
    lab.cluster().add(203, "fenix", "name=single");
    for (parameters, cause) in [
        ("name: twin, state: absent", "the VMs 201, 202 all have it"),
        ("name: new, clone: twin", "ambiguous"),
        ("name: web, vmid: 201, state: absent", "the id 201 belongs to the VM 'twin', not to 'web'"),
        ("name: web, vmid: 300, node: fenix", "belongs to a container"),
        ("name: single, vmid: 204, node: fenix", "exists with the id 203"),
        ("name: web, clone: nothing", "there is no VM 'nothing' to clone"),
        ("name: web, clone: single, full: false", "a linked clone needs a template"),
        ("name: web_1", "must be a DNS name"),
        ("name: web, node: fenix, networks: {net0: {bridge: 'a,tag=1'}}", "no comma"),
        ("name: single, config: {delete: scsi0}", "config cannot hold 'delete'"),
    ] {
        lab.vm_task(parameters).refuses(cause);
    }
    lab.cluster().offline.push("fenix");
    lab.vm_task("name: single, node: Covenant").refuses("the node fenix does not say");
}

#[test]
fn restarts_for_pending_changes_only_on_request() {
    let lab = Simulator::start();
    lab.web("state: started").changes();
    let pending = r#"needs a restart for changes to cores;"#;
    let dry = lab.tasks(&["proxmox_vm: {name: web, cores: 8, tags: [a], memory: 1024}"], "--check");
    dry.changes().says(pending).says(r#"-    "tags": "debian;template""#).says(r#"+    "tags": "a""#);
    lab.web("cores: 8, tags: [a]").changes().says(pending);
    lab.web("cores: 8").idles().says(pending);
    assert_eq!((lab.vm(200).get("cores"), lab.vm(200).starts), ("", 1));
    lab.web("cores: 8, apply_pending: true").changes().says(r#""pending": []"#);
    lab.web("cores: 8, apply_pending: true").idles();
    assert_eq!((lab.vm(200).get("cores"), lab.vm(200).starts), ("8", 2));
}

#[test]
fn clones_onto_another_node() {
    let lab = Simulator::start();
    lab.vm_task("name: a, vmid: 201, node: fenix, clone: 9000, full: false").refuses("storage is shared");
    lab.vm_task("name: a, vmid: 201, node: fenix, clone: 9000, storage: nas, state: template").changes();
    assert_eq!((&*lab.vm(201).node, &lab.vm(201).get("scsi0")[..4]), ("fenix", "nas:"));
    let linked = lab.vm_task("name: b, vmid: 202, node: Covenant, clone: a, full: false").changes();
    assert_eq!((&*lab.vm(202).node, linked.writes), ("Covenant", 1));
    lab.vm_task("name: b, state: started").changes();
    lab.vm_task("name: b, vmid: 202, node: fenix").idles().says("is not moved to fenix while it runs");
}

#[test]
fn a_disk_that_appears_meanwhile_is_not_replaced() {
    let lab = Simulator::start();
    lab.web("state: present").changes();
    let attach = Effect::Meddle(|it| drop(it.vm(200).config.insert("scsi1".into(), "nas:theirs,size=1G".into())));
    lab.inject("POST /nodes/Covenant/qemu/200/config", 1, attach);
    lab.web("storage: nas, disks: {scsi1: {size: 2}}").changes();
    assert_eq!(lab.vm(200).get("scsi1"), "nas:theirs,size=2G");
}

#[test]
fn a_run_killed_after_any_write_is_finished_by_the_next() {
    let task = "proxmox_vm: {name: web, node: fenix, clone: 9000, state: started, cores: 2, storage: local-lvm, \
        disks: {scsi0: {storage: nas, size: 9}, scsi1: {size: 1}}}";
    let whole = Simulator::start();
    let writes = whole.tasks(&[task], "").changes().writes;
    assert_eq!(writes, 6);
    for count in 1..=writes {
        let lab = Simulator::start();
        let mut run = lab.play("here", &[task], "");
        // Slow tasks, so that the next run finds one still at work.
        lab.cluster().stalls_after = Some(count);
        lab.cluster().task_time = Duration::from_millis(400);
        let mut run = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the write arrives", || lab.cluster().is_stalled());
        run.kill().and_then(|()| run.wait()).unwrap();
        lab.cluster().stalls_after = None;
        lab.cluster().task_time = Duration::ZERO;
        lab.tasks(&[task], "").succeeds();
        assert_eq!((lab.ids(), lab.vm(100).starts), (vec![100, 9000], 1), "after {count} writes");
        assert_eq!((lab.vm(100).node, lab.vm(100).config), (whole.vm(100).node, whole.vm(100).config));
    }
}

#[test]
fn hosts_that_want_the_same_vm_make_it_once() {
    let lab = Simulator::start();
    lab.run(&mut lab.play("a,b,c", &["proxmox_vm: {name: web, clone: 9000}"], "")).changes();
    assert_eq!(lab.ids(), [100, 9000]);
}

#[test]
fn names_the_cause_of_a_failure_in_both_styles_of_error() {
    for is_version_8 in [false, true] {
        let lab = Simulator::start();
        lab.cluster().is_version_8 = is_version_8;
        lab.cluster().storages.get_mut("MD-3").unwrap().capacity = 1 << 30;
        lab.web("storage: MD-3").fails("storage 'MD-3': No space left on device");
        lab.web("storage: missing").fails("storage 'missing' does not exist");
        lab.vm_task("name: a, node: fenix, config: {balon: 1}").fails("balon: property is not defined in schema");
        lab.cluster().add(200, "Covenant", "name=web lock=backup");
        lab.web("cores: 2, timeout: 1").refuses("VM 200 is locked (backup)").says("qm unlock 200");
    }
}

#[test]
fn a_lost_read_is_repeated_and_a_lost_write_is_not() {
    let lab = Simulator::start();
    lab.inject("GET /cluster/resources", 1, Effect::HangUp);
    lab.inject("/tasks/", 2, Effect::Refuse(596, "Connection timed out"));
    lab.tasks(&[&format!("proxmox_vm: {{{CLONE}}}")], "").changes();
    lab.inject("POST", 1, Effect::HangUp);
    assert_eq!(lab.web("cores: 2").fails("no answer from https://127.0.0.1").writes, 1);
}
