//! A safe face on libyaml, which Ansible uses too. No other part of `data` has unsafe code.

mod emitter;
mod parser;

use std::ffi::{CStr, c_char};

pub use emitter::{Emitter, Implicit};
pub use parser::{Event, Parser, Properties, SyntaxError};

/// # Safety
/// `pointer` is null, or a C string that outlives `'a`.
unsafe fn c_text<'a>(pointer: *const c_char) -> Option<std::borrow::Cow<'a, str>> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy())
}
