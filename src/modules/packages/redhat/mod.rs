//! What the modules for the Red Hat family share.

pub mod rpm;
