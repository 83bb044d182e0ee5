//! The counts of the recap, and what `set_stats` adds.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::data::{Kind, Map, Value};
use crate::settings::HashBehaviour;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub ok: u64,
    pub changed: u64,
    pub unreachable: u64,
    pub failed: u64,
    pub skipped: u64,
    pub rescued: u64,
    pub ignored: u64,
}

#[derive(Default)]
pub struct Stats {
    pub hosts: BTreeMap<Arc<str>, Counts>,
    /// By host, or under none for the whole run.
    pub custom: BTreeMap<Option<Arc<str>>, Map>,
}

impl Stats {
    pub(crate) fn of(&mut self, host: Arc<str>) -> &mut Counts {
        self.hosts.entry(host).or_default()
    }

    pub(crate) fn set_custom(&mut self, host: Option<Arc<str>>, data: &Map, aggregate: bool) {
        let custom = self.custom.entry(host).or_default();
        for (name, value) in data.iter() {
            let old = custom.get(name).filter(|_| aggregate);
            let new = old.map_or_else(|| value.clone(), |old| add(old, value));
            custom.set(name.clone(), new);
        }
    }
}

/// A value of another type than the total so far leaves it as it is.
fn add(total: &Value, more: &Value) -> Value {
    match (&total.kind, &more.kind) {
        (Kind::Int(a), Kind::Int(b)) => a.saturating_add(*b).into(),
        (Kind::Float(a), Kind::Float(b)) => (a + b).into(),
        (Kind::Str(a), Kind::Str(b)) => format!("{a}{b}").into(),
        (Kind::List(a), Kind::List(b)) => a.iter().chain(b.iter()).cloned().collect(),
        (Kind::Map(a), Kind::Map(b)) => {
            let mut merged = (**a).clone();
            HashBehaviour::Merge.combine(&mut merged, b);
            merged.into()
        }
        _ => total.clone(),
    }
}
