//! The `cloud_init` parameter, as configuration keys and a drive.

use itertools::Itertools;

use super::model::Vm;
use super::setting::{Setting, key_lines, patch, patched};
use crate::clients::proxmox::{Error, Properties, Result, is_slot, segment};
use crate::data::secrets;
use crate::modules::framework::{Declaration, Effects, Environment, Given, parameters};
use crate::wire::Fields;

parameters! {
    pub struct CloudInit {
        /// Where the drive goes if the VM has none.
        storage: Option<String>,
        /// The default user's name.
        user: Option<String>,
        /// Their password.
        password: Option<String>,
        /// Whether the password is written on every run.
        update_password: bool = "false",
        /// Their public keys: a list, or text with one on each line.
        ssh_keys: Option<serde_json::Value>,
        /// Name servers.
        dns_servers: Option<Vec<String>>,
        /// Search domains.
        search_domains: Option<Vec<String>>,
        /// By NIC.
        addresses: Option<Fields>,
        /// A snippet that replaces the generated user data.
        user_data: Option<String>,
        /// A snippet that adds to it.
        vendor_data: Option<String>,
        /// A snippet that replaces the generated network data.
        network_data: Option<String>,
        /// A snippet that replaces the generated meta data.
        meta_data: Option<String>,
    }
}

/// Whether a key goes onto the drive, which is rebuilt only when the VM starts.
pub fn is_cloud_init_key(key: &str) -> bool {
    key.starts_with("ci") || is_slot(key, "ipconfig") || ["sshkeys", "nameserver", "searchdomain"].contains(&key)
}

impl CloudInit {
    pub fn new(fields: &Fields) -> Result<CloudInit> {
        let declaration = Declaration::new::<CloudInit>("proxmox_vm: cloud_init", Effects::None, "");
        let given = Given { fields, environment: &Environment::default() };
        let parsed: CloudInit = given.parse(&declaration).map_err(|failure| Error::new(failure.to_string()))?;
        secrets::note(parsed.password.as_deref().unwrap_or_default());
        Ok(parsed)
    }

    /// All but the password, which cannot be compared.
    pub fn settings(&self) -> Result<Vec<(String, Setting)>> {
        let words = |list: &Option<Vec<String>>| list.as_ref().map(|list| list.iter().map(|it| it.trim()).join(" "));
        let texts = [
            ("ciuser", self.user.clone()),
            ("sshkeys", self.keys()?),
            ("nameserver", words(&self.dns_servers)),
            ("searchdomain", words(&self.search_domains)),
        ];
        let mut settings: Vec<_> =
            texts.into_iter().filter_map(|(key, text)| Some((key.into(), Setting::text(text?)))).collect();
        let snippets = [
            ("user", &self.user_data),
            ("vendor", &self.vendor_data),
            ("network", &self.network_data),
            ("meta", &self.meta_data),
        ];
        let snippets: Fields =
            snippets.into_iter().filter_map(|(kind, volume)| Some((kind.into(), volume.clone()?.into()))).collect();
        if !snippets.is_empty() {
            settings.push(("cicustom".into(), Setting::Patch(patch("cloud_init", &snippets)?)));
        }
        for (nic, addresses) in self.addresses.iter().flatten() {
            let malformed =
                || Error::new(format!("cloud_init: addresses must be like net0: {{ip: dhcp}}, unlike {nic}"));
            let addresses = addresses.as_object().filter(|_| is_slot(nic, "net")).ok_or_else(malformed)?;
            // The whole value is replaced, since a gateway that stayed behind would not go with DHCP.
            let key = nic.replace("net", "ipconfig");
            let value = patched(Properties::parse(&key, ""), &patch(nic, addresses)?);
            settings.push((key, Setting::text(value)));
        }
        Ok(settings)
    }

    fn keys(&self) -> Result<Option<String>> {
        let Some(given) = &self.ssh_keys else { return Ok(None) };
        let texts = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice).iter().map(|it| it.as_str());
        let text = texts.collect::<Option<Vec<_>>>().ok_or_else(|| Error::new("cloud_init: ssh_keys must be text"))?;
        let text = text.join("\n").replace('\u{feff}', "");
        if text.contains("PRIVATE KEY") {
            return Err(Error::new("cloud_init: ssh_keys holds a private key; give the public one"));
        }
        Ok(Some(segment(&key_lines(&text).join("\n"))))
    }

    /// The slot and value of a drive to add, unless the VM has one in any slot.
    pub fn drive(&self, vm: &Vm, storage: Option<&str>) -> Result<Option<(String, String)>> {
        if vm.drives().any(|(_, drive)| drive.is_cloud_init()) {
            return Ok(None);
        }
        let beside_disk = vm.disk_storages().into_iter().next();
        let storage = self.storage.as_deref().or(storage).or(beside_disk.as_deref());
        let storage = storage.ok_or_else(|| Error::new("cloud_init needs a storage for its drive"))?;
        let slot = ["ide2", "ide0", "sata0", "sata1", "sata2"].into_iter().find(|slot| vm.get(slot).is_none());
        let slot = slot.ok_or_else(|| Error::new("there is no free slot for the cloud-init drive"))?;
        Ok(Some((slot.into(), format!("{storage}:cloudinit"))))
    }
}
