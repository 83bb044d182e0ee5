//! The cluster's state, what it starts with, and its listings.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::config::property;
use super::http::{Parameters, Reply, Request, fail, invalid, refuse};
use super::routes::Fault;
use super::storage::Storage;
use super::tasks::Task;

pub const NODES: [&str; 2] = ["fenix", "Covenant"];
pub const CONTAINER: u64 = 300;

#[derive(Clone, Debug, Default)]
pub struct Vm {
    pub node: String,
    pub config: Parameters,
    /// None for a key that is to be deleted.
    pub pending: BTreeMap<String, Option<String>>,
    pub started: Option<Instant>,
    pub starts: u32,
    /// Tells apart VMs that had the same id.
    pub serial: u64,
}

pub struct Cluster {
    pub vms: BTreeMap<u64, Vm>,
    pub storages: BTreeMap<&'static str, Storage>,
    pub tasks: Vec<Task>,
    pub requests: Vec<Request>,
    pub faults: Vec<Fault>,
    /// Privileges that the user lacks.
    pub denied: Vec<&'static str>,
    pub offline: Vec<&'static str>,
    /// Errors have no `message`, and some types differ.
    pub is_version_8: bool,
    /// Every number in a reply is a string, as some have become in upgrades.
    pub quotes_numbers: bool,
    /// The server carries out this many writes, and answers neither the last of them nor anything after it.
    pub stalls_after: Option<usize>,
    pub task_time: Duration,
    /// From a start until the agent answers. None if no guest has one.
    pub boot_time: Option<Duration>,
    /// The names, states and tags that the cluster's list shows, and when they were gathered.
    statistics: (Instant, BTreeMap<u64, Json>),
    serials: u64,
}

impl Vm {
    pub fn get(&self, key: &str) -> &str {
        self.config.get(key).map_or("", String::as_str)
    }

    pub fn is_template(&self) -> bool {
        self.get("template") == "1"
    }

    pub fn address(&self) -> String {
        let fixed = property(self.get("ipconfig0"), "ip").and_then(|ip| ip.split_once('/'));
        fixed.map_or_else(|| format!("192.0.2.{}", self.serial % 250 + 1), |(address, _)| address.into())
    }

    pub fn summary(&self, id: u64) -> Json {
        let status = if self.started.is_some() { "running" } else { "stopped" };
        let name = self.config.get("name").cloned().unwrap_or_else(|| format!("VM {id}"));
        let mut row = json!({"vmid": id, "name": name, "status": status, "qmpstatus": status});
        self.is_template().then(|| row["template"] = 1.into());
        for key in ["tags", "lock"].into_iter().filter(|key| self.config.contains_key(*key)) {
            row[key] = self.get(key).into();
        }
        row
    }
}

impl Cluster {
    pub fn new(storage_folder: PathBuf) -> Cluster {
        let mut cluster = Cluster {
            vms: BTreeMap::new(),
            storages: Storage::defaults(&storage_folder),
            tasks: Vec::new(),
            requests: Vec::new(),
            faults: Vec::new(),
            denied: Vec::new(),
            offline: Vec::new(),
            is_version_8: false,
            quotes_numbers: false,
            stalls_after: None,
            task_time: Duration::from_millis(100),
            boot_time: Some(Duration::from_millis(300)),
            statistics: (Instant::now(), BTreeMap::new()),
            serials: 0,
        };
        let template = "name=debian-12-cloudinit template=1 memory=1024 agent=enabled=1 scsihw=virtio-scsi-pci \
            ostype=l26 ciuser=debian boot=order=scsi0 tags=debian;template net0=virtio=BC:24:11:FF:00:01,bridge=vmbr0 \
            scsi0=local-lvm:base-9000-disk-0,discard=on,size=3G ide0=local-lvm:vm-9000-cloudinit,media=cdrom";
        cluster.add(9000, "Covenant", template);
        cluster.gather_statistics();
        cluster
    }

    /// `config` is `key=value` words.
    pub fn add(&mut self, id: u64, node: &str, config: &str) {
        let config = config.split(' ').filter_map(|word| word.split_once('=')).map(|(k, v)| (k.into(), v.into()));
        let vm = Vm { node: node.into(), config: config.collect(), serial: self.serial(), ..Vm::default() };
        self.vms.insert(id, vm);
    }

    pub fn serial(&mut self) -> u64 {
        self.serials += 1;
        self.serials
    }

    pub fn gather_statistics(&mut self) {
        self.statistics = (Instant::now(), self.vms.iter().map(|(id, vm)| (*id, vm.summary(*id))).collect());
    }

    pub fn writes(&self) -> usize {
        self.requests.iter().filter(|request| request.is_write()).count()
    }

    pub fn vm(&mut self, id: u64) -> &mut Vm {
        self.vms.get_mut(&id).unwrap_or_else(|| panic!("there is no VM {id}"))
    }

    pub fn check_node(&self, node: &str) -> Reply<()> {
        match node {
            _ if self.offline.contains(&node) => refuse(595, "No route to host"),
            _ if NODES.contains(&node) => Ok(()),
            _ => fail(format!("hostname lookup '{node}' failed - failed to get address info for: {node}")),
        }
    }

    pub fn is_taken(&self, id: u64) -> bool {
        self.vms.contains_key(&id) || id == CONTAINER
    }

    pub fn next_id(&self, request: &Request) -> Reply {
        let id = match request.get("vmid") {
            Some(_) => request.number("vmid")?,
            None => (100..).find(|id| !self.is_taken(*id)).unwrap(),
        };
        if self.is_taken(id) {
            return invalid("vmid", format!("VM {id} already exists"));
        }
        Ok(if self.is_version_8 { id.to_string().into() } else { id.into() })
    }

    pub fn resources(&mut self) -> Json {
        if self.statistics.0.elapsed() > Duration::from_secs(10) {
            self.gather_statistics();
        }
        let rows = self.vms.iter().map(|(id, vm)| {
            let known = self.statistics.1.get(id).filter(|_| !self.offline.contains(&&*vm.node));
            let mut row = known.cloned().unwrap_or_else(|| json!({"vmid": id, "status": "unknown"}));
            (row["id"], row["type"], row["node"]) =
                (format!("qemu/{id}").into(), "qemu".into(), vm.node.clone().into());
            row
        });
        let container = json!({
            "id": "lxc/300", "type": "lxc", "vmid": CONTAINER, "node": "fenix", "name": "dns", "status": "running",
            "pool": "services",
        });
        rows.chain([container]).filter(|_| !self.denied.contains(&"VM.Audit")).collect()
    }

    pub fn vms_on(&self, node: &str) -> Json {
        let visible = self.vms.iter().filter(|(_, vm)| vm.node == node && !self.denied.contains(&"VM.Audit"));
        visible.map(|(id, vm)| vm.summary(*id)).collect()
    }

    pub fn nodes(&self) -> Json {
        let row = |(node, number): (&&str, u8)| {
            let status = if self.offline.contains(node) { "offline" } else { "online" };
            json!({"type": "node", "node": node, "name": node, "status": status, "ip": format!("198.51.100.{number}")})
        };
        NODES.iter().zip(1..).map(row).collect()
    }
}
