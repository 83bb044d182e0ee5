//! Everything that a run knows about its hosts.

use std::cell::{Cell, Ref, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::RunInfo;
use super::fact_cache::FactCache;
use super::facts::Facts;
use crate::data::{Map, Origin, Result, Value};
use crate::inventory::{HostId, Inventory};
use crate::settings::Settings;
use crate::template::Templar;

pub struct Store {
    pub templar: Rc<Templar>,
    pub settings: Rc<Settings>,
    inventory: RefCell<Inventory>,
    pub(super) extra_vars: Arc<Map>,
    /// The magic variables that hold for the whole run.
    pub(super) run_vars: Map,
    hosts: RefCell<HashMap<HostId, Rc<HostVars>, foldhash::fast::RandomState>>,
    /// Layers that were read in an earlier one are out of date.
    generation: Cell<u64>,
    fact_cache: Option<FactCache>,
}

/// Whose variables a scope shows.
#[derive(Clone)]
pub enum Subject {
    /// While loading, and for the play's own keywords.
    Nobody,
    Host(HostId),
    /// A `delegate_to` that the inventory does not know, which has only the variables of `all`.
    Stranger(Arc<str>),
}

/// Highest first.
pub(super) type Layers = Rc<[Arc<Map>]>;

#[derive(Default)]
pub(super) struct HostVars {
    /// The inventory's layers depend on the playbook's folder, whose `group_vars` count too.
    inventory: RefCell<Option<(PathBuf, u64, Layers)>>,
    pub facts: RefCell<Facts>,
    pub included: RefCell<Map>,
    /// From `set_fact` and `register`.
    pub assigned: RefCell<Map>,
    /// In a dry run, what a task that was passed over might have set, with that task's place.
    pub in_doubt: RefCell<HashMap<Arc<str>, Option<Origin>>>,
}

impl Store {
    pub fn new(
        inventory: Inventory,
        templar: Rc<Templar>,
        settings: Rc<Settings>,
        extra_vars: Arc<Map>,
        run: &RunInfo,
    ) -> Result<Store> {
        Ok(Store {
            run_vars: run.variables(&settings),
            fact_cache: FactCache::open(&settings)?,
            inventory: RefCell::new(inventory),
            hosts: RefCell::default(),
            generation: Cell::new(0),
            templar,
            settings,
            extra_vars,
        })
    }

    pub fn inventory(&self) -> Ref<'_, Inventory> {
        self.inventory.borrow()
    }

    pub fn name(&self, host: HostId) -> Arc<str> {
        self.inventory().name(host).clone()
    }

    /// Follow it with `forget_inventory_vars` for the hosts that it affects.
    pub fn change_inventory<T>(&self, change: impl FnOnce(&mut Inventory) -> T) -> T {
        change(&mut self.inventory.borrow_mut())
    }

    /// Makes one host's variables, or every host's, be read from the inventory again.
    pub fn forget_inventory_vars(&self, host: Option<HostId>) {
        match host {
            Some(host) => self.hosts.borrow().get(&host).into_iter().for_each(|vars| drop(vars.inventory.take())),
            None => self.generation.update(|generation| generation + 1),
        }
    }

    /// The first of `names` that the inventory itself gives a host.
    pub fn inventory_variable(&self, host: HostId, names: &[&str], playbook_dir: &Path) -> Result<Option<Value>> {
        let (_, layers) = self.variables_of(&Subject::Host(host), playbook_dir)?;
        Ok(names.iter().find_map(|name| layers.iter().find_map(|layer| layer.get(*name)).cloned()))
    }

    pub fn is_extra_var(&self, name: &str) -> bool {
        self.extra_vars.contains_key(name)
    }

    pub fn assign(&self, host: HostId, vars: &Map) {
        self.host(host).assigned.borrow_mut().update(vars);
    }

    pub fn include(&self, host: HostId, vars: &Map) {
        self.settings.hash_behaviour.combine(&mut self.host(host).included.borrow_mut(), vars);
    }

    pub fn add_facts(&self, host: HostId, facts: &Map) {
        let vars = self.host(host);
        vars.facts.borrow_mut().add(facts);
        if let Some(cache) = &self.fact_cache {
            cache.write(&self.name(host), vars.facts.borrow().as_gathered());
        }
    }

    pub fn clear_facts(&self, host: HostId) {
        self.host(host).facts.take();
        if let Some(cache) = &self.fact_cache {
            cache.remove(&self.name(host));
        }
    }

    pub fn has_gathered_facts(&self, host: HostId) -> bool {
        self.has_fact(host, "module_setup")
    }

    pub fn has_fact(&self, host: HostId, name: &str) -> bool {
        self.host(host).facts.borrow().as_gathered().get(name).is_some_and(Value::is_truthy)
    }

    /// Whoever reads the variable from now on has read a placeholder, even if it is undefined.
    pub fn doubt(&self, host: HostId, name: Arc<str>, task: Option<Origin>) {
        self.host(host).in_doubt.borrow_mut().insert(name, task);
    }

    pub fn end_doubt(&self, host: HostId, name: &str) {
        self.host(host).in_doubt.borrow_mut().remove(name);
    }

    pub fn is_in_doubt(&self, host: HostId, name: &str) -> bool {
        self.host(host).in_doubt.borrow().contains_key(name)
    }

    pub(super) fn host(&self, host: HostId) -> Rc<HostVars> {
        let create = || {
            let vars = HostVars::default();
            if let Some(facts) = self.fact_cache.as_ref().and_then(|cache| cache.read(&self.name(host))) {
                vars.facts.borrow_mut().add(&facts);
            }
            Rc::new(vars)
        };
        self.hosts.borrow_mut().entry(host).or_insert_with(create).clone()
    }

    /// A subject's own variables, and those that the inventory gives it.
    pub(super) fn variables_of(
        &self,
        subject: &Subject,
        playbook_dir: &Path,
    ) -> Result<(Option<Rc<HostVars>>, Layers)> {
        let read = |host: Option<HostId>| -> Result<Layers> {
            let (inventory, folders, loader) = (self.inventory(), [playbook_dir.into()], self.templar.loader());
            let layers = host.map_or_else(
                || inventory.common_layers(&folders, loader),
                |host| inventory.layers(host, &folders, loader),
            );
            Ok(layers?.into_iter().rev().collect())
        };
        let host = match subject {
            Subject::Nobody => return Ok((None, Layers::default())),
            Subject::Stranger(_) => return Ok((Some(Rc::default()), read(None)?)),
            Subject::Host(host) => *host,
        };
        let (vars, generation) = (self.host(host), self.generation.get());
        let known = vars
            .inventory
            .borrow()
            .as_ref()
            .filter(|(folder, read_in, _)| folder.as_os_str() == playbook_dir.as_os_str() && *read_in == generation)
            .map(|(.., layers)| layers.clone());
        let layers = match known {
            Some(layers) => layers,
            None => vars.inventory.borrow_mut().insert((playbook_dir.into(), generation, read(Some(host))?)).2.clone(),
        };
        Ok((Some(vars), layers))
    }
}
