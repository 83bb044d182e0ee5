//! The values that exist while a template runs, and their ways in from and out to plain data.

mod args;
mod context;
mod dict;
mod export;
mod fault;
pub mod limits;
mod list;
pub mod marks;
mod membership;
mod shared;
mod slot;
mod val;

pub use args::{Arg, Args};
pub use context::{Context, Engine};
pub use dict::Dict;
pub use export::Exporter;
pub use fault::{Fault, Outcome};
pub(crate) use fault::{fail, fault};
pub use list::List;
use shared::Shared;
pub use slot::{Reader, Slot};
pub use val::{Range, Text, Val};
