//! Actions that manage a Proxmox VE cluster through its API. The cluster is the only state.

pub mod image;
pub mod listing;
mod session;
pub mod snippet;
pub mod vm;

use super::{ActionError, Conduct};
use crate::clients::proxmox::Error;
use crate::modules::framework::choices;

/// `module_defaults` reaches all of them as `group/proxmox`.
const GROUPS: &[&str] = &["proxmox", "community.proxmox.proxmox"];
const THROUGH_API: Conduct = Conduct { groups: GROUPS, ..Conduct::ON_CONTROLLER };

choices! {
    enum Presence { Present = "present", Absent = "absent" }
}

impl From<Error> for ActionError {
    fn from(error: Error) -> ActionError {
        ActionError::Input(error.into())
    }
}
