//! How deep, how large and how long a render may go.
//!
//! What can ask for much in one go is checked first, by its size. Everything else is caught by `spend`, which looks at
//! what the allocator has counted, so that no filter can escape the limits by forgetting them.

use std::cell::Cell;

use super::{Fault, Outcome, Val};
use crate::data::memory::Usage;
use crate::data::{Kind, Limits, Value};

const MAX_DEPTH: usize = 500;
/// Each of those levels can hold deeply nested expressions, which take stack too.
const MAX_STACK_BYTES: usize = 64 << 20;
const MAX_INTEGER_BITS: u64 = 1 << 20;

/// Work is counted in bytes allocated or looked at. This many take about as long as one operation.
const STEP: usize = 1024;
/// The work of handling one member of a container.
pub const MEMBER: usize = 64;

/// The outermost render, and how things stood at its start.
#[derive(Clone, Copy)]
struct Render {
    limits: Limits,
    usage: Usage,
    stack: usize,
}

thread_local! {
    static RENDER: Cell<Option<Render>> = const { Cell::new(None) };
    static SPENT: Cell<u64> = const { Cell::new(0) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Held for the length of a render. One that starts inside another shares its allowance.
pub struct Metered {
    is_outermost: bool,
}

pub fn meter(limits: Limits) -> Metered {
    let is_outermost = RENDER.get().is_none();
    if is_outermost {
        RENDER.set(Some(Render { limits, usage: Usage::now(), stack: stack_position() }));
        SPENT.set(0);
    }
    Metered { is_outermost }
}

impl Drop for Metered {
    fn drop(&mut self) {
        if self.is_outermost {
            RENDER.set(None);
        }
    }
}

pub fn current() -> Limits {
    RENDER.get().map_or_else(Limits::default, |render| render.limits)
}

fn stack_position() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

/// Counts work that allocates nothing, and fails if the render has used up any of its allowances.
pub fn spend(bytes: usize) -> Outcome<()> {
    let Some(Render { limits, usage: start, stack }) = RENDER.get() else { return Ok(()) };
    let (usage, spent) = (Usage::now(), SPENT.get().saturating_add(bytes as u64));
    SPENT.set(spent);
    if usage.growth_since(start) > limits.render_bytes as u64 {
        exceeded(format_args!("rendering a template may take at most {} MiB of memory", limits.render_bytes >> 20))
    } else if spent.saturating_add(usage.allocated_since(start)) / STEP as u64 > limits.render_steps as u64 {
        exceeded(format_args!("rendering a template may take at most {} steps", limits.render_steps))
    } else if stack.abs_diff(stack_position()) > MAX_STACK_BYTES {
        Err(Fault::fatal("Recursive loop detected in template: its expressions are nested too deeply"))
    } else {
        Ok(())
    }
}

pub fn step() -> Outcome<()> {
    spend(STEP)
}

/// A step that may go through all of a text or a number.
pub fn step_over(val: &Val) -> Outcome<()> {
    if let Val::BigInt(number) = val {
        check_integer(number.bits())?;
    }
    spend(STEP + weight(val))
}

/// The work of one pass over a value. A container's members are counted when they are taken out.
pub fn weight(val: &Val) -> usize {
    match val {
        Val::Str(text) => text.len(),
        Val::Bytes(bytes) => bytes.len(),
        // Multiplying and printing take quadratic time.
        Val::BigInt(number) => (number.bits() as usize / 32).pow(2),
        _ => 0,
    }
}

/// Held while inside a variable, a macro, an include or a container.
pub struct Level(());

pub fn descend() -> Outcome<Level> {
    if DEPTH.get() >= MAX_DEPTH {
        let message = format!("Recursive loop detected in template: nested more than {MAX_DEPTH} levels deep");
        return Err(Fault::fatal(message));
    }
    step()?;
    DEPTH.set(DEPTH.get() + 1);
    Ok(Level(()))
}

impl Drop for Level {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
    }
}

pub fn check_items(count: usize) -> Outcome<()> {
    match current().items {
        most if count > most => exceeded(format_args!("a computed list may hold at most {most} items")),
        _ => spend(0),
    }
}

pub fn check_text(bytes: usize) -> Outcome<()> {
    match current().value_bytes {
        most if bytes > most => exceeded(format_args!("a computed text may be at most {} MiB long", most >> 20)),
        _ => spend(0),
    }
}

pub fn check_integer(bits: u64) -> Outcome<()> {
    if bits > MAX_INTEGER_BITS {
        return exceeded(format_args!("a computed integer may have at most {MAX_INTEGER_BITS} bits"));
    }
    Ok(())
}

/// What a serializer puts around each member of a container, in bytes.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub separators: usize,
    pub indent: usize,
}

/// Members may be shared, so a container that takes little memory can be endless once it is written out.
pub fn check_size(value: &Value, layout: Layout) -> Outcome<()> {
    fn take_room(value: &Value, layout: Layout, room: usize) -> Option<usize> {
        let inner = Layout { separators: layout.separators + layout.indent, ..layout };
        let member = |room: usize, member| take_room(member, inner, room.checked_sub(inner.separators)?);
        let own = size_of::<Value>();
        match &value.kind {
            Kind::Str(text) => room.checked_sub(text.len().max(own)),
            Kind::Bytes(bytes) => room.checked_sub(bytes.len().max(own)),
            Kind::BigInt(number) => room.checked_sub(number.bits() as usize / 2),
            Kind::List(items) => items.iter().try_fold(room.checked_sub(own)?, member),
            Kind::Map(map) => map.keys().chain(map.values()).try_fold(room.checked_sub(own)?, member),
            _ => room.checked_sub(own),
        }
    }
    if !matches!(value.kind, Kind::List(_) | Kind::Map(_)) {
        return Ok(());
    }
    let most = current().value_bytes;
    match take_room(value, layout, most) {
        Some(left) => spend(most - left),
        None => exceeded(format_args!("a computed value may take at most {} MiB when written out", most >> 20)),
    }
}

/// `text`, `count` times over.
pub fn repeat(text: &str, count: i64) -> Outcome<String> {
    let count = usize::try_from(count).unwrap_or(0);
    check_text(text.len().saturating_mul(count))?;
    Ok(text.repeat(count))
}

/// The pieces of a text, each of which takes far more memory as an item.
pub fn collect<T>(pieces: impl Iterator<Item = T>) -> Outcome<Vec<T>> {
    let pieces: Vec<T> = pieces.take(current().items + 1).collect();
    check_items(pieces.len()).map(|()| pieces)
}

#[cold]
pub fn exceeded<T>(limit: std::fmt::Arguments) -> Outcome<T> {
    Err(Fault::fatal(format!("Limit exceeded: {limit}")))
}
