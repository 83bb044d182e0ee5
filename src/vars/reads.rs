//! What a task has read, through its own variables or any other host's.

use std::cell::{Cell, RefCell};

use crate::data::{Diagnostic, Marks, Origin, Value};
use crate::inventory::HostId;

#[derive(Default)]
pub struct Reads {
    marks: Cell<Marks>,
    /// Of the first value that stands in for another, which has the origin of the task that it waits for.
    stand_in: Cell<Option<Origin>>,
    pub(super) other_host: Cell<Option<HostId>>,
    /// Another host's variable files could not be read, which must not pass for their being undefined.
    pub(super) fault: RefCell<Option<Diagnostic>>,
}

impl Reads {
    pub(super) fn note_marks(&self, marks: Marks) {
        self.marks.set(self.marks.get() | marks);
    }

    pub(super) fn note(&self, value: &Value) {
        if value.marks.contains(Marks::PLACEHOLDER) || value.marks.contains(Marks::WITHHELD) {
            self.stand_in.set(self.stand_in.get().or(value.origin));
        }
        self.note_marks(value.marks);
    }

    pub fn include(&self, marks: Marks) -> bool {
        self.marks.get().contains(marks)
    }

    pub fn stand_in(&self) -> Option<Origin> {
        self.stand_in.get()
    }

    /// The latest host read through `hostvars`.
    pub fn other_host(&self) -> Option<HostId> {
        self.other_host.get()
    }

    pub fn fault(&self) -> Option<Diagnostic> {
        self.fault.borrow().clone()
    }
}
