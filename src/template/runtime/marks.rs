//! Spreads the secret and placeholder marks.
//!
//! Every read notes the marks of what it read, and whatever a render computed leaves with all that were noted.
//! No filter can therefore drop a mark by forgetting to pass it on.

use std::cell::Cell;

use crate::data::Marks;

thread_local! {
    static SEEN: Cell<Marks> = const { Cell::new(Marks::NONE) };
}

pub fn note(marks: Marks) {
    SEEN.set(SEEN.get() | marks.inherited());
}

/// What the innermost render has read so far.
pub fn seen() -> Marks {
    SEEN.get()
}

/// Runs `work` with nothing noted, and tells what it read. The caller has not read any of it.
pub fn isolated<T>(work: impl FnOnce() -> T) -> (T, Marks) {
    let outer = SEEN.replace(Marks::NONE);
    let result = work();
    (result, SEEN.replace(outer))
}
