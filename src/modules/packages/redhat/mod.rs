//! The Red Hat family's database, and its modules other than `dnf`.

pub mod key;
pub mod repository;
pub mod rpm;
