//! `delegate_to`.

use std::sync::Arc;

use super::looping::Job;
use crate::data::{Result, secrets};
use crate::engine::verdict::Delegate;
use crate::playbook::Keyword;
use crate::transport::Endpoint;
use crate::vars::{ConnectionVariable, Subject};

impl Job<'_> {
    /// Decides where the current item runs. As in Ansible this comes before `when`, which can read the delegate's variables.
    pub fn choose_delegate(&self) -> Result<Option<Delegate>> {
        self.vars.set_delegate(None);
        let keywords = self.keywords();
        // Written empty, it undoes an outer one. A template that comes out empty must not fall back on the task's host.
        if self.task.level.values(Keyword::DelegateTo).next().is_some_and(|written| written.as_str() == Some("")) {
            return Ok(None);
        }
        let Some(name) = keywords.value(Keyword::DelegateTo)? else { return Ok(None) };
        if !name.is_truthy() {
            return Err(name.error("Empty hostname produced from delegate_to"));
        }
        let name = name.to_text();
        let subject = self.find_delegate(&name)?;
        let host = if let Subject::Host(host) = subject { Some(host) } else { None };
        let vars = self.vars.delegated_to(subject)?;
        self.vars.set_delegate(Some((name.clone(), vars.clone())));
        // The address is only for show. A task that connects reports what is wrong with it.
        let reader = self.target_reader(&vars);
        let address = reader.address().ok().filter(|_| reader.endpoint().ok() != Some(Endpoint::Local));
        let takes_facts = keywords.bool(Keyword::DelegateFacts)? == Some(true);
        let address = address.filter(|address| *address != name).map(|address| secrets::mask(&address).into());
        // A name from the inventory is printed everywhere, and facts are kept under it.
        let name = if host.is_some() { name } else { secrets::mask(&name).into() };
        Ok(Some(Delegate { address: address.unwrap_or_else(|| Arc::clone(&name)), name, host, takes_facts }))
    }

    /// A delegate is known by its name in the inventory, or else by its address there.
    fn find_delegate(&self, name: &str) -> Result<Subject> {
        let inventory = self.engine.store.inventory();
        if let Some(host) = inventory.host(name) {
            return Ok(Subject::Host(host));
        }
        if let Some(known) = self.round.delegates.borrow().get(name) {
            return Ok(known.clone());
        }
        let mut subject = Subject::Stranger(name.into());
        for host in inventory.hosts() {
            let own = self.engine.store.inventory_variable(
                host,
                ConnectionVariable::Host.names(),
                self.vars.playbook_dir(),
            )?;
            if own.is_some_and(|address| address.as_str() == Some(name)) {
                subject = Subject::Host(host);
                break;
            }
        }
        self.round.delegates.borrow_mut().insert(name.into(), subject.clone());
        Ok(subject)
    }
}
