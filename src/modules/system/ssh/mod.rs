//! OpenSSH's files of keys.

pub mod authorized_key;
pub mod known_hosts;

use std::os::unix::fs::MetadataExt;

use crate::modules::framework::{Failure, HostPath, Result};
use crate::modules::host::accounts::User;
use crate::modules::host::attributes::Attributes;

pub(super) fn owned_by(user: &User, mode: &str) -> Attributes {
    let (owner, group) = (Some(user.uid.to_string()), Some(user.gid.to_string()));
    Attributes { owner, group, mode: Some(mode.into()), ..Attributes::default() }
}

/// Through a link in their own home, a user could have root read or replace someone else's files for them.
pub(super) fn refuse_planted_link(path: &HostPath) -> Result<()> {
    let trusted = [0, rustix::process::geteuid().as_raw()];
    match (path.symlink_metadata(), path.metadata()) {
        (Ok(link), Ok(target)) if link.uid() != target.uid() && !trusted.contains(&link.uid()) => {
            Err(Failure::new(format!("Refusing to follow {path}: the link's owner does not own what it points at")))
        }
        _ => Ok(()),
    }
}
