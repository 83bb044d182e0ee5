//! Making a VM that does not exist, from nothing or from another.

use itertools::Itertools;

use super::change::{relocate_all, with_edits};
use super::converge::{Convergence, Mode};
use super::devices::Fate;
use super::lookup::{Query, only_one_named};
use super::model::Vm;
use crate::actions::proxmox::session::Gate;
use crate::clients::proxmox::{Depth, Error, Record, Request, Result, is_slot, scalar_text, segment};

/// What a clone does not inherit.
const OWN_KEYS: [&str; 5] = ["template", "parent", "smbios1", "vmgenid", "lock"];

impl Convergence<'_> {
    pub async fn create(&mut self) -> Result<Vm> {
        let args = self.wanted.args;
        let name = args.name.as_ref().ok_or_else(|| Error::new("it does not exist, and creating it needs a name"))?;
        if self.wanted.id.is_some()
            && let Some(namesake) = only_one_named(name, &self.session.guests(Depth::Everything).await?)?
            && Some(namesake.id) != self.wanted.id
        {
            return Err(Error::new(format!("it exists with the id {}, and is not made twice", namesake.id)));
        }
        let vm = match &args.clone {
            Some(source) => self.clone_of(self.source(source).await?, name).await?,
            None => self.fresh(name).await?,
        };
        (self.changed, self.created) = (true, true);
        if self.mode == Mode::Real { self.reread(&vm).await } else { Ok(vm) }
    }

    async fn fresh(&self, name: &str) -> Result<Vm> {
        let args = self.wanted.args;
        let node = args.node.clone().ok_or_else(|| Error::new("it does not exist, and creating it needs a node"))?;
        let mut vm = Vm { id: self.new_id().await?, node, ..Vm::default() };
        let mut edits = self.wanted.edits(&vm, true)?;
        edits.insert("name".into(), Some(name.into()));
        if self.mode == Mode::Real {
            let request = Request::post(format!("/nodes/{}/qemu", segment(&vm.node))).with("vmid", vm.id);
            self.session.write(with_edits(request.with_some("pool", args.pool.as_ref()), &edits)).await?;
        }
        vm.edit(&edits);
        Ok(vm)
    }

    async fn source(&self, source: &str) -> Result<Vm> {
        let query = match source.parse() {
            Ok(id) => Query { id: Some(id), ..Query::default() },
            Err(_) => Query { name: Some(source), ..Query::default() },
        };
        let missing =
            || Error::new(format!("there is no VM '{source}' to clone, or it is hidden without VM.Audit on it"));
        let vm = self.session.find(query).await?.ok_or_else(missing)?;
        if !self.wanted.args.full && !vm.is_on("template") {
            return Err(Error::new(format!("a linked clone needs a template, which '{source}' is not")));
        }
        match self.wanted.disks.iter().find(|disk| disk.image.is_some() && vm.get(&disk.slot).is_some()) {
            Some(disk) => Err(Error::new(format!("{} comes from '{source}', so it cannot have an image", disk.slot))),
            None => Ok(vm),
        }
    }

    /// A clone reaches another node by itself only through shared storage. Otherwise it is migrated afterwards.
    async fn clone_of(&self, source: Vm, name: &str) -> Result<Vm> {
        let args = self.wanted.args;
        let mut storage = self.target_storage(&source).filter(|_| args.full);
        let mut target = args.node.clone().filter(|node| *node != source.node);
        if target.is_some() && !self.are_shared(source.disk_storages().iter().chain(&storage)).await? {
            if !args.full {
                return Err(Error::new(
                    "a linked clone can be on another node only if its template's storage is shared",
                ));
            }
            (storage, target) = (None, None);
        }
        let id = self.new_id().await?;
        if self.mode == Mode::Real {
            let request = Request::post(format!("{}/clone", source.path()))
                .with("newid", id)
                .with("name", name)
                .with("full", u8::from(args.full))
                .with_some("storage", storage.as_ref())
                .with_some("target", target.as_ref())
                .with_some("pool", args.pool.as_ref());
            let busy = storage.clone().unwrap_or_else(|| source.disk_storages().join(","));
            let _turn = self.session.enter(Gate::Clone(busy)).await;
            self.session.write(request).await?;
        }
        let mut vm = Vm { id, node: target.unwrap_or(source.node), config: source.config, ..Vm::default() };
        vm.config.retain(|key, _| !OWN_KEYS.contains(&&**key) && !is_slot(key, "unused"));
        vm.config.insert("name".into(), name.into());
        for nic in vm.macs().into_iter().map(|(slot, _)| slot.to_owned()).collect_vec() {
            vm.edit_properties(&nic, |nic| nic.remove("macaddr"));
        }
        relocate_all(&mut vm, storage.as_deref());
        Ok(vm)
    }

    /// Where to copy a VM's volumes: to the one storage that the task gives its disks, which spares moving them.
    pub fn target_storage(&self, vm: &Vm) -> Option<String> {
        let disks = self.wanted.disks.iter().filter(|disk| disk.fate == Fate::Present && vm.get(&disk.slot).is_some());
        let of_disks = || disks.filter_map(|disk| disk.storage.clone()).all_equal_value().ok();
        self.wanted.args.storage.clone().or_else(of_disks)
    }

    async fn are_shared(&self, storages: impl Iterator<Item = &String>) -> Result<bool> {
        for name in storages {
            if !self.session.storage(name).await?.flag("shared") {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn new_id(&self) -> Result<u64> {
        let (client, ledger) = (&self.session.client, &self.session.cluster.ledger);
        // The rehearsal of a real run must not use up an id.
        if self.mode == Mode::Rehearsal && !self.session.invocation.check {
            return Ok(self.wanted.id.unwrap_or_default());
        }
        if let Some(id) = self.wanted.id {
            ledger.claim(id);
            return Ok(id);
        }
        let lowest = scalar_text(&client.get("/cluster/nextid").await?).and_then(|id| id.parse().ok());
        let lowest: u64 = lowest.ok_or_else(|| Error::new("the cluster offers no free id"))?;
        let mut id = lowest;
        while !ledger.claim(id) || (id != lowest && client.is_id_taken(id).await?) {
            id += 1;
        }
        Ok(id)
    }
}
