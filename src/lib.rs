//! An agentless replacement for Ansible. `docs/architecture.md` follows a task through these modules,
//! each of which uses only those listed before it.

pub mod compat;

pub mod os;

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
pub mod clients;

#[cfg(feature = "controller")]
pub mod inventory;

#[cfg(feature = "controller")]
pub mod playbook;

#[cfg(feature = "controller")]
pub mod vars;

#[cfg(feature = "controller")]
pub mod actions;

#[cfg(feature = "controller")]
pub mod engine;

#[cfg(feature = "controller")]
pub mod report;

#[cfg(feature = "controller")]
pub mod cli;
