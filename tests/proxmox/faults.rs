//! The ten faults that users of other Proxmox tools report most, in the order of `docs/proxmox.md`.

use crate::lab::{CLONE, GUEST_PASSWORD, KEY};
use crate::simulator::{Effect, Simulator};

fn has_unused_disk(lab: &Simulator) -> bool {
    lab.vm(200).config.keys().any(|key| key.starts_with("unused"))
}

#[test]
fn the_cloned_boot_disk_is_kept_and_never_shrunk() {
    let lab = Simulator::start();
    lab.web("disks: {scsi0: {storage: MD-3, size: 2}}").refuses("scsi0 has 3G and a disk is never shrunk");
    lab.web("disks: {scsi0: {storage: MD-3, size: 40, ssd: true}}").changes();
    assert_eq!(lab.vm(200).get("scsi0"), "MD-3:vm-200-disk-0,discard=on,size=40G,ssd=1");
    lab.web("cores: 4, disks: {scsi0: {size: 20}}").refuses("never shrunk");
    lab.web("config: {scsi0: 'MD-3:50'}").refuses("only as a CD-ROM");
    lab.web("config: {scsi0: null}").refuses("only as a CD-ROM");
    assert!(!has_unused_disk(&lab));
}

#[test]
fn a_name_never_becomes_a_property_or_a_path() {
    let lab = Simulator::start();
    lab.web("storage: 'nas:1,ro=1', disks: {scsi1: {size: 1}}").refuses("is not the name of a storage");
    lab.web("cloud_init: {storage: 'nas:1,ro=1'}").refuses("is not the name of a storage");
    lab.vm_task("vmid: 200, node: '..'").refuses("'..' is not the name of a node");
}

#[test]
fn the_cloud_init_drive_is_neither_lost_nor_doubled() {
    let lab = Simulator::start();
    let drives = |id| lab.vm(id).config.into_iter().filter(|it| it.1.contains("cloudinit")).collect::<Vec<_>>();
    lab.web("disks: {scsi0: {size: 4}}, cloud_init: {dns_servers: [192.0.2.1]}").changes();
    assert_eq!(drives(200), [("ide0".into(), "local-lvm:vm-200-cloudinit,media=cdrom".into())]);
    assert_eq!(lab.vm(200).get("ciuser"), "debian");
    let bare = "name: bare, node: fenix, storage: local-lvm, disks: {scsi0: {size: 1}}, cloud_init: {user: me}";
    lab.vm_task(bare).changes();
    lab.vm_task(bare).idles();
    assert_eq!(drives(100), [("ide2".into(), "local-lvm:vm-100-cloudinit,media=cdrom".into())]);
}

#[test]
fn new_keys_users_and_snippets_leave_the_vm_in_place() {
    let lab = Simulator::start();
    lab.web(&format!("state: started, cloud_init: {{ssh_keys: '{KEY}'}}")).changes();
    let before = lab.vm(200);
    let run = lab.web("state: started, cloud_init: {user: me, ssh_keys: [ssh-rsa B], user_data: 'nas:snippets/a'}");
    run.changes().says("needs a restart for changes to cicustom, ciuser, sshkeys");
    let after = lab.vm(200);
    assert_eq!((after.serial, after.starts, after.get("scsi0")), (before.serial, 1, before.get("scsi0")));
    assert_eq!((after.get("ciuser"), after.get("sshkeys")), ("me", "ssh-rsa%20B"));
}

