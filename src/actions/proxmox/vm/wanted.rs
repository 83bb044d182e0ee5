//! The VM that a task describes, checked, and how a live configuration differs from it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::args::Args;
use super::cloud_init::{CloudInit, is_cloud_init_key};
use super::devices::{Disk, Fate, Nic};
use super::model::{Edits, Vm};
use super::setting::Setting;
use crate::actions::proxmox::session::{is_safe_in_name, seconds};
use crate::clients::proxmox::{Error, Properties, Result, is_disk_slot, is_slot};
use crate::wire::Fields;

/// Parameters of the API that are no configuration, and keys that only a step of their own may change.
const RESERVED: &str = "archive background_delay cdrom cipassword delete digest force lock name node pool revert \
    skiplock sshkeys start storage template vmid";

pub struct Wanted<'a> {
    pub args: &'a Args,
    pub id: Option<u64>,
    pub disks: Vec<Disk>,
    pub shutdown_timeout: Duration,
    pub agent_timeout: Duration,
    nics: Vec<Nic>,
    cloud_init: Option<CloudInit>,
    settings: BTreeMap<String, Setting>,
}

impl<'a> Wanted<'a> {
    pub fn new(args: &'a Args) -> Result<Wanted<'a>> {
        if args.name.is_none() && args.vmid.is_none() {
            return Err(Error::new("one of the following is required: name, vmid"));
        }
        if let Some(name) = args.name.as_ref().filter(|name| !is_dns_name(name)) {
            return Err(Error::new(format!("a VM's name must be a DNS name, which '{name}' is not")));
        }
        if args.vmid.is_some_and(|id| !(100..=999_999_999).contains(&id)) {
            return Err(Error::new("vmid must be between 100 and 999999999"));
        }
        let cloud_init = args.cloud_init.as_ref().map(CloudInit::new).transpose()?;
        let mut storages = args.storage.iter().chain(cloud_init.iter().flat_map(|it| &it.storage));
        // It becomes part of a drive's properties, where a comma would start another.
        if let Some(storage) = storages.find(|name| !name.chars().all(is_safe_in_name)) {
            return Err(Error::new(format!("'{storage}' is not the name of a storage")));
        }
        Ok(Wanted {
            args,
            id: args.vmid.map(i64::unsigned_abs),
            disks: devices(&args.disks, Disk::new)?,
            nics: devices(&args.networks, Nic::new)?,
            shutdown_timeout: seconds("shutdown_timeout", args.shutdown_timeout)?,
            agent_timeout: seconds("agent_timeout", args.agent_timeout)?,
            settings: settings(args, cloud_init.as_ref())?,
            cloud_init,
        })
    }

    /// What to write, apart from destroying disks.
    pub fn edits(&self, vm: &Vm, is_new: bool) -> Result<Edits> {
        let (mut edits, storage) = (Edits::new(), self.args.storage.as_deref());
        for (key, setting) in &self.settings {
            let change =
                if is_disk_slot(key) { cdrom_change(key, setting, vm)? } else { setting.change(key, vm.get(key)) };
            edits.extend(change.map(|value| (key.clone(), value)));
        }
        for disk in &self.disks {
            let change = match (disk.fate, vm.get(&disk.slot)) {
                (Fate::Present, live) => disk.change(live, storage)?.map(Some),
                (Fate::Detached, Some(_)) => Some(None),
                _ => None,
            };
            edits.extend(change.map(|value| (disk.slot.clone(), value)));
        }
        for nic in &self.nics {
            let live = vm.get(&nic.slot);
            let change = if nic.fate == Fate::Present { nic.change(live).map(Some) } else { live.map(|_| None) };
            edits.extend(change.map(|value| (nic.slot.clone(), value)));
        }
        if let Some(cloud_init) = &self.cloud_init {
            let mut edited = vm.clone();
            edited.edit(&edits);
            edits.extend(cloud_init.drive(&edited, storage)?.map(|(slot, drive)| (slot, Some(drive))));
            // A password reads back as asterisks. It goes along with whatever renews the guest's identity anyway.
            let is_due = is_new || cloud_init.update_password || edits.keys().any(|key| is_cloud_init_key(key));
            match (cloud_init.password.as_deref(), vm.get("cipassword")) {
                (Some(""), Some(_)) => drop(edits.insert("cipassword".into(), None)),
                (None | Some(""), _) => {}
                (Some(_), Some(_)) if !is_due => {}
                (Some(password), _) => drop(edits.insert("cipassword".into(), Some(password.into()))),
            }
        }
        Ok(edits)
    }
}

impl fmt::Display for Wanted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.args.name {
            Some(name) => write!(f, "VM '{name}'"),
            None => write!(f, "VM {}", self.id.unwrap_or_default()),
        }
    }
}

