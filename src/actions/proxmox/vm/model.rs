//! A VM as it was read, or as it is predicted to be.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join;
use itertools::Itertools;
use serde_json::Value as Json;

use crate::clients::proxmox::{Client, Properties, Record, Result, guest_path, is_disk_slot, is_slot, scalar_text};

/// New values by key. None removes the key.
pub type Edits = BTreeMap<String, Option<String>>;

#[derive(Clone, Debug, Default)]
pub struct Vm {
    pub id: u64,
    pub node: String,
    /// With pending values as if they were applied.
    pub config: BTreeMap<String, String>,
    /// The keys that wait for the next start.
    pub pending: BTreeSet<String>,
    pub is_running: bool,
    /// Names the version of the configuration that a write is meant for.
    pub digest: Option<String>,
}

impl Vm {
    /// Two requests, or one if it is known whether the VM runs.
    pub async fn read(client: &Client, node: &str, id: u64, is_running: Option<bool>) -> Result<Vm> {
        let mut vm = Vm { id, node: node.into(), ..Vm::default() };
        for row in client.get(format!("{}/pending", vm.path())).await?.items() {
            let Some(key) = row.text("key").filter(|key| key != "digest") else { continue };
            let value = row.text("pending").or(row.text("value")).filter(|_| !row.flag("delete"));
            if value != row.text("value") {
                vm.pending.insert(key.clone());
            }
            vm.config.extend(value.map(|value| (key, value)));
        }
        vm.is_running = match is_running {
            Some(known) => known,
            None => vm.read_power(client).await?,
        };
        if !vm.is_running {
            vm.pending.clear();
        }
        Ok(vm)
    }

    /// With the digest, so that a write cannot land on a configuration other than the one that it was worked out for.
    pub async fn read_for_writing(client: &Client, node: &str, id: u64) -> Result<Vm> {
        let config = client.get(format!("{}/config", guest_path(node, "qemu", id)));
        let (mut vm, config) = try_join(Vm::read(client, node, id, None), config).await?;
        let text = |(key, value): (&String, &Json)| Some((key.clone(), scalar_text(value)?));
        vm.config = config.as_object().into_iter().flatten().filter_map(text).collect();
        vm.digest = vm.config.remove("digest");
        Ok(vm)
    }

    pub async fn read_power(&self, client: &Client) -> Result<bool> {
        Ok(client.get(format!("{}/status/current", self.path())).await?["status"] == "running")
    }

    pub fn path(&self) -> String {
        guest_path(&self.node, "qemu", self.id)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.config.get(key).map(String::as_str)
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| !matches!(value, "" | "0"))
    }

    pub fn has_agent(&self) -> bool {
        Properties::parse("agent", self.get("agent").unwrap_or_default()).is_on("enabled")
    }

    pub fn status(&self) -> &'static str {
        if self.is_running { "running" } else { "stopped" }
    }

    pub fn drive(&self, slot: &str) -> Option<Properties> {
        self.get(slot).map(|value| Properties::parse(slot, value))
    }

    pub fn drives(&self) -> impl Iterator<Item = (&str, Properties)> {
        let drives = self.config.iter().filter(|(key, _)| is_disk_slot(key));
        drives.map(|(slot, value)| (slot.as_str(), Properties::parse(slot, value)))
    }

    pub fn disk_storages(&self) -> Vec<String> {
        let disks = self.drives().filter(|(_, drive)| !drive.is_cdrom());
        disks.filter_map(|(_, drive)| drive.storage().map(String::from)).unique().collect()
    }

    /// By slot, in the order of the slots.
    pub fn macs(&self) -> Vec<(&str, String)> {
        let nics = self.config.iter().filter(|(key, _)| is_slot(key, "net")).sorted_by_key(|(slot, _)| slot.len());
        nics.filter_map(|(slot, nic)| Some((&**slot, Properties::parse(slot, nic).get("macaddr")?.into()))).collect()
    }

    pub fn edit(&mut self, edits: &Edits) {
        for (key, value) in edits {
            match value {
                Some(value) => self.config.insert(key.clone(), value.clone()),
                None => self.config.remove(key),
            };
        }
    }

    pub fn edit_properties(&mut self, key: &str, edit: impl FnOnce(&mut Properties)) {
        let mut properties = Properties::parse(key, self.get(key).unwrap_or_default());
        edit(&mut properties);
        self.config.insert(key.into(), properties.to_string());
    }
}
