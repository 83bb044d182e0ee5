//! Creating, cloning, moving, starting and destroying VMs.

use std::time::Instant;

use serde_json::json;

use super::config::{check_keys, is_drive, property, reprint, volume_of};
use super::http::{Reply, Request, fail, invalid};
use super::storage::{bytes_of, size_text};
use super::{Cluster, Vm};

/// Any more at once, and one of them waits too long for the storage's lock.
const CLONES_PER_STORAGE: usize = 3;

impl Vm {
    /// The slots that hold its own volumes, and their values.
    pub fn volumes(&self) -> Vec<(String, String)> {
        let is_own = |drive: &str| !drive.contains("media=cdrom") || drive.contains("-cloudinit");
        self.config.clone().into_iter().filter(|(key, drive)| is_drive(key) && is_own(drive)).collect()
    }
}

fn storage_of(drive: &str) -> &str {
    volume_of(drive).split(':').next().unwrap()
}

impl Cluster {
    pub fn create(&mut self, node: &str, request: &Request) -> Reply {
        check_keys(&request.parameters)?;
        let (id, request) = (request.number("vmid")?, request.clone());
        if self.is_taken(id) {
            return fail(format!("unable to create VM {id} - VM {id} already exists on node '{node}'"));
        }
        self.add(id, node, "lock=create");
        self.task(node, "qmcreate", Some(id), move |cluster| {
            cluster.build(id, |cluster| {
                cluster.update(id, &request)?;
                let vm = cluster.vm(id);
                let disks = vm.volumes().into_iter().map(|(slot, _)| slot).collect::<Vec<_>>();
                vm.config.entry("boot".into()).or_insert(format!("order={}", disks.join(";")));
                Ok(())
            })
        })
    }

    /// A VM whose making fails is removed.
    fn build(&mut self, id: u64, fill: impl FnOnce(&mut Cluster) -> Reply<()>) -> Reply<()> {
        fill(self).inspect_err(|_| drop(self.vms.remove(&id)))?;
        let vm = self.vm(id);
        vm.config.remove("lock");
        vm.config.insert("smbios1".into(), format!("uuid=00000000-0000-4000-8000-{:012x}", vm.serial));
        Ok(())
    }

    pub fn clone_vm(&mut self, source: u64, request: &Request) -> Reply {
        let (id, source, request) = (request.number("newid")?, self.vm(source).clone(), request.clone());
        let is_full = request.get("full").map_or(!source.is_template(), |full| full == "1");
        let target = request.get("target").unwrap_or(&source.node).to_owned();
        let volumes = source.volumes();
        let storages: Vec<_> = volumes.iter().map(|it| storage_of(&it.1)).chain(request.get("storage")).collect();
        for name in &storages {
            if !self.storage(&source.node, name)?.is_shared && target != source.node {
                return fail(format!("can't clone VM to node '{target}' (VM uses local storage)"));
            }
        }
        if !is_full && request.get("storage").is_some() {
            return fail("parameter 'storage' not allowed for linked clones");
        } else if self.is_taken(id) {
            return fail(format!("unable to create VM {id}: config file already exists"));
        }
        let (node, storage) = (source.node.clone(), storages.last().map(|name| name.to_string()));
        if self.tasks.iter().filter(|task| task.is_running() && task.storage == storage).count() >= CLONES_PER_STORAGE {
            let lock = format!("/var/lock/pve-manager/pve-storage-{}", storage.unwrap_or_default());
            let message = format!("clone failed: can't lock file '{lock}' - got timeout");
            return self.task(&node, "qmclone", None, |_| fail(message));
        }
        self.add(id, &node, "lock=clone");
        let fill = move |cluster: &mut Cluster| {
            cluster.copy_config(id, &source, &request)?;
            cluster.vm(id).node = target;
            Ok(())
        };
        let upid = self.task(&node, "qmclone", Some(id), move |cluster| cluster.build(id, fill));
        self.latest_task().storage = storage;
        upid
    }

    fn copy_config(&mut self, id: u64, source: &Vm, request: &Request) -> Reply<()> {
        for (key, value) in source.config.iter().filter(|(key, _)| *key != "template" && !key.starts_with("unused")) {
            let value = if key.starts_with("net") { self.nic(value, false) } else { value.clone() };
            self.vm(id).config.insert(key.clone(), value);
        }
        let name = request.get("name").map_or(format!("Copy-of-VM-{}", source.get("name")), String::from);
        self.vm(id).config.insert("name".into(), name);
        source.volumes().iter().try_for_each(|(slot, _)| self.copy_volume(id, slot, request.get("storage")))
    }

    fn copy_volume(&mut self, id: u64, slot: &str, storage: Option<&str>) -> Reply<()> {
        let old = self.vm(id).get(slot).to_owned();
        let (size, name) =
            (property(&old, "size").map_or(0, bytes_of), old.contains("-cloudinit").then_some("cloudinit"));
        let volume = self.allocate(id, storage.unwrap_or(storage_of(&old)), size, name)?;
        self.vm(id).config.insert(slot.into(), reprint(&volume, &old, &[], &[]));
        Ok(())
    }

    fn disk(&mut self, id: u64, request: &Request) -> Reply<(String, String)> {
        let (vm, slot) = (self.vm(id), request.need("disk")?);
        vm.check_digest(request)?;
        match vm.get(slot) {
            "" => fail(format!("disk '{slot}' does not exist")),
            drive if drive.contains("media=cdrom") => fail("you can't resize or move a cdrom"),
            drive => Ok((slot.into(), drive.into())),
        }
    }

