//! Reading and writing a VM's configuration, with the server's normalisation and its sharp edges.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};
use sha1::{Digest, Sha1};

use super::http::{Parameters, Reply, Request, decode, fail, invalid};
use super::storage::{bytes_of, size_text};
use super::{Cluster, Vm};

const NUMBERS: &str = "balloon ciupgrade cores numa onboot protection sockets template vcpus";
const AT_ONCE: &str = "cicustom cipassword citype ciupgrade ciuser description ipconfig name nameserver net onboot \
    protection scsi searchdomain sshkeys startup tags unused virtio";
const AT_NEXT_START: &str = "agent balloon bios boot cores cpu cpulimit efidisk hotplug ide machine memory numa ostype \
    sata scsihw serial smbios sockets tpmstate vcpus vga";
const NO_CONFIGURATION: &str = "background_delay delete digest force pool vmid";

fn is_in(words: &str, key: &str) -> bool {
    words.split(' ').any(|word| word == key.trim_end_matches(|c: char| c.is_ascii_digit()))
}

pub fn is_drive(key: &str) -> bool {
    is_in("efidisk ide sata scsi tpmstate virtio", key)
}

pub fn property<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.split(',').find_map(|part| part.strip_prefix(name)?.strip_prefix('='))
}

pub fn volume_of(drive: &str) -> &str {
    property(drive, "file").unwrap_or_else(|| drive.split(',').next().unwrap())
}

/// `first`, and then the old string's other properties and the added ones, in alphabetical order.
pub fn reprint(first: &str, old: &str, dropped: &[&str], added: &[String]) -> String {
    let kept = old.split(',').filter(|part| part.split_once('=').is_some_and(|(name, _)| !dropped.contains(&name)));
    let rest: BTreeSet<_> = kept.chain(added.iter().map(String::as_str)).collect();
    std::iter::once(first).chain(rest).collect::<Vec<_>>().join(",")
}

fn typed(key: &str, value: &str) -> Json {
    match key {
        "cipassword" => "**********".into(),
        "description" => format!("{value}\n").into(),
        _ => value.parse::<u64>().ok().filter(|_| is_in(NUMBERS, key)).map_or(value.into(), Json::from),
    }
}

impl Vm {
    fn digest(&self) -> String {
        hex::encode(Sha1::digest(format!("{:?}{:?}", self.config, self.pending)))
    }

    pub fn check_digest(&self, request: &Request) -> Reply<()> {
        match request.get("digest") {
            Some(digest) if digest != self.digest() => fail("checksum mismatch (file change by other user?)"),
            _ => Ok(()),
        }
    }

    pub fn apply_pending(&mut self) {
        for (key, value) in std::mem::take(&mut self.pending) {
            self.config.remove(&key);
            self.config.extend(value.map(|value| (key, value)));
        }
    }

    pub fn shown(&self, as_if_applied: bool) -> Json {
        let mut vm = self.clone();
        as_if_applied.then(|| vm.apply_pending());
        let values = vm.config.iter().map(|(key, value)| (key.clone(), typed(key, value)));
        Json::Object(values.chain([("digest".into(), self.digest().into())]).collect())
    }

    pub fn shown_with_pending(&self) -> Json {
        let row = |key: &String| {
            let mut row = json!({"key": key});
            self.config.get(key).into_iter().for_each(|value| row["value"] = typed(key, value));
            match self.pending.get(key) {
                Some(Some(value)) => row["pending"] = typed(key, value),
                Some(None) => row["delete"] = 1.into(),
                None => {}
            }
            row
        };
        self.config.keys().chain(self.pending.keys()).collect::<BTreeSet<_>>().into_iter().map(row).collect()
    }

    fn put(&mut self, key: &str, value: Option<String>) {
        self.pending.insert(key.into(), value.clone());
        if self.started.is_none() || is_in(AT_ONCE, key) || self.config.get(key) == value.as_ref() {
            self.pending.remove(key);
            self.config.remove(key);
            self.config.extend(value.map(|value| (key.into(), value)));
        }
    }

    pub fn keep_as_unused(&mut self, drive: &str) {
        if !drive.is_empty() && !drive.contains("media=cdrom") {
            let slot = (0..).map(|number| format!("unused{number}")).find(|slot| !self.config.contains_key(slot));
            self.config.insert(slot.unwrap(), volume_of(drive).into());
        }
    }
}

pub fn check_keys(parameters: &Parameters) -> Reply<()> {
    let is_known = |key: &&String| [AT_ONCE, AT_NEXT_START, NO_CONFIGURATION].iter().any(|words| is_in(words, key));
    let unknown = parameters.keys().find(|key| !is_known(key));
    unknown.map_or(Ok(()), |key| invalid(key, "property is not defined in schema"))
}

