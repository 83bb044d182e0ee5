//! What this run knows that the cluster cannot tell: the ids that it is about to use, and what check mode predicted.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};

use super::model::Vm;
use crate::clients::proxmox::Guest;

#[derive(Default)]
pub struct Ledger {
    claimed: RefCell<HashSet<u64>>,
    /// None for a VM that would be gone.
    predicted: RefCell<BTreeMap<u64, Option<Vm>>>,
}

impl Ledger {
    /// False if another task has the id. The server reserves none.
    pub(super) fn claim(&self, id: u64) -> bool {
        self.claimed.borrow_mut().insert(id)
    }

    pub(super) fn is_claimed(&self, id: u64) -> bool {
        self.claimed.borrow().contains(&id)
    }

    pub(super) fn predict(&self, before: Option<&Vm>, after: Option<&Vm>) {
        self.predicted.borrow_mut().extend(after.or(before).map(|vm| (vm.id, after.cloned())));
    }

    pub(super) fn prediction(&self, id: u64) -> Option<Option<Vm>> {
        self.predicted.borrow().get(&id).cloned()
    }

    /// Makes a listing what it would be by now.
    pub(super) fn correct(&self, guests: &mut Vec<Guest>) {
        let predicted = self.predicted.borrow();
        guests.retain(|guest| !predicted.contains_key(&guest.id));
        guests.extend(predicted.values().flatten().map(|vm| {
            let name = vm.get("name").map(String::from);
            Guest { id: vm.id, node: vm.node.clone(), name, is_current: true, ..Guest::default() }
        }));
    }
}
