//! A list that shares a variable's data until a template changes it.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;

use super::slot::is_worth_keeping;
use super::{Outcome, Reader, Shared, Slot, Val, marks};
use crate::data::Value;

#[derive(Clone)]
pub struct List(Shared<RefCell<Store>>);

enum Store {
    Viewed { values: Arc<Vec<Value>>, reader: Reader, kept: HashMap<usize, Slot> },
    Owned(Vec<Slot>),
}

impl List {
    pub fn of(slots: Vec<Slot>) -> List {
        List(Shared::new(RefCell::new(Store::Owned(slots))))
    }

    pub fn over(values: Arc<Vec<Value>>, reader: Reader) -> List {
        List(Shared::new(RefCell::new(Store::Viewed { values, reader, kept: HashMap::default() })))
    }

    pub fn len(&self) -> usize {
        match &*self.0.borrow() {
            Store::Viewed { values, .. } => values.len(),
            Store::Owned(slots) => slots.len(),
        }
    }

    pub fn is_same(&self, other: &List) -> bool {
        self.0.is_same(&other.0)
    }

    /// The index must be in range.
    pub fn get(&self, index: usize) -> Outcome<Val> {
        if let Store::Viewed { values, reader, .. } = &*self.0.borrow()
            && !is_worth_keeping(&values[index])
        {
            return reader.read(&values[index]);
        }
        self.slot(index).get()
    }

    pub fn slot(&self, index: usize) -> Slot {
        match &mut *self.0.borrow_mut() {
            Store::Viewed { values, reader, .. } if !is_worth_keeping(&values[index]) => reader.slot(&values[index]),
            Store::Viewed { values, reader, kept } => {
                kept.entry(index).or_insert_with(|| reader.slot(&values[index])).clone()
            }
            Store::Owned(slots) => slots[index].clone(),
        }
    }

    pub fn members(&self) -> Outcome<Vec<Val>> {
        self.each_member().collect()
    }

    pub fn each_member(&self) -> impl Iterator<Item = Outcome<Val>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The members, without rendering any.
    pub fn slots(&self) -> Vec<Slot> {
        self.each_slot().collect()
    }

    pub fn each_slot(&self) -> impl Iterator<Item = Slot> {
        (0..self.len()).map(|index| self.slot(index))
    }

    /// The data behind a list that nothing can have changed.
    pub fn untouched(&self) -> Option<(Arc<Vec<Value>>, Reader)> {
        match &*self.0.borrow() {
            Store::Viewed { values, reader, kept } if kept.is_empty() => Some((values.clone(), reader.clone())),
            _ => None,
        }
    }

    /// Searches a list of plain strings, such as a group's hosts, without making a value of each.
    pub fn find_text(&self, text: &str) -> Option<bool> {
        let (values, _) = self.untouched()?;
        if let Some(found) = super::membership::look_up(&values, text) {
            return Some(found);
        }
        for value in values.iter() {
            marks::note(value.marks);
            if value.as_str().filter(|_| !is_worth_keeping(value))? == text {
                return Some(true);
            }
        }
        Some(false)
    }

    /// A change that gives back none, as most of Python's do.
    pub fn change(&self, change: impl FnOnce(&mut Vec<Slot>)) -> Val {
        self.edit(change);
        Val::None
    }

    pub fn edit<T>(&self, change: impl FnOnce(&mut Vec<Slot>) -> T) -> T {
        let is_viewed = matches!(*self.0.borrow(), Store::Viewed { .. });
        let mut slots = if is_viewed { self.slots() } else { Vec::new() };
        if let Store::Owned(owned) = &mut *self.0.borrow_mut() {
            return change(owned);
        }
        let result = change(&mut slots);
        self.0.replace(Store::Owned(slots));
        result
    }
}
