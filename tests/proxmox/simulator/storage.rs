//! Storages, their volumes and their images. A download fetches nothing: the file's content is its URL.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::Cluster;
use super::config::property;
use super::http::{Reply, Request, fail, invalid};

const IMAGE_SIZE: u64 = 2252 << 20;
const UNITS: [&str; 5] = ["", "K", "M", "G", "T"];

pub struct Storage {
    content: &'static str,
    /// None for LVM-thin.
    pub folder: Option<PathBuf>,
    only_on: Option<&'static str>,
    pub is_shared: bool,
    pub capacity: u64,
    /// By node and volume id.
    pub files: BTreeMap<(String, String), Vec<u8>>,
}

pub fn bytes_of(size: &str) -> u64 {
    let number = size.trim_end_matches(char::is_alphabetic);
    let power = UNITS.iter().position(|unit| *unit == &size[number.len()..]).unwrap_or_default();
    (number.parse::<f64>().unwrap_or_default() * (1u64 << (10 * power)) as f64) as u64
}

pub fn size_text(bytes: u64) -> String {
    let power = (bytes.trailing_zeros() as usize / 10).min(4);
    format!("{}{}", bytes >> (10 * power), UNITS[power])
}

impl Storage {
    pub fn defaults(root: &Path) -> BTreeMap<&'static str, Storage> {
        let storages = [
            ("local", "iso,import,vztmpl", true, None),
            ("local-snippets", "snippets", true, None),
            ("local-lvm", "images,rootdir", false, None),
            ("MD-3", "images", false, Some("Covenant")),
            ("nas", "images,snippets", true, None),
        ];
        let storage = |(name, content, has_folder, only_on): (&'static str, _, bool, _)| {
            let folder = has_folder.then(|| root.join(name)).inspect(|it| std::fs::create_dir_all(it).unwrap());
            (name, Storage { content, folder, only_on, is_shared: name == "nas", capacity: 4 << 40, files: [].into() })
        };
        storages.map(storage).into()
    }

    pub fn definition(&self, name: &str) -> Json {
        let kind = if self.folder.is_some() { "dir" } else { "lvmthin" };
        let mut definition = json!({"storage": name, "type": kind, "content": self.content});
        self.folder.iter().for_each(|folder| definition["path"] = json!(folder));
        self.only_on.iter().for_each(|node| definition["nodes"] = json!(node));
        self.is_shared.then(|| definition["shared"] = 1.into());
        definition
    }
}

impl Cluster {
    pub fn storage(&mut self, node: &str, name: &str) -> Reply<&mut Storage> {
        match self.storages.get_mut(name) {
            None => fail(format!("storage '{name}' does not exist")),
            Some(storage) if storage.only_on.is_some_and(|only| only != node) => {
                fail(format!("storage '{name}' is not available on node '{node}'"))
            }
            Some(storage) => Ok(storage),
        }
    }

    pub fn check_space(&mut self, id: u64, name: &str, size: u64) -> Reply<()> {
        let drives =
            self.vms.values().flat_map(|vm| vm.config.values()).filter(|it| it.starts_with(&format!("{name}:")));
        let used: u64 = drives.filter_map(|drive| property(drive, "size")).map(bytes_of).sum();
        let node = self.vm(id).node.clone();
        if used + size > self.storage(&node, name)?.capacity {
            return fail(format!("cannot allocate on storage '{name}': No space left on device"));
        }
        Ok(())
    }

    /// A disk gets the lowest number that is free, whatever its slot.
    pub fn allocate(&mut self, id: u64, storage: &str, size: u64, name: Option<&str>) -> Reply<String> {
        self.check_space(id, storage, size)?;
        let config = &self.vms[&id].config;
        let is_free = |name: &String| !config.values().any(|drive| drive.contains(&format!("-{id}-{name}")));
        let name = name.map(String::from).or_else(|| (0..).map(|number| format!("disk-{number}")).find(is_free));
        Ok(format!("{storage}:vm-{id}-{}", name.unwrap()))
    }

    pub fn image_size(&mut self, node: &str, volume: &str) -> Reply<u64> {
        let (storage, name) = volume.split_once(':').unwrap_or_default();
        if name.starts_with("iso/") {
            return fail(format!("{volume} has wrong type 'iso' - needs to be 'images' or 'import'"));
        }
        let exists = self.storage(node, storage)?.files.contains_key(&(node.into(), volume.into()));
        if exists { Ok(IMAGE_SIZE) } else { fail(format!("volume '{volume}' does not exist")) }
    }

    pub fn content(&mut self, node: &str, name: &str, request: &Request) -> Reply {
        let prefix = format!("{name}:{}", request.get("content").unwrap_or_default());
        let files =
            self.storage(node, name)?.files.iter().filter(|((at, id), _)| at == node && id.starts_with(&prefix));
        Ok(files.map(|((_, volume), content)| json!({"volid": volume, "size": content.len()})).collect())
    }

    pub fn receive(&mut self, node: &str, name: &str, request: &Request) -> Reply {
        let (kind, file) = (request.need("content")?, request.need("filename")?);
        if !self.storage(node, name)?.content.split(',').any(|own| own == kind) {
            return fail(format!("storage '{name}' is not configured for content-type '{kind}'"));
        }
        let extensions = if kind == "iso" { &[".iso", ".img"][..] } else { &[".qcow2", ".raw", ".vmdk", ".ova"] };
        if kind != "vztmpl" && !extensions.iter().any(|extension| file.ends_with(extension)) {
            return invalid("filename", "invalid filename or wrong extension");
        }
        let file = file.replace(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c), "_");
        let (key, name, request) =
            ((node.to_owned(), format!("{name}:{kind}/{file}")), name.to_owned(), request.clone());
        self.task(node, "download", None, move |cluster| {
            let files = &mut cluster.storage(&key.0, &name)?.files;
            let content = request.get("url").map_or(request.upload.clone(), Vec::from);
            let found = hex::encode(Sha256::digest(&content));
            match request.get("checksum").filter(|_| request.get("checksum-algorithm") == Some("sha256")) {
                Some(expected) if expected != found => {
                    fail(format!("checksum mismatch: got '{found}' != expect '{expected}'"))
                }
                None if request.get("url").is_some() && files.contains_key(&key) => {
                    fail(format!("refusing to override existing file '{file}'"))
                }
                _ => {
                    files.insert(key, content);
                    Ok(())
                }
            }
        })
    }

    pub fn remove_file(&mut self, node: &str, name: &str, volume: String) -> Reply {
        let (key, name) = ((node.to_owned(), volume), name.to_owned());
        self.task(node, "imgdel", None, move |cluster| {
            let removed = cluster.storage(&key.0, &name)?.files.remove(&key);
            removed.map_or_else(|| fail(format!("volume '{}' does not exist", key.1)), |_| Ok(()))
        })
    }
}
