//! What one host sees at one place. `TaskVars::search` is the order of precedence.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;

use super::connection::is_password;
use super::facts::Facts;
use super::magic::{PLACE_NAMES, ansible_version, path_value};
use super::play::PLAY_NAMES;
use super::store::{HostVars, Layers};
use super::{ConnectionVariable, Place, Reads, Store, Subject};
use crate::data::{Map, Marks, Origin, Result, Value, secrets, without_warnings};
use crate::settings::HashBehaviour;
use crate::template::{Scope, Variables};

pub struct TaskVars {
    store: Rc<Store>,
    place: Rc<Place>,
    subject: Subject,
    /// Set for a host seen through `hostvars`, which has nothing of the play or the task.
    is_bare: bool,
    host: Option<Rc<HostVars>>,
    inventory: Layers,
    /// Lowest first.
    files: RefCell<Vec<Arc<Map>>>,
    /// The loop's item, and what the task itself has registered or set so far.
    locals: RefCell<Map>,
    /// `delegate_to` as rendered, and the variables of that host.
    delegate: RefCell<Option<(Arc<str>, Rc<TaskVars>)>>,
    pub reads: Rc<Reads>,
}

/// One source of variables.
enum Layer<'a> {
    /// With what to call it.
    Map(&'static str, &'a Map),
    Magic,
    Facts(&'a HostVars),
}

/// One of the values that compete for a name.
#[derive(PartialEq)]
pub struct Definition {
    pub source: &'static str,
    pub value: Value,
    pub origin: Option<Origin>,
}

impl TaskVars {
    pub fn new(store: &Rc<Store>, place: &Rc<Place>, subject: Subject) -> Result<Rc<TaskVars>> {
        TaskVars::with_files(store, place, subject, Rc::default())
    }

    fn with_files(store: &Rc<Store>, place: &Rc<Place>, subject: Subject, reads: Rc<Reads>) -> Result<Rc<TaskVars>> {
        let vars = Rc::new(TaskVars::without_files(store, place, subject, false, reads)?);
        if !place.level.play.vars_files.is_empty() {
            let strict = matches!(vars.subject, Subject::Host(host) if store.has_gathered_facts(host));
            place.read_files(&store.templar, &vars.scope(), strict, |layer| {
                vars.files.borrow_mut().push(layer.clone())
            })?;
        }
        Ok(vars)
    }

    fn without_files(
        store: &Rc<Store>,
        place: &Rc<Place>,
        subject: Subject,
        is_bare: bool,
        reads: Rc<Reads>,
    ) -> Result<TaskVars> {
        let (host, inventory) = store.variables_of(&subject, &place.level.play.directory)?;
        let (store, place) = (store.clone(), place.clone());
        Ok(TaskVars {
            store,
            place,
            subject,
            is_bare,
            host,
            inventory,
            files: RefCell::default(),
            locals: RefCell::default(),
            delegate: RefCell::default(),
            reads,
        })
    }

    pub fn scope(self: &Rc<TaskVars>) -> Scope {
        self.clone()
    }

    /// The variables that a delegated task connects with. As in Ansible, `inventory_hostname` stays the task's host.
    pub fn delegated_to(&self, subject: Subject) -> Result<Rc<TaskVars>> {
        let vars = TaskVars::with_files(&self.store, &self.place, subject, self.reads.clone())?;
        vars.set_locals(&self.locals.borrow());
        vars.set_local("inventory_hostname", self.subject_name().into());
        Ok(vars)
    }

    pub fn set_delegate(&self, delegate: Option<(Arc<str>, Rc<TaskVars>)>) {
        self.delegate.replace(delegate);
    }

    pub fn delegate(&self) -> Option<Rc<TaskVars>> {
        self.delegate.borrow().as_ref().map(|(_, vars)| vars.clone())
    }

    pub fn set_local(&self, name: impl Into<Value>, value: Value) {
        self.locals.borrow_mut().set(name, value);
    }

    pub fn has_local(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.locals.borrow().keys().filter_map(Value::as_str).any(is_wanted)
    }

    pub fn set_locals(&self, vars: &Map) {
        self.locals.borrow_mut().update(vars);
    }

    /// Shows this task the facts that it has just gathered, which the host gets only when the task ends.
    pub fn preview_facts(&self, gathered: &Map) {
        let mut facts = Facts::default();
        facts.add(gathered);
        let mut namespaced =
            self.defined("ansible_facts").and_then(|known| known.as_map().cloned()).unwrap_or_default();
        namespaced.update(facts.namespaced().as_map().unwrap_or(&Map::new()));
        self.set_local("ansible_facts", namespaced.into());
        for name in gathered.names() {
            if let Some(fact) = facts.injected(&name, self.store.settings.inject_facts_as_vars) {
                self.set_local(name, fact.clone());
            }
        }
    }

