//! Reading and changing the host, in the ways that several modules share.

pub mod accounts;
pub mod wildcard;
