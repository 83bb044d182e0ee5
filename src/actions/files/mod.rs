//! Actions that move files between the controller and a host.

pub mod copy;
mod sources;
pub mod template;
