//! What `proxmox_vm` returns and shows: the guest's addresses, what waits for a restart, and the diff.

use std::net::IpAddr;

use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::converge::{Convergence, Mode};
use super::model::Vm;
use crate::actions::TaskResult;
use crate::clients::Patience;
use crate::clients::proxmox::{Error, Properties, Result, usable_addresses};
use crate::data::{Map, Marks, Value};
use crate::wire::{Diff, Fields};

/// Keys that the server makes up for itself.
const NOISE: [&str; 3] = ["meta", "smbios1", "vmgenid"];

pub async fn report(convergence: &Convergence<'_>) -> Result<TaskResult> {
    let Convergence { session, wanted, before, after, changed, created, .. } = convergence;
    let mut fields = Map::new().with("created", *created).with("status", after.as_ref().map_or("absent", Vm::status));
    if let Some(vm) = after.as_ref().or(before.as_ref()) {
        let is_guess = session.invocation.check && *created && wanted.id.is_none();
        let id = Value::from(vm.id as i64).marked(if is_guess { Marks::PLACEHOLDER } else { Marks::NONE });
        fields = fields.with("vmid", id).with("name", vm.get("name")).with("node", vm.node.as_str());
    }
    if let Some(vm) = after {
        let pending: Vec<_> = vm.pending.union(&convergence.unseen).map(String::as_str).collect();
        if !pending.is_empty() {
            let keys = pending.join(", ");
            session.warn(format!("{wanted} needs a restart for changes to {keys}; `apply_pending: true` does that"));
        }
        if let Some(node) = wanted.args.node.as_ref().filter(|node| **node != vm.node) {
            session.warn(format!("{wanted} is on {}, and is not moved to {node} while it runs", vm.node));
        }
        let addresses = addresses(convergence, vm).await.map_err(|error| error.context(wanted))?;
        let addresses: Vec<_> = addresses.iter().map(ToString::to_string).collect();
        fields.set("macs", vm.macs().into_iter().collect::<Map>());
        fields.set("address", addresses.first().cloned());
        fields.set("addresses", Value::from_iter(addresses));
        fields.set("pending", Value::from_iter(pending));
    }
    let mut result = session.result(*changed, fields);
    if *changed && session.invocation.diff {
        result.diffs.push(Diff::Properties { before: shown(before), after: shown(after) });
    }
    Ok(result)
}

/// Asks the agent once, or until it has an address if the task waits for one.
async fn addresses(convergence: &Convergence<'_>, vm: &Vm) -> Result<Vec<IpAddr>> {
    let Convergence { session, wanted, before, .. } = convergence;
    let must_wait = wanted.args.wait_for_address && !session.invocation.check;
    let was_running = before.as_ref().is_some_and(|before| before.is_running);
    let has_just_started = !was_running && (convergence.mode == Mode::Real || session.invocation.check);
    if !vm.is_running || !vm.has_agent() || (has_just_started && !must_wait) {
        return Ok(Vec::new());
    }
    if must_wait && vm.pending.contains("agent") {
        return Err(Error::new("the guest agent is enabled only from the next start; set `apply_pending: true`"));
    }
    // IPv6 addresses often come first, so they are enough only where no IPv4 address is to be expected.
    let first_nic = Properties::parse("ipconfig0", vm.get("ipconfig0").unwrap_or_default());
    let is_ipv6_only = first_nic.get("ip").is_none() && first_nic.get("ip6").is_some();
    let (macs, mut patience) = (vm.macs(), Patience::new(wanted.agent_timeout));
    loop {
        let interfaces = session.client.interfaces(&vm.path()).await;
        let cause = match interfaces.map(|found| usable_addresses(&found, macs.iter().map(|it| &*it.1))) {
            outcome if !must_wait => return Ok(outcome.unwrap_or_default()),
            Ok(found) if found.iter().any(|address| address.is_ipv4() || is_ipv6_only) => return Ok(found),
            Ok(_) => format!("it answers, but has none for {}", macs.iter().map(|it| it.0).join(" or ")),
            Err(error) if error.is_denied() || error.mentions(&format!("VM {} is not running", vm.id)) => {
                return Err(error);
            }
            Err(error) => format!("{error}. Is qemu-guest-agent installed and started in the guest?"),
        };
        if !patience.wait().await {
            let limit = wanted.agent_timeout;
            return Err(Error::new(format!("the guest agent reported no address within {limit:?}: {cause}")));
        }
    }
}

fn shown(vm: &Option<Vm>) -> Fields {
    let Some(vm) = vm else { return Fields::new() };
    let config = vm.config.iter().filter(|(key, _)| !NOISE.contains(&key.as_str())).map(|(key, value)| {
        let value = match key.as_str() {
            "cipassword" => "********".to_owned(),
            "sshkeys" => percent_decode_str(value).decode_utf8_lossy().into(),
            _ => value.clone(),
        };
        (key.clone(), value.into())
    });
    let place = [("vmid", vm.id.into()), ("node", vm.node.as_str().into()), ("status", vm.status().into())];
    config.chain(place.map(|(key, value)| (key.into(), value))).collect()
}
