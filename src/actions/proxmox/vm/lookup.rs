//! Finding the one VM that an id or a name stands for. "There is none" is said only when that is certain.

use itertools::Itertools;

use super::model::Vm;
use crate::actions::proxmox::session::Session;
use crate::clients::Patience;
use crate::clients::proxmox::{Depth, Error, Guest, Result};

/// Locks of tasks that make a VM or move it, during which its configuration is not to be believed.
const FORMATIVE_LOCKS: [&str; 4] = ["clone", "create", "migrate", "destroyed"];

#[derive(Clone, Copy, Default)]
pub struct Query<'a> {
    pub id: Option<u64>,
    pub name: Option<&'a str>,
    /// Where to look first.
    pub node: Option<&'a str>,
    /// The VM is about to be changed, so it must be free of any lock.
    pub for_writing: bool,
}

enum Sighting {
    Found(Vm),
    Missing,
    /// Worth another look, and otherwise an error.
    Unsettled(String),
}

impl Session<'_> {
    pub(super) async fn find(&self, query: Query<'_>) -> Result<Option<Vm>> {
        let (mut patience, mut is_announced) = (Patience::new(self.timeout), false);
        loop {
            let sighting = match query.id {
                Some(id) => self.by_id(id, query).await?,
                None => self.by_name(query).await?,
            };
            let obstacle = match sighting {
                Sighting::Missing => return Ok(None),
                Sighting::Unsettled(obstacle) => obstacle,
                Sighting::Found(vm) => match vm.get("lock") {
                    Some(lock) if query.for_writing || FORMATIVE_LOCKS.contains(&lock) => locked(vm.id, lock),
                    _ => return identified(vm, query.name).map(Some),
                },
            };
            if !std::mem::replace(&mut is_announced, true) {
                self.invocation.console.say(&format!("Waiting for up to {:?}: {obstacle}", self.timeout));
            }
            if !patience.wait().await {
                return Err(Error::new(format!("gave up after {:?}: {obstacle}", self.timeout)));
            }
        }
    }

    pub(super) async fn guests(&self, depth: Depth) -> Result<Vec<Guest>> {
        let mut guests = self.client.guests(depth).await?;
        if self.invocation.check {
            self.cluster.ledger.correct(&mut guests);
        }
        Ok(guests)
    }

    async fn by_id(&self, id: u64, query: Query<'_>) -> Result<Sighting> {
        if let Some(predicted) = self.prediction(id) {
            return Ok(predicted);
        }
        if let Some(node) = query.node {
            match self.read(&Guest { id, node: node.into(), ..Guest::default() }, query).await {
                Ok(Sighting::Unsettled(_)) => {}
                // The VM may have been moved off a node that is down.
                Err(error) if error.status.is_some_and(|status| status >= 595) => {}
                outcome => return outcome,
            }
        }
        if query.node.is_some() && !self.client.is_id_taken(id).await? {
            return Ok(Sighting::Missing);
        }
        match self.guests(Depth::Nameless).await?.into_iter().find(|guest| guest.id == id) {
            Some(guest) if guest.is_container => Err(Error::new(format!("the id {id} belongs to a container"))),
            Some(guest) => self.read(&guest, query).await,
            None if !self.client.is_id_taken(id).await? => Ok(Sighting::Missing),
            None => Err(Error::new(format!("the id {id} belongs to a guest that is hidden without VM.Audit on it"))),
        }
    }

    /// The cluster's list is enough to find a VM that its node confirms, but not to say that there is none.
    async fn by_name(&self, query: Query<'_>) -> Result<Sighting> {
        let name = query.name.unwrap_or_default();
        if let Some(guest) = only_one_named(name, &self.guests(Depth::Nameless).await?)?
            && let Sighting::Found(vm) = self.read(guest, query).await?
            && vm.get("name") == Some(name)
        {
            return Ok(Sighting::Found(vm));
        }
        let guests = self.guests(Depth::Everything).await?;
        if let Some(guest) = only_one_named(name, &guests)? {
            return self.read(guest, query).await;
        }
        let ledger = &self.cluster.ledger;
        for guest in guests.iter().filter(|it| it.name.is_none() && !it.is_container && !ledger.is_claimed(it.id)) {
            // It may be what an interrupted run began.
            if let Some(lock) = guest.lock.as_deref().filter(|lock| FORMATIVE_LOCKS.contains(lock)) {
                return Ok(Sighting::Unsettled(locked(guest.id, lock)));
            }
            if !guest.is_current && self.client.is_id_taken(guest.id).await? {
                let Guest { id, node, .. } = guest;
                let doubt = format!("the node {node} does not say whether VM {id} is named '{name}'; give a vmid");
                return Err(Error::new(doubt));
            }
        }
        Ok(Sighting::Missing)
    }

    fn prediction(&self, id: u64) -> Option<Sighting> {
        let predicted = self.cluster.ledger.prediction(id).filter(|_| self.invocation.check)?;
        Some(predicted.map_or(Sighting::Missing, Sighting::Found))
    }

    async fn read(&self, guest: &Guest, query: Query<'_>) -> Result<Sighting> {
        if let Some(predicted) = self.prediction(guest.id) {
            return Ok(predicted);
        }
        let read = if query.for_writing {
            Vm::read_for_writing(&self.client, &guest.node, guest.id).await
        } else {
            Vm::read(&self.client, &guest.node, guest.id, guest.is_current.then(|| guest.status == "running")).await
        };
        match read {
            Err(error) if error.is_not_here() => Ok(Sighting::Unsettled(error.message)),
            read => read.map(Sighting::Found),
        }
    }
}

fn locked(id: u64, lock: &str) -> String {
    format!("VM {id} is locked ({lock}). If no task is at work on it, run `qm unlock {id}` on its node")
}

pub fn only_one_named<'a>(name: &str, guests: &'a [Guest]) -> Result<Option<&'a Guest>> {
    let named = guests.iter().filter(|guest| !guest.is_container && guest.name.as_deref() == Some(name));
    named.at_most_one().map_err(|several| {
        let ids = several.map(|guest| guest.id).join(", ");
        Error::new(format!("the name '{name}' is ambiguous: the VMs {ids} all have it; give an id"))
    })
}

fn identified(vm: Vm, name: Option<&str>) -> Result<Vm> {
    match name.filter(|name| vm.get("name") != Some(name)) {
        Some(name) => {
            let (id, found) = (vm.id, vm.get("name").unwrap_or_default());
            Err(Error::new(format!("the id {id} belongs to the VM '{found}', not to '{name}'")))
        }
        None => Ok(vm),
    }
}
