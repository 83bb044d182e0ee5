//! Actions that move files between the controller and a host.

pub mod copy;
pub mod fetch;
mod sources;
pub mod template;
pub mod uploads;
