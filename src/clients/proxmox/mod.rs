//! The API of Proxmox VE 8.4 and 9.

mod agent;
mod client;
mod directory;
mod error;
mod login;
mod properties;
mod record;
mod tasks;
mod tls;

pub use agent::{Interface, usable_addresses};
pub use client::{Client, Request, segment};
pub use directory::{Depth, Guest, guest_path, tag_list};
pub use error::{Error, Result};
pub use login::{Login, LoginArgs};
pub use properties::{Properties, format_size, is_disk_slot, is_slot, parse_size};
pub use record::{Record, scalar_text};
