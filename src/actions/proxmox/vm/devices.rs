//! Disks and NICs, by slot. An occupied slot keeps its volume or its MAC address whatever else changes.

use serde_json::Value as Json;

use super::setting::{Patch, patch, patched};
use crate::clients::proxmox::{Error, Properties, Result, format_size, is_disk_slot, is_slot, parse_size};

const GIB: u64 = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Present,
    /// Kept as an unused disk.
    Detached,
    Absent,
}

pub struct Disk {
    pub slot: String,
    pub fate: Fate,
    pub storage: Option<String>,
    pub image: Option<String>,
    size: Option<u64>,
    format: Option<String>,
    options: Patch,
}

pub struct Nic {
    pub slot: String,
    pub fate: Fate,
    options: Patch,
}

/// A device's entry in the task, from which our own words are taken. The rest is for the server.
struct Entry(Patch);

impl Entry {
    fn new(slot: &str, value: &Json) -> Result<Entry> {
        let fields = value.as_object().ok_or_else(|| Error::new(format!("{slot} must be a mapping")))?;
        patch(slot, fields).map(Entry)
    }

    fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(self.0.iter().position(|entry| entry.0 == name)?).1
    }

    fn fate(&mut self, slot: &str) -> Result<Fate> {
        match self.take("state").as_deref() {
            None | Some("present") => Ok(Fate::Present),
            Some("absent") => Ok(Fate::Absent),
            Some("detached") if is_disk_slot(slot) => Ok(Fate::Detached),
            Some(other) => Err(Error::new(format!("{slot} cannot have the state '{other}'"))),
        }
    }
}

impl Disk {
    pub fn new(slot: &str, value: &Json) -> Result<Disk> {
        if !is_disk_slot(slot) {
            return Err(Error::new(format!("disks: '{slot}' is not a slot such as scsi0, virtio0, sata0 or efidisk0")));
        }
        let mut entry = Entry::new(slot, value)?;
        let size = |text: String| {
            let bytes = parse_size(&text, GIB).filter(|_| !text.starts_with('+'));
            bytes.ok_or_else(|| Error::new(format!("{slot}: '{text}' is not a size such as 40 or 512M")))
        };
        let disk = Disk {
            slot: slot.into(),
            fate: entry.fate(slot)?,
            storage: entry.take("storage"),
            image: entry.take("image"),
            size: entry.take("size").map(size).transpose()?,
            format: entry.take("format"),
            options: entry.0,
        };
        match disk.options.iter().find(|it| ["file", "volume", "import-from", "media"].contains(&&*it.0)) {
            Some((name, _)) => {
                Err(Error::new(format!("{slot}: '{name}' would replace the disk; use storage or image")))
            }
            None => Ok(disk),
        }
    }

    /// The value to write, if any. `storage` is where a new disk goes that names none.
    pub fn change(&self, live: Option<&str>, storage: Option<&str>) -> Result<Option<String>> {
        let Some(live) = live else { return self.allocation(storage).map(Some) };
        let live = Properties::parse(&self.slot, live);
        if live.is_cdrom() {
            return Err(Error::new(format!("{} holds a CD-ROM or the cloud-init drive, not a disk", self.slot)));
        }
        let wanted = patched(live.clone(), &self.options);
        Ok((wanted != live).then(|| wanted.to_string()))
    }

    fn allocation(&self, storage: Option<&str>) -> Result<String> {
        let lacks = |what| Error::new(format!("{} does not exist yet, so it needs {what}", self.slot));
        let storage = self.storage.as_deref().or(storage).ok_or_else(|| lacks("a storage"))?;
        let gibibytes = match (&self.image, self.size) {
            (Some(_), _) => 0.0,
            _ if self.has_fixed_size() => 1.0,
            (None, size) => size.ok_or_else(|| lacks("a size or an image"))? as f64 / GIB as f64,
        };
        let mut drive = patched(Properties::parse(&self.slot, ""), &self.options);
        drive.set("file", format!("{storage}:{gibibytes}"));
        self.image.iter().for_each(|image| drive.set("import-from", image));
        self.format.iter().for_each(|format| drive.set("format", format));
        Ok(drive.to_string())
    }

    fn has_fixed_size(&self) -> bool {
        is_slot(&self.slot, "efidisk") || is_slot(&self.slot, "tpmstate")
    }

    /// The size to grow to. Storages round up, by less than LVM's extent of 4 MiB.
    pub fn growth(&self, live: &Properties) -> Result<Option<u64>> {
        let Some(wanted) = self.size.filter(|_| !self.has_fixed_size()) else { return Ok(None) };
        match live.get("size").and_then(|size| parse_size(size, 1)) {
            Some(size) if size >= wanted + (4 << 20) => {
                let (slot, size, wanted) = (&self.slot, format_size(size), format_size(wanted));
                Err(Error::new(format!("{slot} has {size} and a disk is never shrunk, so it cannot have {wanted}")))
            }
            Some(size) if size >= wanted => Ok(None),
            _ => Ok(Some(wanted)),
        }
    }
}

impl Nic {
    pub fn new(slot: &str, value: &Json) -> Result<Nic> {
        if !is_slot(slot, "net") {
            return Err(Error::new(format!("networks: '{slot}' is not a slot such as net0")));
        }
        let mut entry = Entry::new(slot, value)?;
        let (fate, mac) = (entry.fate(slot)?, entry.take("mac").or(entry.take("macaddr")));
        entry.0.extend(mac.map(|mac| ("macaddr".into(), Some(mac))));
        Ok(Nic { slot: slot.into(), fate, options: entry.0 })
    }

    /// The value to write, if any.
    pub fn change(&self, live: Option<&str>) -> Option<String> {
        let base = Properties::parse(&self.slot, live.unwrap_or("virtio"));
        let wanted = patched(base.clone(), &self.options);
        (live.is_none() || wanted != base).then(|| wanted.to_string())
    }
}
