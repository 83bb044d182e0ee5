//! Notifying handlers, and running those that were notified.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;

use super::batch::{Batch, Standing};
use super::walk::Frame;
use crate::data::{Result, Value, warn};
use crate::engine::{Abort, Event};
use crate::inventory::HostId;
use crate::playbook::{Step, Task};
use crate::template::is_template;
use crate::vars::{Subject, TaskVars};

#[derive(Default)]
pub(crate) struct Handlers {
    /// Kept by name, because an include may yet bring a handler that hides today's match.
    notifications: RefCell<HashMap<HostId, IndexSet<Arc<str>>>>,
    /// Who answers to each name, valid while the play has `known_groups` groups of handlers.
    answers: RefCell<HashMap<Arc<str>, Vec<Rc<Task>>>>,
    known_groups: Cell<usize>,
    due: RefCell<HashSet<(HostId, *const Task)>>,
}

impl Batch<'_> {
    pub fn notify(&self, host: HostId, notification: &Value) -> Result<()> {
        let name = notification.to_text();
        if !self.answering(&name)?.is_empty() {
            self.handlers.notifications.borrow_mut().entry(host).or_default().insert(name);
            return Ok(());
        }
        let missing = notification.error(format!(
            "The requested handler '{name}' was not found in either the main handlers list nor in the listening handlers list"
        ));
        let answers = self.handlers.answers.borrow();
        let missing = missing.suggest(&name, answers.keys().map(|known| &**known));
        if self.engine.settings().error_on_missing_handler {
            return Err(missing);
        }
        warn(missing);
        Ok(())
    }

    /// Handlers run in the order written. One that an earlier handler notifies runs in the same flush.
    pub async fn flush_handlers(&self, hosts: &[HostId], frame: Frame<'_>) -> Result<(), Abort> {
        self.mark_due(hosts)?;
        if self.handlers.due.borrow().is_empty() {
            return Ok(());
        }
        let handlers = self.play.level.play.handlers.borrow().concat();
        for handler in handlers {
            let is_due = |host: &HostId| self.handlers.due.borrow_mut().remove(&(*host, Rc::as_ptr(&handler)));
            let notified: Vec<_> = self.with_standing(hosts, Standing::Running).into_iter().filter(is_due).collect();
            if !notified.is_empty() {
                self.walk(&[Step::Task(handler)], &notified, Frame { in_handler: true, rest: None, ..frame }).await?;
                self.mark_due(&notified)?;
            }
        }
        Ok(())
    }

    /// The handlers that a host has been notified of and has not run.
    pub fn unhandled(&self, host: HostId) -> Vec<String> {
        if self.mark_due(&[host]).is_err() || self.handlers.due.borrow().is_empty() {
            return Vec::new();
        }
        let (groups, due) = (self.play.level.play.handlers.borrow(), self.handlers.due.borrow());
        groups
            .iter()
            .flatten()
            .filter(|handler| due.contains(&(host, Rc::as_ptr(handler))))
            .map(|handler| handler.written_title())
            .collect()
    }

    fn mark_due(&self, hosts: &[HostId]) -> Result<()> {
        for host in hosts {
            let names = self.handlers.notifications.borrow_mut().remove(host);
            for name in names.into_iter().flatten() {
                for handler in self.answering(&name)? {
                    if self.handlers.due.borrow_mut().insert((*host, Rc::as_ptr(&handler))) {
                        let title = handler.title(handler.name.as_ref().and_then(Value::as_str));
                        self.engine.emit(Event::Detail(&format!(
                            "NOTIFIED HANDLER {title} for {}",
                            self.engine.store.name(*host)
                        )));
                    }
                }
            }
        }
        Ok(())
    }

    /// The handler of this name, and every one that listens to it.
    pub fn answering(&self, name: &str) -> Result<Vec<Rc<Task>>> {
        let groups = self.play.level.play.handlers.borrow();
        if self.handlers.known_groups.replace(groups.len()) != groups.len() {
            let mut answers: HashMap<Arc<str>, Vec<Rc<Task>>> = HashMap::new();
            let (mut named, mut heard) = (HashSet::new(), HashSet::new());
            for handler in groups.iter().rev().flatten() {
                let own_name = self.handler_name(handler)?;
                let names =
                    own_name.iter().flat_map(|name| spellings(handler, name)).filter(|name| named.insert(name.clone()));
                let topics = handler
                    .listen
                    .iter()
                    .flat_map(|topic| spellings(handler, topic))
                    .filter(|topic| own_name.is_none() || heard.insert((topic.clone(), own_name.clone())));
                names.chain(topics).for_each(|name| answers.entry(name).or_default().push(handler.clone()));
            }
            self.handlers.answers.replace(answers);
        }
        Ok(self.handlers.answers.borrow().get(name).cloned().unwrap_or_default())
    }

    /// A name is rendered without a host. One that needs a host leaves the handler only its `listen` topics.
    fn handler_name(&self, handler: &Task) -> Result<Option<Arc<str>>> {
        let Some(name) = handler.name.as_ref().filter(|name| is_template(name)) else {
            return Ok(handler.name.as_ref().map(Value::to_text));
        };
        let scope = TaskVars::new(&self.engine.store, &self.place(handler), Subject::Nobody)?.scope();
        match self.engine.templar().render(name, &scope) {
            Ok(rendered) => Ok(rendered.map(|name| name.to_text())),
            Err(_) if !handler.listen.is_empty() => Ok(None),
            Err(error) => {
                warn(error.context(format!(
                    "Handler '{name}' is unusable because it has no listen topics and the name could not be templated"
                )));
                Ok(None)
            }
        }
    }
}

/// A role's handler also answers to `role : name` and `role : topic`, with or without the role's collection.
fn spellings(handler: &Task, name: &Arc<str>) -> Vec<Arc<str>> {
    let roles = handler.level.role.iter().flat_map(|role| [role.name.to_string(), role.full_name()]);
    roles.map(|role| format!("{role} : {name}").into()).chain([name.clone()]).collect()
}
