//! Clients of the APIs that actions manage.

pub mod kubernetes;