    pub fn resize(&mut self, id: u64, request: &Request) -> Reply<()> {
        let ((slot, drive), given) = (self.disk(id, request)?, request.need("size")?);
        let old = property(&drive, "size").map_or(0, bytes_of);
        let size = given.strip_prefix('+').map_or_else(|| bytes_of(given), |more| old + bytes_of(more));
        let Some(growth) = size.checked_sub(old) else { return fail("shrinking disks is not supported") };
        self.check_space(id, storage_of(&drive), growth)?;
        let drive = reprint(volume_of(&drive), &drive, &["size"], &[format!("size={}", size_text(size))]);
        self.vm(id).config.insert(slot, drive);
        Ok(())
    }

    pub fn move_disk(&mut self, id: u64, request: &Request) -> Reply<()> {
        let ((slot, drive), storage) = (self.disk(id, request)?, request.need("storage")?);
        if storage_of(&drive) == storage {
            return fail("you can't move to the same storage with same format");
        }
        self.copy_volume(id, &slot, Some(storage))?;
        (request.get("delete") != Some("1")).then(|| self.vm(id).keep_as_unused(&drive));
        Ok(())
    }

    pub fn migrate(&mut self, id: u64, request: &Request) -> Reply<()> {
        let (before, target) = (self.vm(id).clone(), request.need("target")?);
        self.check_node(target)?;
        if before.node == target {
            return invalid("target", "target is local node.");
        } else if before.started.is_some() && request.get("online") != Some("1") {
            return fail("can't migrate running VM without --online");
        }
        self.vm(id).node = target.into();
        let moved =
            before.volumes().iter().try_for_each(|it| self.copy_volume(id, &it.0, request.get("targetstorage")));
        moved.inspect_err(|_| *self.vm(id) = before)
    }

    pub fn make_template(&mut self, id: u64, _: &Request) -> Reply<()> {
        let vm = self.vm(id);
        if vm.is_template() {
            return fail("you can't convert a template to a template");
        } else if vm.started.is_some() {
            return fail("you can't convert a VM to template if VM is running");
        }
        vm.config.values_mut().for_each(|it| *it = it.replace(&format!("vm-{id}-disk"), &format!("base-{id}-disk")));
        vm.config.insert("template".into(), "1".into());
        Ok(())
    }

    pub fn start(&mut self, id: u64, _: &Request) -> Reply<()> {
        let vm = self.vm(id).clone();
        if vm.is_template() {
            return fail("you can't start a vm if it's a template");
        } else if vm.started.is_some() {
            return fail(format!("VM {id} already running"));
        }
        for (_, volume) in vm.get("cicustom").split(',').filter_map(|part| part.split_once('=')) {
            let (storage, name) = volume.split_once(':').unwrap_or_default();
            if !self.storage(&vm.node, storage)?.folder.as_ref().is_some_and(|folder| folder.join(name).exists()) {
                return fail(format!("volume '{volume}' does not exist"));
            }
        }
        let vm = self.vm(id);
        vm.apply_pending();
        (vm.started, vm.starts) = (Some(Instant::now()), vm.starts + 1);
        Ok(())
    }

    pub fn stop(&mut self, id: u64, _: &Request) -> Reply<()> {
        self.vm(id).started = None;
        Ok(())
    }

    pub fn reboot(&mut self, id: u64, request: &Request) -> Reply<()> {
        self.stop(id, request).and_then(|()| self.start(id, request))
    }

    pub fn destroy(&mut self, id: u64, _: &Request) -> Reply<()> {
        match self.vm(id) {
            vm if vm.started.is_some() => fail(format!("VM {id} is running - destroy failed")),
            vm if vm.get("protection") == "1" => fail(format!("can't remove VM {id} - protection mode enabled")),
            _ => {
                self.vms.remove(&id);
                Ok(())
            }
        }
    }

    pub fn interfaces(&self, id: u64) -> Reply {
        let vm = &self.vms[&id];
        if !matches!(vm.get("agent").split(',').next(), Some("1" | "enabled=1")) {
            return fail("No QEMU guest agent configured");
        }
        let Some(started) = vm.started else { return fail(format!("VM {id} is not running")) };
        if self.boot_time.is_none_or(|time| started.elapsed() < time) {
            return fail("QEMU guest agent is not running");
        }
        let mac = vm.get("net0").split([',', '=']).nth(1).unwrap_or_default().to_lowercase();
        let interface = |name: &str, mac: &str, addresses: &[&str]| {
            let kind = |address: &str| if address.contains(':') { "ipv6" } else { "ipv4" };
            let addresses =
                addresses.iter().map(|it| json!({"ip-address": it, "ip-address-type": kind(it), "prefix": 24}));
            json!({"name": name, "hardware-address": mac, "ip-addresses": addresses.collect::<Vec<_>>()})
        };
        Ok(json!({"result": [
            interface("lo", "00:00:00:00:00:00", &["127.0.0.1", "::1"]),
            interface("cni0", "0a:58:0a:f4:00:01", &["203.0.113.1"]),
            interface("eth0", &mac, &["fe80::1", &vm.address()]),
            {"name": "veth0", "hardware-address": "0a:58:0a:f4:00:02"},
        ]}))
    }
}
