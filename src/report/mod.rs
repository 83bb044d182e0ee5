//! Events and complaints as text. Nothing else prints.

mod callbacks;
pub mod console;
mod diagnostics;
mod diff;
mod listing;
mod minimal;
mod playbook;
pub mod reference;
mod results;
mod terminal;

pub use callbacks::for_playbooks;
pub use diagnostics::{error, warning};
pub use listing::{ListedPlay, ListedTask, Listing};
pub use minimal::MinimalReport;
pub use terminal::{Tty, ask_password, read_line};
