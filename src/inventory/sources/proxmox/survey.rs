//! Reading all that the inventory needs from the cluster.

use futures::future::{try_join, try_join_all};
use serde_json::Value as Json;

use super::Options;
use crate::clients::proxmox::{Client, Depth, Error, Guest, Interface, Login, Properties, Record, Result};

pub struct Node {
    pub name: String,
    pub is_online: bool,
    pub address: Option<String>,
}

/// Null or empty for what was not asked.
#[derive(Default)]
pub struct Details {
    pub config: Json,
    pub status: Json,
    pub snapshots: Json,
    pub interfaces: Vec<Interface>,
    pub container_interfaces: Json,
}

type Survey = (Vec<Node>, Vec<(Guest, Details)>);

/// On a thread of its own, since inventories are read both before the engine's runtime starts and from inside it.
pub(super) fn take(login: Login, options: &Options) -> Result<Survey> {
    let survey = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let (runtime, client) = (runtime.map_err(|error| Error::new(error.to_string()))?, Client::new(login)?);
        runtime.block_on(try_join(nodes(&client, options), guests(&client, options)))
    };
    std::thread::scope(|scope| scope.spawn(survey).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

async fn nodes(client: &Client, options: &Options) -> Result<Vec<Node>> {
    let members =
        if options.want_proxmox_nodes_ansible_host { client.get("/cluster/status").await? } else { Json::Null };
    let node = |row: &Json| {
        let name = row.text("node")?;
        let member = members.items().iter().find(|member| member["type"] == "node" && member["name"] == name);
        Some(Node { is_online: row["status"] != "offline", address: member.and_then(|it| it.text("ip")), name })
    };
    Ok(client.get("/nodes").await?.items().iter().filter_map(node).collect())
}

async fn guests(client: &Client, options: &Options) -> Result<Vec<(Guest, Details)>> {
    if options.exclude_vms {
        return Ok(Vec::new());
    }
    let guests = client.guests(Depth::Everything).await?.into_iter();
    let guests = guests.filter(|guest| guest.name.is_some() && guest.status != "unknown");
    let described = try_join_all(guests.map(|guest| async {
        match details(client, &guest, options).await {
            Err(error) if error.is_not_here() => Ok(None),
            details => details.map(|details| Some((guest, details))),
        }
    }));
    Ok(described.await?.into_iter().flatten().collect())
}

/// An agent that is silent, or that the user may not ask, only means that there are no addresses.
async fn details(client: &Client, guest: &Guest, options: &Options) -> Result<Details> {
    let (path, is_running, mut details) = (guest.path(), guest.status == "running", Details::default());
    if options.wants_facts() || is_running {
        details.config = client.get(format!("{path}/config")).await?;
    }
    if options.wants_facts() {
        let (status, snapshots) =
            (client.get(format!("{path}/status/current")), client.get(format!("{path}/snapshot")));
        (details.status, details.snapshots) = try_join(status, snapshots).await?;
    }
    let has_agent = Properties::parse("agent", &details.config.text("agent").unwrap_or_default()).is_on("enabled");
    if is_running && guest.is_container {
        details.container_interfaces = client.get(format!("{path}/interfaces")).await.unwrap_or_default();
    } else if is_running && has_agent {
        details.interfaces = client.interfaces(&path).await.unwrap_or_default();
    }
    Ok(details)
}

impl Options {
    pub(super) fn wants_facts(&self) -> bool {
        self.want_facts || self.want_post_filter_facts
    }
}