#[test]
fn a_rerun_changes_nothing() {
    let lab = Simulator::start();
    let parameters = format!(
        r#"state: started, cores: 1, memory: 2048, cpu: host, machine: q35, bios: seabios, agent: true, onboot: false,
        tags: [Web, prod, web], description: "two\nlines \n", wait_for_address: true,
        disks: {{scsi0: {{size: 4096M, discard: on, backup: true}}, virtio1: {{storage: nas, size: 0.5}}}},
        networks: {{net0: {{bridge: vmbr1, firewall: false}}, net1: {{mac: "bc:24:11:aa:bb:cc", tag: 7}}}},
        config: {{cpulimit: 2.0, balloon: 0, vga: {{type: serial0}}, ide2: "local:iso/a.iso,media=cdrom"}},
        cloud_init: {{password: {GUEST_PASSWORD}, ssh_keys: "{KEY}\r\n\n", dns_servers: [192.0.2.1, 192.0.2.2],
          addresses: {{net0: {{ip: 192.0.2.77/24, gw: 192.0.2.1}}}}}}"#
    );
    lab.web(&parameters).changes();
    let rerun = lab.web(&parameters).idles().says(r#""address": "192.0.2.77""#);
    assert_eq!(rerun.requests, 3);
    assert_eq!(lab.vm_task("name: web, state: started").idles().requests, 4);
}

#[test]
fn twenty_hosts_clone_at_once() {
    let lab = Simulator::start();
    lab.inject("/clone", 1, Effect::Meddle(|cluster| (100..120).for_each(|id| cluster.add(id, "fenix", "name=other"))));
    lab.inject("/clone", 2, Effect::FailTask("cfs-lock 'storage-nas' error: got lock request timeout"));
    let hosts = (1..=20).map(|number| format!("web{number}")).collect::<Vec<_>>();
    let task = "proxmox_vm: {name: '{{ inventory_hostname }}', clone: 9000, cores: 2, state: started}";
    lab.run(&mut lab.play(&hosts.join(","), &[task], "--forks 20")).changes();
    let cluster = lab.cluster();
    for host in hosts {
        let named: Vec<_> = cluster.vms.values().filter(|vm| vm.get("name") == host).collect();
        assert!(matches!(named[..], [vm] if vm.get("cores") == "2" && vm.starts == 1), "{host}: {named:?}");
    }
    assert_eq!(cluster.vms.values().filter(|vm| vm.get("name") == "other" && vm.config.len() == 1).count(), 20);
}

#[test]
fn disks_are_kept_by_slot_and_removed_only_on_request() {
    let lab = Simulator::start();
    lab.web("storage: MD-3, disks: {scsi2: {size: 2}, scsi3: {size: 3}}").changes();
    lab.web("disks: {scsi3: {size: 3}}").idles();
    lab.web("storage: MD-3, disks: {scsi3: {size: 5}, scsi1: {size: 1}, scsi2: {storage: nas}}").changes();
    let disks = ["scsi1", "scsi2", "scsi3"].map(|slot| lab.vm(200).get(slot).to_owned());
    assert_eq!(disks, ["MD-3:vm-200-disk-3,size=1G", "nas:vm-200-disk-4,size=2G", "MD-3:vm-200-disk-2,size=5G"]);
    assert!(!has_unused_disk(&lab));
    let removal = "disks: {scsi1: {state: absent}, scsi3: {state: detached}}";
    lab.web(removal).changes();
    lab.web(removal).idles();
    let left = ["scsi1", "scsi3", "unused0", "unused1"].map(|slot| lab.vm(200).get(slot).to_owned());
    assert_eq!(left, ["", "", "MD-3:vm-200-disk-2", ""]);
}

#[test]
fn the_wait_for_the_agent_is_optional_and_bounded() {
    let lab = Simulator::start();
    lab.cluster().boot_time = None;
    lab.web("state: started, agent: false, wait_for_address: true").refuses("set `agent: true`");
    lab.web("state: started").changes().says(r#""address": null"#);
    let run = lab.web("wait_for_address: true, agent_timeout: 1");
    run.fails("no address within 1s").says("QEMU guest agent is not running").says("qemu-guest-agent installed");
    lab.cluster().denied.push("VM.GuestAgent.Audit");
    assert_eq!(lab.web("wait_for_address: true").fails("(/vms/200, VM.GuestAgent.Audit)").requests, 3);
}

#[test]
fn one_task_applies_every_setting_to_a_clone_and_check_mode_shows_them() {
    let lab = Simulator::start();
    let task = format!(
        "proxmox_vm: {{{CLONE}, state: started, cores: 3, memory: 512, networks: {{net0: {{bridge: vmbr9}}}}, \
         disks: {{scsi0: {{size: 9}}}}, config: {{balloon: 256}}}}"
    );
    let dry = lab.tasks(&[&task], "--check").changes().says(r#"+    "cores": "3""#).says("size=9G");
    assert_eq!((dry.writes, lab.ids()), (0, vec![9000]));
    lab.tasks(&[&task], "").changes().says(r#""created": true"#);
    let vm = lab.vm(200);
    assert_eq!(["cores", "memory", "balloon"].map(|key| vm.get(key)), ["3", "512", "256"]);
    assert!(vm.get("scsi0").ends_with("size=9G") && vm.started.is_some());
    lab.web("networks: {net0: {bridge: vmbr1}}").changes().says(r#""created": false"#);
    assert_eq!(lab.vm(200).get("net0"), vm.get("net0").replace("vmbr9", "vmbr1"));
    lab.web("cloud_init: {usr: me}").refuses("Unsupported parameters");
}

#[test]
fn numbers_may_come_as_strings() {
    for is_version_8 in [false, true] {
        let lab = Simulator::start();
        lab.cluster().is_version_8 = is_version_8;
        lab.cluster().quotes_numbers = !is_version_8;
        let task =
            "name: web, clone: debian-12-cloudinit, cores: 2, onboot: true, state: started, wait_for_address: true";
        lab.vm_task(task).changes().says(r#""vmid": 100"#);
        lab.vm_task(task).idles();
    }
}

#[test]
fn stale_listings_and_warnings_mislead_nothing() {
    let lab = Simulator::start();
    let task = "name: web, clone: 9000, state: started";
    lab.inject("/status/start", 1, Effect::Warn("no efidisk configured"));
    lab.vm_task(task).changes().says("no efidisk configured");
    lab.vm_task(task).idles();
    lab.cluster().gather_statistics();
    lab.cluster().vm(100).started = None;
    lab.vm_task(task).changes();
    lab.cluster().vm(100).config.insert("name".into(), "renamed".into());
    lab.vm_task("name: renamed, clone: 9000, state: started").idles();
    assert_eq!((lab.ids(), lab.vm(100).starts), (vec![100, 9000], 2));
    lab.inject("/status/shutdown", 1, Effect::FailTask("unexpected status"));
    lab.vm_task("vmid: 100, state: stopped").fails("the task failed: unexpected status");
}
