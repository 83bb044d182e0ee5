//! How deep and how large a template may go.

use std::cell::Cell;

use super::{Fault, Outcome};

const MAX_DEPTH: usize = 500;
pub const MAX_ITEMS: usize = 10_000_000;
const MAX_TEXT_BYTES: usize = 1 << 30;
const MAX_INTEGER_BITS: u64 = 1 << 20;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Held while inside a variable, a macro, an include or a container.
pub struct Level(());

pub fn descend() -> Outcome<Level> {
    if DEPTH.get() >= MAX_DEPTH {
        let message = format!("Recursive loop detected in template: nested more than {MAX_DEPTH} levels deep");
        return Err(Fault::fatal(message));
    }
    DEPTH.set(DEPTH.get() + 1);
    Ok(Level(()))
}

impl Drop for Level {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
    }
}

pub fn check_items(count: usize) -> Outcome<()> {
    check(count <= MAX_ITEMS, "a computed list may hold at most 10,000,000 items")
}

pub fn check_text(bytes: usize) -> Outcome<()> {
    check(bytes <= MAX_TEXT_BYTES, "a computed text may be at most 1 GiB long")
}

pub fn check_integer(bits: u64) -> Outcome<()> {
    check(bits <= MAX_INTEGER_BITS, "a computed integer may have at most 1,048,576 bits")
}

/// `text`, `count` times over.
pub fn repeat(text: &str, count: i64) -> Outcome<String> {
    let count = usize::try_from(count).unwrap_or(0);
    check_text(text.len().saturating_mul(count))?;
    Ok(text.repeat(count))
}

fn check(within: bool, limit: &str) -> Outcome<()> {
    if within { Ok(()) } else { Err(Fault::fatal(format!("Limit exceeded: {limit}"))) }
}
