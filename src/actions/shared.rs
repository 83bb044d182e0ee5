//! What actions keep for the length of a run, such as an API client or what a dry run has predicted.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Default)]
pub struct Shared(RefCell<HashMap<TypeId, Rc<dyn Any>>>);

impl Shared {
    /// The run's one value of this type, made on first use.
    pub fn get<T: Default + 'static>(&self) -> Rc<T> {
        let value = self.0.borrow_mut().entry(TypeId::of::<T>()).or_insert_with(|| Rc::new(T::default())).clone();
        value.downcast().expect("a value is filed under its own type")
    }
}
