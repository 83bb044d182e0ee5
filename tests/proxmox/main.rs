//! The Proxmox actions, inventory source and playbooks, run against the simulator.

mod access;
mod faults;
mod files;
mod inventory;
mod lab;
mod playbooks;
mod simulator;
#[path = "../support/mod.rs"]
mod support;
mod vms;