fn is_dns_name(name: &str) -> bool {
    let is_label = |label: &str| {
        let has_clean_ends = !label.is_empty() && !label.starts_with('-') && !label.ends_with('-');
        has_clean_ends && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    name.split('.').all(is_label)
}

fn devices<T>(slots: &Option<Fields>, read: fn(&str, &Json) -> Result<T>) -> Result<Vec<T>> {
    slots.iter().flatten().map(|(slot, value)| read(slot, value)).collect()
}

fn settings(args: &Args, cloud_init: Option<&CloudInit>) -> Result<BTreeMap<String, Setting>> {
    let property = |name: &str, value: Json| if value.is_null() { value } else { json!({name: value}) };
    let named = [
        ("cores", json!(args.cores)),
        ("sockets", json!(args.sockets)),
        ("bios", json!(args.bios)),
        ("onboot", json!(args.onboot)),
        ("description", json!(args.description)),
        ("tags", json!(args.tags.as_ref().map(|tags| tags.join(";")))),
        ("cpu", property("cputype", json!(args.cpu))),
        ("memory", property("current", json!(args.memory))),
        ("machine", property("type", json!(args.machine))),
        ("agent", property("enabled", json!(args.agent))),
    ];
    let mut settings = BTreeMap::from_iter(cloud_init.map(CloudInit::settings).transpose()?.unwrap_or_default());
    for (key, value) in named.iter().filter(|(_, value)| !value.is_null()) {
        settings.insert((*key).into(), Setting::given(key, value)?);
    }
    for (key, value) in args.config.iter().flatten() {
        if RESERVED.split(' ').any(|reserved| reserved == key) || is_slot(key, "net") {
            return Err(Error::new(format!("config cannot hold '{key}'; see the other parameters of proxmox_vm")));
        }
        let is_a_disk = args.disks.as_ref().is_some_and(|disks| disks.contains_key(key));
        if settings.insert(key.clone(), Setting::given(key, value)?).is_some() || is_a_disk {
            return Err(Error::new(format!("'{key}' is set both in config and by another parameter")));
        }
    }
    Ok(settings)
}

/// `config` may put only a CD-ROM in a drive's slot, and never in place of a disk.
fn cdrom_change(slot: &str, setting: &Setting, vm: &Vm) -> Result<Option<Option<String>>> {
    let is_plain_cdrom = |drive: &Properties| drive.is_cdrom() && !drive.is_cloud_init();
    // The server adds the size of the ISO.
    let live = vm.drive(slot).map(|mut drive| {
        drive.remove("size");
        drive
    });
    let change = setting.change(slot, live.as_ref().map(ToString::to_string).as_deref());
    let written = change.iter().flatten().map(|value| Properties::parse(slot, value));
    if live.into_iter().chain(written).all(|drive| is_plain_cdrom(&drive)) {
        return Ok(change);
    }
    Err(Error::new(format!("config can manage {slot} only as a CD-ROM (media=cdrom); use disks or cloud_init")))
}
