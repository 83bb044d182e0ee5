//! Which guests a cluster has. Its own list is right about ids and nodes, and up to ten seconds old in all else.

use futures::future::join_all;
use itertools::Itertools;
use serde_json::Value as Json;

use super::{Client, Record, Request, Result, segment};

#[derive(Clone, Debug, Default)]
pub struct Guest {
    pub id: u64,
    pub node: String,
    pub is_container: bool,
    pub name: Option<String>,
    pub status: String,
    pub is_template: bool,
    pub tags: Vec<String>,
    pub lock: Option<String>,
    pub pool: Option<String>,
    /// Its node has just said all this.
    pub is_current: bool,
}

/// Which nodes are asked to correct the cluster's list.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Those with a VM so new that the list has no name for it.
    Nameless,
    /// All that have a VM.
    Everything,
}

pub fn guest_path(node: &str, kind: &str, id: u64) -> String {
    format!("/nodes/{}/{kind}/{id}", segment(node))
}

pub fn tag_list(text: &str) -> Vec<String> {
    text.split([';', ',', ' ']).filter(|tag| !tag.is_empty()).map(String::from).collect()
}

impl Guest {
    pub fn kind(&self) -> &'static str {
        if self.is_container { "lxc" } else { "qemu" }
    }

    pub fn path(&self) -> String {
        guest_path(&self.node, self.kind(), self.id)
    }

    fn listed(row: &Json) -> Option<Guest> {
        let (id, node, pool) = (row.number("vmid")?, row.text("node")?, row.text("pool"));
        let mut guest = Guest { id, node, pool, is_container: row["type"] == "lxc", ..Guest::default() };
        guest.update(row);
        Some(guest)
    }

    fn update(&mut self, row: &Json) {
        // A VM with no name is listed as "VM 100".
        self.name = row.text("name").filter(|name| !name.contains(' '));
        self.status = row.text("status").unwrap_or_else(|| "unknown".into());
        self.is_template = row.flag("template");
        self.tags = tag_list(&row.text("tags").unwrap_or_default());
        self.lock = row.text("lock");
    }
}

impl Client {
    /// In order of id. Those on a node that does not answer stay as the cluster lists them.
    pub async fn guests(&self, depth: Depth) -> Result<Vec<Guest>> {
        let rows = self.send(&Request::get("/cluster/resources").with("type", "vm")).await?;
        let mut guests: Vec<_> = rows.items().iter().filter_map(Guest::listed).sorted_by_key(|it| it.id).collect();
        let is_in_doubt = |guest: &&Guest| guest.name.is_none() || (depth == Depth::Everything && !guest.is_container);
        let places: Vec<_> =
            guests.iter().filter(is_in_doubt).map(|it| (it.node.clone(), it.kind())).unique().collect();
        let lists = join_all(places.iter().map(|(node, kind)| self.get(format!("/nodes/{}/{kind}", segment(node)))));
        for ((node, _), list) in places.iter().zip(lists.await) {
            for row in list.unwrap_or_default().items() {
                if let Ok(at) = guests.binary_search_by_key(&row.number("vmid"), |guest| Some(guest.id)) {
                    guests[at].update(row);
                    (guests[at].node, guests[at].is_current) = (node.clone(), true);
                }
            }
        }
        Ok(guests)
    }

    /// Also true for a guest that the caller may not see.
    pub async fn is_id_taken(&self, id: u64) -> Result<bool> {
        match self.send(&Request::get("/cluster/nextid").with("vmid", id)).await {
            Err(error) if error.mentions("already exists") => Ok(true),
            outcome => outcome.map(|_| false),
        }
    }
}