    pub fn playbook_dir(&self) -> &Path {
        &self.place.level.play.directory
    }

    /// The name that the inventory or `delegate_to` gave.
    pub fn subject_name(&self) -> Option<Arc<str>> {
        match &self.subject {
            Subject::Nobody => None,
            Subject::Host(host) => Some(self.store.name(*host)),
            Subject::Stranger(name) => Some(name.clone()),
        }
    }

    /// A variable that some layer defines, as opposed to one that is only implied.
    pub fn defined(&self, name: &str) -> Option<Value> {
        if self.store.settings.hash_behaviour == HashBehaviour::Replace {
            return self
                .search(Some(name), |layer| {
                    self.read(&layer, name).map_or(ControlFlow::Continue(()), ControlFlow::Break)
                })
                .break_value();
        }
        let mut merged = Map::new();
        for definition in self.definitions(name).into_iter().rev() {
            HashBehaviour::Merge.combine(&mut merged, &Map::new().with(name, definition.value));
        }
        merged.take(name)
    }

    /// All that define a variable, the winner first.
    pub fn definitions(&self, name: &str) -> Vec<Definition> {
        let mut found: Vec<Definition> = Vec::new();
        let _ = self.search::<()>(Some(name), |layer| {
            let (source, key) = match layer {
                Layer::Map(source, vars) => (source, vars.get_key_value(name).and_then(|(key, _)| key.origin)),
                Layer::Magic => ("magic", None),
                Layer::Facts(_) => ("facts", None),
            };
            let marks = if is_password(name) { Marks::SECRET } else { Marks::NONE };
            let definition = self.read(&layer, name).map(|value| Definition {
                source,
                origin: key.or(value.origin),
                value: value.marked(marks),
            });
            // The variables of an include, or of a public role, stand in two layers.
            found.extend(
                definition.filter(|new| new.origin.is_none() || found.iter().all(|known| known.origin != new.origin)),
            );
            ControlFlow::Continue(())
        });
        found
    }

    /// Visits every layer, from the highest precedence to the lowest. It may pass over those that lack `name`.
    fn search<T>(&self, name: Option<&str>, mut visit: impl FnMut(Layer) -> ControlFlow<T>) -> ControlFlow<T> {
        let place = Some(&*self.place).filter(|_| !self.is_bare);
        visit(Layer::Map("this task", &self.locals.borrow()))?;
        visit(Layer::Magic)?;
        visit(Layer::Map("extra vars", &self.store.extra_vars))?;
        place
            .iter()
            .flat_map(|place| &place.parameters)
            .try_for_each(|layer| visit(Layer::Map("parameters", layer)))?;
        if let Some(host) = &self.host {
            visit(Layer::Map("set_fact", &host.assigned.borrow()))?;
            visit(Layer::Map("include_vars", &host.included.borrow()))?;
        }
        if let Some(place) = place {
            let mut vars = place.vars.iter().chain(place.exports.vars.layers(name));
            vars.try_for_each(|layer| visit(Layer::Map("task, role vars", layer)))?;
            self.files.borrow().iter().rev().try_for_each(|layer| visit(Layer::Map("vars_files", layer)))?;
            visit(Layer::Map("play vars", &place.play_vars))?;
        }
        if let Some(host) = &self.host {
            visit(Layer::Facts(host))?;
        }
        self.inventory.iter().try_for_each(|layer| visit(Layer::Map("inventory", layer)))?;
        place
            .iter()
            .flat_map(|place| place.defaults.iter().chain(place.exports.defaults.layers(name)))
            .try_for_each(|layer| visit(Layer::Map("role defaults", layer)))
    }

    fn read(&self, layer: &Layer, name: &str) -> Option<Value> {
        match layer {
            Layer::Map(_, vars) => Variables::get(*vars, name),
            Layer::Magic => self.magic(name),
            Layer::Facts(host) if name == "ansible_facts" => Some(host.facts.borrow().namespaced()),
            Layer::Facts(host) => host.facts.borrow().injected(name, self.store.settings.inject_facts_as_vars).cloned(),
        }
    }

