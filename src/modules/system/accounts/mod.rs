//! Users and groups.

mod database;
pub mod getent;
pub mod group;
mod tools;
pub mod user;