impl Cluster {
    /// Not atomic: the keys before a bad one stay written.
    pub fn update(&mut self, id: u64, request: &Request) -> Reply<()> {
        check_keys(&request.parameters)?;
        self.vm(id).check_digest(request)?;
        let values: Vec<_> = request.parameters.iter().filter(|(key, _)| !is_in(NO_CONFIGURATION, key)).collect();
        if values.is_empty() && request.get("delete").is_none() {
            return fail("no options specified");
        }
        for key in request.get("delete").into_iter().flat_map(|keys| keys.split(',')) {
            if request.get(key).is_some() {
                return invalid("delete", format!("you can't use '-{key}' and '-delete {key}' at the same time"));
            }
            let old = self.vm(id).get(key).to_owned();
            (is_drive(key) && request.get("force") != Some("1")).then(|| self.vm(id).keep_as_unused(&old));
            self.vm(id).put(key, None);
        }
        for (key, value) in values {
            let value = self.normalised(id, key, value)?;
            self.vm(id).put(key, Some(value));
        }
        Ok(())
    }

    fn normalised(&mut self, id: u64, key: &str, value: &str) -> Reply<String> {
        match key {
            _ if is_drive(key) => self.attach(id, key, value),
            _ if is_in("net", key) => Ok(self.nic(value, true)),
            _ if is_in("ipconfig", key) && value.contains("ip=dhcp") && value.contains("gw=") => {
                invalid(key, "gateway specified together with DHCP")
            }
            "tags" => {
                let tags: BTreeSet<_> = value.split([';', ',', ' ']).map(str::to_lowercase).collect();
                Ok(tags.into_iter().collect::<Vec<_>>().join(";"))
            }
            "sshkeys" if value.contains(['+', '=', '@', '/', ' ', '\n']) => invalid(key, "invalid urlencoded string"),
            "sshkeys" if !decode(value).lines().all(|line| line.starts_with("ssh-") || line.starts_with("ecdsa-")) => {
                fail("SSH public key validation error")
            }
            _ => Ok(value.trim_end().into()),
        }
    }

    /// Each write without a MAC address gets a new one.
    pub fn nic(&mut self, value: &str, keeps_mac: bool) -> String {
        let first = value.split(',').next().unwrap();
        let (model, mac) = first.split_once('=').map_or((first, property(value, "macaddr")), |it| (it.0, Some(it.1)));
        let [.., high, low] = self.serial().to_be_bytes();
        let mac = mac.filter(|_| keeps_mac).map_or(format!("BC:24:11:00:{high:02X}:{low:02X}"), String::from);
        reprint(&format!("{model}={mac}"), value, &[model, "macaddr"], &[])
    }

    /// A new volume pushes the slot's old one out to `unusedN`.
    fn attach(&mut self, id: u64, slot: &str, value: &str) -> Reply<String> {
        let (old, volume) = (self.vm(id).get(slot).to_owned(), volume_of(value));
        let (storage, name) = volume.split_once(':').unwrap_or_default();
        let (volume, added) = if name == "cloudinit" {
            if let Some((taken, _)) = self.vm(id).config.iter().find(|(_, drive)| drive.contains("-cloudinit,")) {
                return fail(format!("{slot} - cloud-init drive is already attached at '{taken}'"));
            }
            (self.allocate(id, storage, 4 << 20, Some("cloudinit"))?, vec!["media=cdrom".into()])
        } else if name.parse::<f64>().is_ok() {
            let size = self.new_disk_size(id, slot, storage, name, value)?;
            (self.allocate(id, storage, size, None)?, vec![format!("size={}", size_text(size))])
        } else {
            (volume.into(), Vec::from_iter(volume.ends_with(".iso").then(|| "size=600M".into())))
        };
        (volume != volume_of(&old)).then(|| self.vm(id).keep_as_unused(&old));
        Ok(reprint(&volume, value, &["file", "import-from", "format"], &added))
    }

    fn new_disk_size(&mut self, id: u64, slot: &str, storage: &str, gibibytes: &str, value: &str) -> Reply<u64> {
        let node = self.vm(id).node.clone();
        match property(value, "import-from") {
            Some(_) if gibibytes != "0" => invalid(slot, "'import-from' requires special syntax"),
            Some(image) => self.image_size(&node, image),
            None if property(value, "format") == Some("qcow2") && self.storage(&node, storage)?.folder.is_none() => {
                fail("unsupported format 'qcow2'")
            }
            None => Ok(bytes_of(&format!("{gibibytes}G"))),
        }
    }
}
