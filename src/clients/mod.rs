//! Clients of the APIs that actions manage, and of the Python that runs plugins.

pub mod kubernetes;
mod patience;
pub mod proxmox;
pub mod python;

pub use patience::Patience;
