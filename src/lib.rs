//! An agentless replacement for Ansible. `docs/architecture.md` follows a task through these modules,
//! each of which uses only those listed before it.

pub mod compat;

pub mod wire;

pub mod modules;

pub mod helper;

#[cfg(feature = "controller")]
pub mod data;

#[cfg(feature = "controller")]
pub mod settings;

#[cfg(feature = "controller")]
pub mod template;

#[cfg(feature = "controller")]
pub mod transport;

#[cfg(feature = "controller")]
pub mod inventory;

#[cfg(feature = "controller")]
pub mod actions;
