//! Network and hardware addresses, for the `ansible.utils` filters and tests.

mod block;
mod mac;

pub use block::Block;
pub use mac::Mac;

/// They began in `ansible.netcommon`, which still redirects.
pub const COLLECTIONS: &[&str] = &["ansible.utils", "ansible.netcommon"];
