//! Values, the files that they come from, and complaints about both.

mod diagnostic;
mod display;
pub mod folders;
pub mod json;
pub mod limits;
mod loader;
mod map;
pub mod memory;
pub mod path;
pub mod secrets;
mod source;
mod value;
pub mod vault;
pub mod yaml;

pub use diagnostic::{Diagnostic, Result, closest, on_warning, warn, without_warnings};
pub use limits::Limits;
pub use loader::Loader;
pub use map::Map;
pub use source::{Origin, Source};
pub use value::{DateTime, Kind, Marks, Value};
