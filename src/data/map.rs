//! A dictionary that keeps insertion order, as Python's does.

use std::ops::{Deref, DerefMut};

use indexmap::{Equivalent, IndexMap};

use super::Value;

type Entries = IndexMap<Value, Value, foldhash::fast::RandomState>;

/// Search it with a `&str` or a `&Value`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Map(Entries);

impl Map {
    pub fn new() -> Map {
        Map::default()
    }

    pub fn set(&mut self, key: impl Into<Value>, value: impl Into<Value>) {
        self.0.insert(key.into(), value.into());
    }

    pub fn with(mut self, key: impl Into<Value>, value: impl Into<Value>) -> Map {
        self.set(key, value);
        self
    }

    /// Removes an entry and keeps the order of the rest.
    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.0.shift_remove(key)
    }

    /// Adds the entries of `other`, which win.
    pub fn update(&mut self, other: &Map) {
        self.0.extend(other.iter().map(|(key, value)| (key.clone(), value.clone())));
    }
}

impl Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

impl Deref for Map {
    type Target = Entries;

    fn deref(&self) -> &Entries {
        &self.0
    }
}

impl DerefMut for Map {
    fn deref_mut(&mut self) -> &mut Entries {
        &mut self.0
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Map {
        Map(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
