//! The variables that say which hosts a running play has.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

use crate::data::Value;

pub(super) const PLAY_NAMES: [&str; 5] =
    ["ansible_play_name", "ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch", "play_hosts"];

pub struct PlayVars {
    name: Value,
    all: RefCell<Value>,
    batch: Value,
    removed: RefCell<HashSet<Arc<str>>>,
    /// `all` and `batch` without the removed hosts, made when first read after a change.
    remaining: RefCell<Option<(Value, Value)>>,
}

impl PlayVars {
    /// `all` and `batch` are lists of host names.
    pub fn new(name: &str, all: Value, batch: Value) -> PlayVars {
        PlayVars {
            name: name.into(),
            all: all.into(),
            batch,
            removed: RefCell::default(),
            remaining: RefCell::default(),
        }
    }

    pub fn set_all(&self, all: Value) {
        self.all.replace(all);
        self.remaining.take();
    }

    /// Notes that a host has failed, been lost or ended its play.
    pub fn remove(&self, host: Arc<str>) {
        self.removed.borrow_mut().insert(host);
        self.remaining.take();
    }

    pub(super) fn magic(&self, name: &str) -> Option<Value> {
        match name {
            "ansible_play_name" => Some(self.name.clone()),
            "ansible_play_hosts_all" => Some(self.all.borrow().clone()),
            "ansible_play_hosts" => Some(self.remaining().0),
            "ansible_play_batch" | "play_hosts" => Some(self.remaining().1),
            _ => None,
        }
    }

    fn remaining(&self) -> (Value, Value) {
        let removed = self.removed.borrow();
        let filter = |hosts: &Value| match removed.is_empty() {
            true => hosts.clone(),
            false => hosts.as_items().iter().filter(|host| !removed.contains(&host.to_text())).cloned().collect(),
        };
        self.remaining.borrow_mut().get_or_insert_with(|| (filter(&self.all.borrow()), filter(&self.batch))).clone()
    }
}
