//! The running kernel's settings and modules.

pub mod modprobe;
pub mod sysctl;
