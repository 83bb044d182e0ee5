//! Events and complaints as text. Nothing else prints.

pub mod answers;
mod batching;
mod callbacks;
pub mod console;
mod diagnostics;
mod diff;
mod documents;
mod json_lines;
mod listing;
mod masking;
mod minimal;
mod plan;
mod playbook;
mod profile;
mod progress;
pub mod reference;
mod results;
mod screen;
mod terminal;

pub use callbacks::{Wishes, for_playbooks};
pub use diagnostics::{error, unfinished, warning};
pub use listing::{ListedPlay, ListedTask, Listing};
pub use minimal::MinimalReport;
pub use terminal::{Tty, ask_password, read_line};
