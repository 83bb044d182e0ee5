//! The parameters of `proxmox_vm`.

use crate::actions::proxmox::session::SessionArgs;
use crate::modules::framework::{choices, parameters};
use crate::wire::Fields;

choices! {
    pub enum State {
        Present = "present", Started = "started", Stopped = "stopped", Restarted = "restarted",
        Template = "template", Absent = "absent",
    }
}

parameters! {
    pub struct Args {
        /// The VM's name. Creating a VM needs one.
        name: Option<String>,
        /// The VM's id. Without it the VM is found by name, and a new one gets the next free id.
        vmid: Option<i64>,
        /// The node that it lives on; for a clone, by default its source's. A stopped VM is moved there.
        node: Option<String>,
        /// `present` neither starts nor stops it. `absent` destroys its disks too.
        state: State = "present",
        /// The id or name of the template or VM to clone, if the VM does not exist.
        clone: Option<String>,
        /// Whether a clone gets disks of its own, rather than linked ones.
        full: bool = "true",
        /// Where a full clone and new disks go, unless a disk names its own storage.
        storage: Option<String>,
        /// The resource pool that a new VM joins.
        pool: Option<String>,
        /// Cores per socket.
        cores: Option<i64>,
        /// CPU sockets.
        sockets: Option<i64>,
        /// The CPU type, such as `host`.
        cpu: Option<String>,
        /// Memory in MiB.
        memory: Option<i64>,
        /// The machine type, such as `q35`.
        machine: Option<String>,
        /// `seabios` or `ovmf`.
        bios: Option<String>,
        /// All of the VM's tags.
        tags: Option<Vec<String>>,
        /// The VM's notes.
        description: Option<String>,
        /// Whether the guest agent is enabled.
        agent: Option<bool>,
        /// Whether the VM starts with its node.
        onboot: Option<bool>,
        /// Disks by slot, such as `scsi0`. Each takes `storage`, `size` (GiB, or with a unit), `image` (a volume to
        /// import), `format`, `state` (`present`, `detached` or `absent`) and any drive option.
        disks: Option<Fields>,
        /// NICs by slot, such as `net0`. Each takes `bridge`, `model`, `mac`, `state` and any other NIC option.
        networks: Option<Fields>,
        /// `user`, `password`, `update_password`, `ssh_keys`, `dns_servers`, `search_domains`, `addresses` (by NIC:
        /// `ip`, `gw`, `ip6`, `gw6`), the snippets `user_data`, `vendor_data`, `network_data` and `meta_data`, and the
        /// `storage` for a cloud-init drive if the VM has none.
        cloud_init: Option<Fields>,
        /// Any other configuration keys. Text is the whole value, a mapping sets only those properties, and null
        /// removes the key.
        config: Option<Fields>,
        /// Whether a running VM is restarted when changes wait for that.
        apply_pending: bool = "false",
        /// The seconds that a guest gets to shut down.
        shutdown_timeout: i64 = "180",
        /// Whether `stopped`, `restarted` and `template` power off a guest that has not shut down by then.
        force_stop: bool = "false",
        /// Whether to wait until the guest agent of a running VM reports an address.
        wait_for_address: bool = "false",
        /// The seconds to wait for it.
        agent_timeout: i64 = "300",
    }
    + session: SessionArgs
}
