//! What a finished task leaves behind: variables, facts, notifications, statistics and inventory changes.

use super::batch::Batch;
use super::round::{Finished, Round};
use crate::actions::Effect;
use crate::data::{Diagnostic, Result, warn};
use crate::engine::{Engine, Status, Verdict};
use crate::inventory::HostId;

impl Batch<'_> {
    pub fn apply_effects(&self, round: &Round, finished: &Finished) -> Result<()> {
        let Finished { host, verdict, registered } = finished;
        // What a task that runs once learns, the whole batch learns.
        let hosts = if round.runs_once { self.hosts } else { std::slice::from_ref(host) };
        if matches!(verdict.status(), Status::Ok | Status::Changed) {
            for part in verdict.parts() {
                self.keep_facts(part, hosts);
                if verdict.result.changed {
                    part.notify.iter().try_for_each(|name| self.notify(*host, name))?;
                }
            }
        }
        if !registered.is_empty() {
            hosts.iter().for_each(|host| self.engine.store.assign(*host, registered));
        }
        Ok(())
    }

    fn keep_facts(&self, verdict: &Verdict, hosts: &[HostId]) {
        let store = &self.engine.store;
        let owners = match verdict.delegate.as_ref().filter(|delegate| delegate.takes_facts) {
            Some(delegate) if delegate.host.is_none() => {
                warn(Diagnostic::new(format!(
                    "facts delegated to {} are dropped, as it is not in the inventory",
                    delegate.name
                )));
                &[]
            }
            Some(delegate) => delegate.host.as_slice(),
            None => hosts,
        };
        if let Some(facts) = &verdict.result.facts {
            owners.iter().for_each(|owner| store.add_facts(*owner, facts));
        }
        for effect in &verdict.result.effects {
            match effect {
                Effect::SetFacts { facts, cacheable } => owners.iter().for_each(|owner| {
                    store.assign(*owner, facts);
                    if *cacheable {
                        store.add_facts(*owner, facts);
                    }
                }),
                Effect::IncludeVars(vars) => owners.iter().for_each(|owner| store.include(*owner, vars)),
                Effect::SetStats { data, per_host: false, aggregate } => {
                    self.engine.stats.borrow_mut().set_custom(None, data, *aggregate)
                }
                Effect::SetStats { data, aggregate, .. } => {
                    hosts.iter().for_each(|host| {
                        self.engine.stats.borrow_mut().set_custom(Some(store.name(*host)), data, *aggregate)
                    });
                }
                Effect::AddHost { .. } | Effect::JoinGroup { .. } => {}
            }
        }
    }
}

impl Engine {
    /// Happens at once, since whether it changed anything is the task's result.
    pub(crate) fn change_inventory(&self, effect: &Effect, task_host: &str) -> Result<bool> {
        let find = |name: &str| self.store.inventory().host(name);
        match effect {
            Effect::AddHost { name, groups, vars } => {
                let changed =
                    self.store.change_inventory(|inventory| inventory.add_host(name, groups, vars.clone()))?;
                self.store.forget_inventory_vars(find(name));
                Ok(changed)
            }
            Effect::JoinGroup { group, parents } => {
                let Some(host) = find(task_host) else { return Ok(false) };
                let changed = self.store.change_inventory(|inventory| inventory.group_by(host, group, parents))?;
                // New parents change what the group's other members inherit.
                self.store.forget_inventory_vars(Some(host).filter(|_| parents == &["all"]));
                Ok(changed)
            }
            _ => Ok(false),
        }
    }
}