    fn magic(&self, name: &str) -> Option<Value> {
        match name {
            "groups" => Some(self.store.inventory().groups()),
            "playbook_dir" => Some(path_value(self.playbook_dir())),
            "ansible_delegated_vars" => self.delegate.borrow().as_ref().map(|(name, vars)| {
                let names = vars.names().into_iter().chain(["ansible_host".into()]);
                let all: Map = names.filter_map(|name| Some((name.clone(), vars.get(&name)?))).collect();
                Map::new().with(name.clone(), all).into()
            }),
            _ if self.is_bare => Variables::get(&self.store.run_vars, name),
            _ => Variables::get(&self.store.run_vars, name)
                .or_else(|| self.place.magic(name))
                .or_else(|| self.place.play.as_ref()?.magic(name)),
        }
    }

    /// `ansible_host` and its kin can be read without having been set: under another name, or as a keyword or default.
    fn implied(&self, name: &str) -> Option<Value> {
        match name {
            "ansible_version" => return Some(ansible_version()),
            "ansible_shell_executable" if !self.is_bare => return Some(self.store.settings.executable.as_str().into()),
            _ => {}
        }
        let variable = ConnectionVariable::IMPLIED.into_iter().find(|variable| variable.names().contains(&name))?;
        let host_name = self.subject_name().filter(|_| !self.is_bare)?;
        if let Some(delegate) = self.delegate() {
            return delegate.get(name);
        }
        let settings = &self.store.settings;
        let of_keyword = || self.place.level.values(variable.keyword()?).next().cloned();
        variable.names().iter().find_map(|other| self.defined(other)).or_else(of_keyword).or_else(|| match variable {
            ConnectionVariable::Connection => Some(settings.transport.as_str().into()),
            ConnectionVariable::Host => Some(host_name.into()),
            ConnectionVariable::Port => settings.remote_port.map(|port| i64::from(port).into()),
            ConnectionVariable::User => settings.remote_user.as_deref().map(Value::from),
            ConnectionVariable::PrivateKeyFile => settings.private_key_file.as_deref().map(path_value),
            _ => Some((settings.timeout as i64).into()),
        })
    }
}

impl Variables for TaskVars {
    fn get(&self, name: &str) -> Option<Value> {
        if let Some(origin) = self.host.as_ref().and_then(|host| host.in_doubt.borrow().get(name).copied()) {
            self.reads.note(&Value::NULL.marked(Marks::PLACEHOLDER).at(origin));
        }
        let mut value = self.defined(name).or_else(|| self.implied(name))?;
        if is_password(name) {
            secrets::note_all(&value);
            value.marks |= Marks::SECRET;
        }
        self.reads.note(&value);
        Some(value)
    }

    fn note_read(&self, marks: Marks) {
        self.reads.note_marks(marks);
    }

    fn names(&self) -> Vec<Arc<str>> {
        let mut layers = Vec::new();
        let _ = self.search::<()>(None, |layer| {
            let candidates: Vec<Arc<str>> = match &layer {
                Layer::Map(_, vars) => vars.names(),
                Layer::Facts(host) => {
                    host.facts.borrow().as_gathered().names().into_iter().chain(["ansible_facts".into()]).collect()
                }
                Layer::Magic => {
                    let fixed = ["groups", "playbook_dir"].into_iter().chain(PLACE_NAMES).chain(PLAY_NAMES);
                    fixed.map(Arc::from).chain(self.store.run_vars.names()).collect()
                }
            };
            let is_set = |name: &Arc<str>| matches!(layer, Layer::Map(..)) || self.read(&layer, name).is_some();
            layers.push(candidates.into_iter().filter(is_set).collect::<Vec<_>>());
            ControlFlow::Continue(())
        });
        layers
            .into_iter()
            .rev()
            .flatten()
            .chain(["ansible_version".into()])
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect()
    }

    fn of_host(&self, name: &str) -> Option<Scope> {
        let host = self.store.inventory().host(name)?;
        self.reads.other_host.set(Some(host));
        let vars = TaskVars::without_files(&self.store, &self.place, Subject::Host(host), true, self.reads.clone());
        Some(Rc::new(vars.map_err(|error| self.reads.fault.replace(Some(error))).ok()?))
    }

    fn host_names(&self) -> Value {
        self.store.inventory().groups().get("all").cloned().unwrap_or_default()
    }

    fn matching_hosts(&self, pattern: &str) -> Result<Vec<Arc<str>>> {
        // A pattern that matches nothing is an answer here, whatever `host_pattern_mismatch` says.
        let hosts = without_warnings(|| self.store.inventory().matching(&[pattern]).unwrap_or_default());
        Ok(hosts.into_iter().map(|host| self.store.name(host)).collect())
    }

    fn action(&self) -> Option<Arc<str>> {
        self.place.action.clone()
    }
}
