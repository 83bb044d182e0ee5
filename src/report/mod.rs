//! Events and complaints as text. Nothing else prints.

mod adhoc;
pub mod console;
mod diagnostics;
mod diff;
mod listing;
mod playbook;
mod results;
mod terminal;

pub use adhoc::AdhocReport;
pub use diagnostics::{error, warning};
pub use listing::{ListedPlay, ListedTask, Listing};
pub use playbook::PlaybookReport;
pub use terminal::{Tty, ask_password, read_line};
