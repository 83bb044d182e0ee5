//! A counted pointer for values that hold other values. A loop can nest those without end, so freeing must not recurse.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::rc::Rc;

/// What lies deeper waits until the stack has unwound.
const MAX_DEPTH: usize = 64;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    /// Without a destructor, so that it is still there while the thread ends.
    static POSTPONED: RefCell<ManuallyDrop<Vec<Box<dyn Any>>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

pub struct Shared<T: ?Sized + 'static>(ManuallyDrop<Rc<T>>);

impl<T: ?Sized> Shared<T> {
    pub fn new(content: impl Into<Rc<T>>) -> Shared<T> {
        Shared(ManuallyDrop::new(content.into()))
    }

    pub fn is_same(&self, other: &Shared<T>) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: ?Sized> Clone for Shared<T> {
    fn clone(&self) -> Shared<T> {
        Shared(self.0.clone())
    }
}

impl<T: Default> Default for Shared<T> {
    fn default() -> Shared<T> {
        Shared::new(T::default())
    }
}

impl<T: ?Sized> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: ?Sized> Drop for Shared<T> {
    fn drop(&mut self) {
        // SAFETY: nothing uses the field afterwards.
        let content = unsafe { ManuallyDrop::take(&mut self.0) };
        if Rc::strong_count(&content) > 1 {
            return;
        }
        let depth = DEPTH.get();
        if depth == MAX_DEPTH {
            return POSTPONED.with_borrow_mut(|postponed| postponed.push(Box::new(content)));
        }
        DEPTH.set(depth + 1);
        drop(content);
        while depth == 0
            && let Some(next) = POSTPONED.with_borrow_mut(|postponed| postponed.pop())
        {
            drop(next);
        }
        DEPTH.set(depth);
    }
}
