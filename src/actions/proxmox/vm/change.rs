//! The steps that change an existing VM: for each, its request and what it does to the model.

use std::time::Duration;

use itertools::Itertools;

use super::cloud_init::is_cloud_init_key;
use super::model::{Edits, Vm};
use crate::clients::proxmox::{Request, format_size, is_slot};

pub enum Change {
    Configure(Edits),
    DestroyDisk(String),
    MoveDisk { slot: String, storage: String },
    GrowDisk { slot: String, size: u64 },
    Migrate { node: String, storage: Option<String> },
    Start,
    Shutdown { limit: Duration, force: bool },
    Reboot { limit: Duration },
    PowerOff,
    MakeTemplate,
    Destroy,
}

/// Removals are one parameter, and each new value is its own.
pub fn with_edits(request: Request, edits: &Edits) -> Request {
    let removed = edits.iter().filter(|(_, value)| value.is_none()).map(|(key, _)| key).join(",");
    let request = request.with_some("delete", Some(removed).filter(|keys| !keys.is_empty()));
    edits.iter().fold(request, |request, (key, value)| request.with_some(key, value.as_ref()))
}

impl Change {
    pub fn request(&self, vm: &Vm) -> Request {
        let at = |tail: &str| format!("{}/{tail}", vm.path());
        let guarded = |request: Request| request.with_some("digest", vm.digest.as_ref());
        match self {
            Change::Configure(edits) => guarded(with_edits(Request::post(at("config")), edits)),
            Change::DestroyDisk(slot) => guarded(Request::post(at("config")).with("delete", slot).with("force", 1)),
            Change::MoveDisk { slot, storage } => {
                guarded(Request::post(at("move_disk")).with("disk", slot).with("storage", storage).with("delete", 1))
            }
            Change::GrowDisk { slot, size } => {
                guarded(Request::put(at("resize")).with("disk", slot).with("size", format_size(*size)))
            }
            Change::Migrate { node, storage } => {
                Request::post(at("migrate")).with("target", node).with_some("targetstorage", storage.as_ref())
            }
            Change::Start => Request::post(at("status/start")),
            Change::Shutdown { limit, force } => Request::post(at("status/shutdown"))
                .with("timeout", limit.as_secs())
                .with("forceStop", u8::from(*force)),
            Change::Reboot { limit } => Request::post(at("status/reboot")).with("timeout", limit.as_secs()),
            Change::PowerOff => Request::post(at("status/stop")),
            Change::MakeTemplate => Request::post(at("template")),
            Change::Destroy => Request::delete(vm.path()).with("purge", 1),
        }
    }

    /// Whether the VM runs afterwards, for a step that decides it.
    pub fn power(&self) -> Option<bool> {
        match self {
            Change::Start | Change::Reboot { .. } => Some(true),
            Change::Shutdown { .. } | Change::PowerOff => Some(false),
            _ => None,
        }
    }

    pub fn predict(&self, vm: &mut Vm) {
        match self {
            Change::Configure(edits) => {
                if vm.is_running {
                    vm.pending.extend(edits.keys().filter(|key| !applies_at_once(key, vm)).cloned().collect_vec());
                }
                vm.edit(edits);
            }
            Change::DestroyDisk(slot) => drop(vm.config.remove(slot)),
            Change::MoveDisk { slot, storage } => relocate(vm, slot, Some(storage)),
            Change::GrowDisk { slot, size } => vm.edit_properties(slot, |drive| drive.set("size", format_size(*size))),
            Change::Migrate { node, storage } => {
                vm.node = node.clone();
                relocate_all(vm, storage.as_deref());
            }
            Change::Start | Change::Reboot { .. } | Change::Shutdown { .. } | Change::PowerOff => {
                vm.is_running = self.power() == Some(true);
                vm.pending.clear();
            }
            Change::MakeTemplate => drop(vm.config.insert("template".into(), "1".into())),
            Change::Destroy => {}
        }
    }
}

/// Under the default `hotplug`.
fn applies_at_once(key: &str, vm: &Vm) -> bool {
    let is_new_disk = vm.get(key).is_none() && (is_slot(key, "scsi") || is_slot(key, "virtio"));
    let is_plain = ["description", "hookscript", "onboot", "protection", "startup", "tags"].contains(&key);
    is_new_disk || is_plain || is_cloud_init_key(key) || is_slot(key, "net") || is_slot(key, "usb")
}

/// Gives the VM new volumes, whose names only the server knows.
pub fn relocate_all(vm: &mut Vm, storage: Option<&str>) {
    let own = vm.drives().filter(|(_, drive)| !drive.is_cdrom() || drive.is_cloud_init());
    own.map(|(slot, _)| slot.to_owned()).collect_vec().iter().for_each(|slot| relocate(vm, slot, storage));
}

fn relocate(vm: &mut Vm, slot: &str, storage: Option<&str>) {
    vm.edit_properties(slot, |drive| {
        let volume = if drive.is_cloud_init() { "cloudinit" } else { "(new volume)" };
        drive.set("file", format!("{}:{volume}", storage.or(drive.storage()).unwrap_or_default()));
        drive.remove("import-from");
    });
}
