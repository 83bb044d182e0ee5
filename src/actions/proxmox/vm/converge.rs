//! From the VM that is to the one that is wanted. Each step is decided from the cluster's present state, so the
//! next run takes up wherever one was interrupted.

use std::collections::BTreeSet;

use super::args::State;
use super::change::Change;
use super::cloud_init::is_cloud_init_key;
use super::devices::Fate;
use super::lookup::Query;
use super::model::Vm;
use super::wanted::Wanted;
use crate::actions::proxmox::session::Session;
use crate::clients::Patience;
use crate::clients::proxmox::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Steps change only the model.
    Rehearsal,
    Real,
}

pub struct Convergence<'a> {
    pub session: &'a Session<'a>,
    pub wanted: &'a Wanted<'a>,
    pub mode: Mode,
    pub before: Option<Vm>,
    pub after: Option<Vm>,
    pub changed: bool,
    pub created: bool,
    /// Cloud-init keys written to a running VM. They wait for a restart, though the server does not list them so.
    pub unseen: BTreeSet<String>,
}

impl<'a> Convergence<'a> {
    /// Starts over whenever someone else was quicker.
    pub async fn run(session: &'a Session<'a>, wanted: &'a Wanted<'a>, mode: Mode) -> Result<Convergence<'a>> {
        let (before, after, unseen) = (None, None, BTreeSet::new());
        let mut this = Convergence { session, wanted, mode, before, after, changed: false, created: false, unseen };
        let mut patience = Patience::new(session.timeout);
        loop {
            match this.attempt().await {
                Ok(after) => return Ok(Convergence { after, ..this }),
                Err(error) if error.is_lost_race() && patience.wait().await => {}
                Err(error) => return Err(error.context(wanted)),
            }
        }
    }

    async fn attempt(&mut self) -> Result<Option<Vm>> {
        let args = self.wanted.args;
        let (name, node, for_writing) = (args.name.as_deref(), args.node.as_deref(), self.mode == Mode::Real);
        let found = self.session.find(Query { id: self.wanted.id, name, node, for_writing }).await?;
        if !self.changed {
            self.before.clone_from(&found);
        }
        let mut vm = match (found, args.state) {
            (None, State::Absent) => return Ok(None),
            (Some(mut vm), State::Absent) => return self.destroy(&mut vm).await.map(|()| None),
            (Some(vm), _) => vm,
            (None, _) => self.create().await?,
        };
        if matches!(args.state, State::Stopped | State::Template | State::Restarted) {
            self.shut_down(&mut vm).await?;
        }
        self.place(&mut vm).await?;
        self.configure(&mut vm).await?;
        self.fit_disks(&mut vm).await?;
        self.finish(&mut vm).await?;
        Ok(Some(vm))
    }

    async fn destroy(&mut self, vm: &mut Vm) -> Result<()> {
        if vm.is_on("protection") {
            return Err(Error::new("it is protected from removal; first set `config: {protection: false}`"));
        }
        if vm.is_running {
            self.apply(Change::PowerOff, vm).await?;
        }
        self.apply(Change::Destroy, vm).await
    }

    async fn shut_down(&mut self, vm: &mut Vm) -> Result<()> {
        if !vm.is_running {
            return Ok(());
        }
        self.apply(Change::Shutdown { limit: self.wanted.shutdown_timeout, force: self.wanted.args.force_stop }, vm)
            .await
    }

    async fn place(&mut self, vm: &mut Vm) -> Result<()> {
        match self.wanted.args.node.clone() {
            Some(node) if node != vm.node && !vm.is_running => {
                self.apply(Change::Migrate { node, storage: self.target_storage(vm) }, vm).await
            }
            _ => Ok(()),
        }
    }

    async fn configure(&mut self, vm: &mut Vm) -> Result<()> {
        // A VM that was made from nothing got all of this with its creation.
        let is_fresh = self.created && self.wanted.args.clone.is_none();
        let edits = self.wanted.edits(vm, self.created)?;
        if is_fresh || edits.is_empty() {
            return Ok(());
        }
        let unseen: Vec<_> = edits.keys().filter(|key| vm.is_running && is_cloud_init_key(key)).cloned().collect();
        self.apply(Change::Configure(edits), vm).await?;
        self.unseen.extend(unseen);
        Ok(())
    }

    async fn fit_disks(&mut self, vm: &mut Vm) -> Result<()> {
        for disk in &self.wanted.disks {
            let Some(live) = vm.drive(&disk.slot) else { continue };
            let slot = || disk.slot.clone();
            if disk.fate == Fate::Absent {
                self.apply(Change::DestroyDisk(slot()), vm).await?;
            } else if disk.fate == Fate::Present {
                let growth = disk.growth(&live)?;
                if let Some(storage) = disk.storage.clone().filter(|storage| live.storage() != Some(storage)) {
                    self.apply(Change::MoveDisk { slot: slot(), storage }, vm).await?;
                }
                if let Some(size) = growth {
                    self.apply(Change::GrowDisk { slot: slot(), size }, vm).await?;
                }
            }
        }
        Ok(())
    }

    async fn finish(&mut self, vm: &mut Vm) -> Result<()> {
        let args = self.wanted.args;
        let should_run = match args.state {
            State::Template if !vm.is_on("template") => return self.apply(Change::MakeTemplate, vm).await,
            State::Started | State::Restarted if vm.is_on("template") => {
                return Err(Error::new("it is a template, which cannot be started"));
            }
            State::Started | State::Restarted => true,
            _ => vm.is_running,
        };
        if should_run && args.wait_for_address && !vm.has_agent() {
            return Err(Error::new("wait_for_address needs the guest agent; set `agent: true`"));
        }
        if args.apply_pending && vm.is_running && !(vm.pending.is_empty() && self.unseen.is_empty()) {
            // One step, so that an interruption cannot leave the VM stopped.
            self.apply(Change::Reboot { limit: self.wanted.shutdown_timeout }, vm).await?;
            self.unseen.clear();
        }
        if should_run && !vm.is_running {
            self.apply(Change::Start, vm).await?;
        }
        Ok(())
    }

    async fn apply(&mut self, change: Change, vm: &mut Vm) -> Result<()> {
        if self.mode == Mode::Real {
            match self.session.write(change.request(vm)).await {
                Err(error) if matches!(change, Change::Start) && error.mentions("already running") => {}
                outcome => outcome?,
            }
        }
        self.changed = true;
        change.predict(vm);
        if self.mode == Mode::Rehearsal || matches!(change, Change::Destroy) {
            return Ok(());
        }
        *vm = self.reread(vm).await?;
        // A reboot's task ends before the start, and under high availability any task only files a request.
        if let Some(should_run) = change.power().filter(|should_run| *should_run != vm.is_running) {
            let mut patience = Patience::new(self.wanted.shutdown_timeout);
            while vm.read_power(&self.session.client).await? != should_run {
                if !patience.wait().await {
                    return Err(Error::new(format!("{} succeeded, but it is {}", change.request(vm), vm.status())));
                }
            }
            *vm = self.reread(vm).await?;
        }
        Ok(())
    }

    pub async fn reread(&self, vm: &Vm) -> Result<Vm> {
        let query = Query { id: Some(vm.id), name: vm.get("name"), node: Some(&vm.node), for_writing: true };
        self.session.find(query).await?.ok_or_else(|| Error::new("someone else has removed it"))
    }
}
