//! Property strings such as `virtio=BC:24:11:00:00:01,bridge=vmbr0`, which have many spellings for one meaning.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

const NIC_MODELS: &str = "e1000 e1000-82540em e1000-82544gc e1000-82545em e1000e i82551 i82557b i82559er ne2k_isa \
    ne2k_pci pcnet rtl8139 virtio vmxnet3";
const OFF_BY_DEFAULT: &str = "enabled firewall fstrim_cloned_disks iothread link_down pre-enrolled-keys ro shared ssd";
const ON_BY_DEFAULT: &str = "backup replicate";
const UNITS: [(char, u64); 4] = [('T', 1 << 40), ('G', 1 << 30), ('M', 1 << 20), ('K', 1 << 10)];

#[derive(Clone, Debug)]
pub struct Properties {
    /// The property whose name may be left out.
    main: &'static str,
    values: BTreeMap<String, String>,
}

/// Whether a configuration key is `family` and a number.
pub fn is_slot(key: &str, family: &str) -> bool {
    key.strip_prefix(family).is_some_and(|number| !number.is_empty() && number.bytes().all(|it| it.is_ascii_digit()))
}

pub fn is_disk_slot(key: &str) -> bool {
    ["ide", "sata", "scsi", "virtio", "efidisk", "tpmstate"].iter().any(|family| is_slot(key, family))
}

fn main_property(key: &str) -> &'static str {
    match key.trim_end_matches(|c: char| c.is_ascii_digit()) {
        _ if is_disk_slot(key) => "file",
        "net" | "watchdog" => "model",
        "agent" => "enabled",
        "cpu" => "cputype",
        "memory" => "current",
        "machine" | "vga" => "type",
        "hostpci" | "usb" => "host",
        "rng" => "source",
        "startup" => "order",
        _ => "",
    }
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

impl Properties {
    /// `text` is the value of the configuration key `key`.
    pub fn parse(key: &str, text: &str) -> Properties {
        let mut properties = Properties { main: main_property(key), values: BTreeMap::new() };
        for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            match part.split_once('=').unwrap_or((properties.main, part)) {
                (model, mac) if properties.main == "model" && is_among(NIC_MODELS, model) => {
                    properties.set("model", model);
                    properties.set("macaddr", mac);
                }
                (name, value) => properties.set(name, value),
            }
        }
        properties
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.values.insert(name.into(), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.values.remove(name);
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.meaning(name).is_some_and(|meaning| meaning == "1")
    }

    /// The storage of a drive's volume.
    pub fn storage(&self) -> Option<&str> {
        Some(self.get("file").filter(|file| !file.starts_with('/'))?.split_once(':')?.0)
    }

    pub fn is_cloud_init(&self) -> bool {
        let volume = self.get("file").unwrap_or_default();
        let stem =
            volume.rsplit_once('.').filter(|it| ["qcow2", "raw", "vmdk"].contains(&it.1)).map_or(volume, |it| it.0);
        stem.ends_with("-cloudinit") || stem.ends_with(":cloudinit")
    }

    pub fn is_cdrom(&self) -> bool {
        self.get("media") == Some("cdrom") || self.is_cloud_init()
    }

    fn meaning(&self, name: &str) -> Option<String> {
        Some(match self.get(name) {
            None if is_among(OFF_BY_DEFAULT, name) => "0".into(),
            None if is_among(ON_BY_DEFAULT, name) => "1".into(),
            None if name == "discard" => "ignore".into(),
            None => return None,
            Some(mac) if name == "macaddr" => mac.to_uppercase(),
            Some("on" | "yes" | "true") => "1".into(),
            Some("off" | "no" | "false") => "0".into(),
            Some(other) => other.into(),
        })
    }
}

/// Equal in meaning.
impl PartialEq for Properties {
    fn eq(&self, other: &Properties) -> bool {
        self.values.keys().chain(other.values.keys()).all(|name| self.meaning(name) == other.meaning(name))
    }
}

/// As the server prints it.
impl fmt::Display for Properties {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut rest = self.values.clone();
        let first = rest.remove(self.main).map(|main| match rest.remove("macaddr") {
            Some(mac) => format!("{main}={mac}"),
            None => main,
        });
        first.into_iter().chain(rest.iter().map(|(name, value)| format!("{name}={value}"))).format(",").fmt(f)
    }
}

/// Bytes. `bare` is the unit of a number that has none.
pub fn parse_size(text: &str, bare: u64) -> Option<u64> {
    let text = text.trim().to_uppercase();
    let in_unit = |(letter, unit): (char, u64)| {
        Some((text.trim_end_matches("IB").trim_end_matches('B').strip_suffix(letter)?, unit))
    };
    let (number, unit) = UNITS.into_iter().find_map(in_unit).unwrap_or((&text, bare));
    let bytes = number.trim().parse::<f64>().ok()? * unit as f64;
    (1.0..2f64.powi(60)).contains(&bytes).then_some(bytes as u64)
}

pub fn format_size(bytes: u64) -> String {
    let exact = UNITS.into_iter().find(|(_, unit)| bytes.is_multiple_of(*unit));
    exact.map_or(bytes.to_string(), |(letter, unit)| format!("{}{letter}", bytes / unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compares_meanings() {
        for (key, one, other, is_same) in [
            ("agent", "1", "enabled=on", true),
            ("agent", "", "0", true),
            ("agent", "1", "1,fstrim_cloned_disks=1", false),
            ("net0", "virtio=BC:24:11:0A:00:01,bridge=b", "bridge=b,macaddr=bc:24:11:0a:00:01,model=virtio", true),
            ("net0", "virtio,bridge=b", "virtio,bridge=b,firewall=0", true),
            ("scsi0", "s:vm-1-disk-0", "file=s:vm-1-disk-0,backup=0", false),
            ("cpu", "host", "cputype=host", true),
        ] {
            assert_eq!(Properties::parse(key, one) == Properties::parse(key, other), is_same, "{one} and {other}");
        }
    }

    #[test]
    fn reads_and_prints_sizes() {
        for (text, expected) in [("40", "40G"), ("2252M", "2252M"), ("1024 GiB", "1T"), ("0.5g", "512M")] {
            assert_eq!(format_size(parse_size(text, 1 << 30).unwrap()), expected);
        }
        for text in ["", "G", "-1", "0", "nan", "1e30", "40X"] {
            assert_eq!(parse_size(text, 1), None, "{text}");
        }
    }
}
