//! Fission's five kinds. A task describes its object wholly, so it takes its fields from whoever set them last.

mod archive;
pub mod cron;
mod package;

use std::time::Duration;

pub use archive::Archive;
pub use package::{Package, Shipped};
use serde_json::{Value as Json, json};

use super::readiness::{condition, describe};
use super::{Address, Change, Cluster, Deadline, Error, Resource, Result, remove, text};

const API_VERSION: &str = "fission.io/v1";
/// Enough for CRDs that the task before has applied to be served.
const KIND_TIMEOUT: Duration = Duration::from_secs(10);

/// Fission's objects in one namespace.
pub struct Fission<'a>(pub &'a Cluster);

/// An object, and what is stored of it.
pub struct Slot {
    address: Address,
    live: Option<Json>,
    /// In a dry run, its CRD may be still to come.
    is_served: bool,
}

impl Fission<'_> {
    pub async fn slot(&self, kind: &str, name: &str) -> Result<Slot> {
        let cluster = self.0;
        if let Some(expected) = cluster.expected_resource(API_VERSION, kind).await? {
            return Ok(Slot {
                address: Address::new(&expected, &cluster.namespace, name),
                live: None,
                is_served: false,
            });
        }
        let resource = match cluster.await_resource(API_VERSION, kind, Deadline::after(KIND_TIMEOUT)).await {
            Err(Error::Failed(_)) => {
                Err(Error::failed(format!("the cluster has no kind {kind}; is Fission installed?")))
            }
            resource => resource,
        };
        let address = Address::new(&resource?, &cluster.namespace, name);
        Ok(Slot { live: cluster.get(&address).await?, address, is_served: true })
    }

    /// An object that another refers to, which Fission itself does not check. In a dry run it may be still to come.
    pub async fn referent(&self, kind: &str, name: &str) -> Result<Json> {
        let Slot { address, live, .. } = self.slot(kind, name).await?;
        let expected = self.0.forecast.object(&address).filter(|_| self.0.check);
        expected.or(live).ok_or_else(|| Error::failed(format!("{address} does not exist")))
    }

    /// How one object names another.
    pub fn reference(&self, name: &str) -> Json {
        json!({"name": name, "namespace": self.0.namespace})
    }

    /// `rivals` point at fields that would override or contradict `spec`, and are cleared whoever owns them.
    pub async fn apply(&self, slot: Slot, spec: Json, rivals: &[&str]) -> Result<Change> {
        let after = self.store(&slot, &slot.object(spec), rivals).await?;
        Ok(self.0.noted(Change::new(slot.address, slot.live, Some(after))))
    }

    /// A function that is new to its package gets the stamp that the CLI would give it.
    pub async fn apply_function(&self, slot: Slot, spec: Json, package: &Json) -> Result<Change> {
        let change = self.apply(slot, spec, &[]).await?;
        let package_of = |side: &Option<Json>| side.as_ref().map(|it| text(it, package::NAME_IN_FUNCTION).to_string());
        if !self.0.check && package_of(&change.before) != package_of(&change.after) {
            self.stamp(&change.address, package).await?;
        }
        Ok(change)
    }

    pub async fn delete(&self, kind: &str, name: &str) -> Result<Change> {
        let cluster = self.0;
        let Some(resource) = cluster.resource(API_VERSION, kind).await? else {
            let address = Address::new(&Resource::unserved(API_VERSION, kind, true), &cluster.namespace, name);
            return Ok(Change::new(address, None, None));
        };
        let address = Address::new(&resource, &cluster.namespace, name);
        let live = cluster.get(&address).await?;
        cluster.delete(address, live).await.map(package::abridged)
    }

    async fn store(&self, slot: &Slot, object: &Json, rivals: &[&str]) -> Result<Json> {
        if !slot.is_served {
            return Ok(object.clone());
        }
        let mut stored = self.0.apply(&slot.address, object, slot.live.as_ref(), true).await?;
        for rival in rivals {
            if stored.pointer(rival).is_none_or(is_blank) {
                continue;
            }
            remove(&mut stored, rival);
            if !self.0.check {
                let removal =
                    rival.rsplit('/').filter(|key| !key.is_empty()).fold(Json::Null, |it, key| json!({key: it}));
                stored = self.0.merge(&slot.address, "", &removal).await?;
            }
        }
        Ok(stored)
    }

    /// Executors replace a function's pods when the function changes, and not when its package does.
    async fn stamp(&self, function: &Address, package: &Json) -> Result<()> {
        let version = text(package, "/metadata/resourceVersion");
        let patch = json!({"spec": {"package": {"packageref": {"resourceversion": version}}}});
        super::error::found(self.0.merge(function, "", &patch).await).map(drop)
    }
}

impl Slot {
    pub fn stored(&self, pointer: &str) -> Option<&Json> {
        self.live.as_ref()?.pointer(pointer)
    }

    fn object(&self, spec: Json) -> Json {
        let Address { resource, namespace, name } = &self.address;
        let metadata = json!({"name": name, "namespace": namespace});
        json!({"apiVersion": API_VERSION, "kind": resource.kind, "metadata": metadata, "spec": spec})
    }
}

/// Fission's controllers write empty strings and maps for what is not set.
fn is_blank(value: &Json) -> bool {
    value.as_object().map_or(value.is_null() || value == "", |map| map.values().all(is_blank))
}

/// Why the timer has given up on a trigger as it now is, if it has.
pub fn rejection(trigger: &Json) -> Option<String> {
    let is_current = |it: &&Json| it["observedGeneration"] == trigger["metadata"]["generation"];
    condition(trigger, "Scheduled").filter(is_current).filter(|it| it["status"] == "False").map(describe)
}
