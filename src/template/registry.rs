//! Finds a filter, a test or a lookup by its short or its full name.

use std::sync::OnceLock;

use foldhash::HashMap;

use crate::data::{Diagnostic, Result};

pub const BUILTIN: &[&str] = &["ansible.builtin", "ansible.legacy"];

/// Functions that belong together, and the collections that publish them.
pub struct Family<F: 'static> {
    pub collections: &'static [&'static str],
    pub members: &'static [(&'static str, F)],
}

pub struct Registry<F: 'static> {
    noun: &'static str,
    families: &'static [Family<F>],
    index: OnceLock<HashMap<&'static str, Entry<F>>>,
}

#[derive(Clone, Copy)]
pub struct Entry<F> {
    pub name: &'static str,
    pub collections: &'static [&'static str],
    pub function: F,
}

impl<F: Copy> Registry<F> {
    pub const fn new(noun: &'static str, families: &'static [Family<F>]) -> Self {
        Registry { noun, families, index: OnceLock::new() }
    }

    fn entries(&self) -> impl Iterator<Item = Entry<F>> + use<F> {
        self.families.iter().flat_map(|&Family { collections, members }| {
            members.iter().map(move |&(name, function)| Entry { name, collections, function })
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<F> {
        self.entries().map(|entry| entry.name)
    }

    pub fn find(&self, name: &str) -> Result<Entry<F>> {
        let index = self.index.get_or_init(|| self.entries().map(|entry| (entry.name, entry)).collect());
        let (collection, short) = name.rsplit_once('.').unwrap_or(("", name));
        // A short name of another collection also works under `ansible.builtin`, which redirects it.
        let publishes =
            |entry: &&Entry<F>| [&[""], BUILTIN, entry.collections].iter().any(|all| all.contains(&collection));
        let unknown = || Diagnostic::new(format!("No {} named '{name}'.", self.noun)).suggest(short, self.names());
        index.get(short).filter(publishes).copied().ok_or_else(unknown)
    }
}

/// The full name.
impl<F> std::fmt::Display for Entry<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}.{}", self.collections[0], self.name)
    }
}
