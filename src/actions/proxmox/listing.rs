//! `proxmox_vm_list`.

use super::THROUGH_API;
use super::session::{Session, SessionArgs};
use crate::actions::{Action, ActionError, Invocation, TaskResult};
use crate::clients::proxmox::{Depth, Guest};
use crate::data::{Map, Value};
use crate::modules::framework::{Declaration, Effects, parameters};

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>(
        "proxmox_vm_list",
        Effects::None,
        "Lists the VMs and templates of a Proxmox VE cluster as `vms`, each with its `vmid`, `name`, `node`, \
         `status`, `template` and `tags`.",
    ),
    free_form: None,
    conduct: THROUGH_API,
    run: |invocation| Box::pin(run(invocation)),
};

parameters! {
    struct Args {
        /// Only VMs that have all of these tags.
        tags: Option<Vec<String>>,
    }
    + session: SessionArgs
}

async fn run(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let args: Args = invocation.arguments(ACTION.declaration)?;
    let session = Session::open(invocation, &args.session).await?;
    let is_wanted = |guest: &Guest| {
        let has = |tag: &String| guest.tags.iter().any(|own| own.eq_ignore_ascii_case(tag));
        !guest.is_container && args.tags.iter().flatten().all(has)
    };
    let describe = |vm: Guest| {
        let fields = Map::new().with("vmid", vm.id as i64).with("name", vm.name).with("node", vm.node);
        fields.with("status", vm.status).with("template", vm.is_template).with("tags", Value::from_iter(vm.tags))
    };
    let vms: Value =
        session.client.guests(Depth::Everything).await?.into_iter().filter(is_wanted).map(describe).collect();
    Ok(session.result(false, Map::new().with("vms", vms)))
}
