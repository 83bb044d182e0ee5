//! Applying and deleting one object.

use serde_json::Value as Json;

use super::ownership::{self, KUBECTL, MANAGER};
use super::{Address, Change, Cluster, Result, remove, text};

/// How often to start again when the object changes under a patch that names its version.
const ATTEMPTS: usize = 5;

/// The object as it is sent: in the address's namespace, or in none.
pub(super) fn placed(object: &Json, address: &Address) -> Json {
    let mut object = object.clone();
    remove(&mut object, "/metadata/namespace");
    if !address.namespace.is_empty() {
        object["metadata"]["namespace"] = address.namespace.as_str().into();
    }
    object
}

pub(super) fn is_terminating(object: &Json) -> bool {
    !text(object, "/metadata/deletionTimestamp").is_empty()
}

impl Cluster {
    /// Applies even when nothing differs, so that ownership is recorded and a field can be removed later.
    pub(super) async fn apply(
        &self,
        address: &Address,
        object: &Json,
        live: Option<&Json>,
        force: bool,
    ) -> Result<Json> {
        if live.is_some_and(is_terminating) {
            self.warn(format!("{address} is being deleted"));
        }
        let applied = match live.filter(|live| !ownership::predecessors(live).is_empty()) {
            Some(live) if self.check => self.rehearse_takeover(address, object, live, force).await,
            Some(live) => {
                self.take_over(address, live.clone()).await?;
                self.send_apply(address, object, MANAGER, force).await
            }
            None => self.send_apply(address, object, MANAGER, force).await,
        };
        match applied {
            Err(error) if self.check && self.forecast.supplies(&error) => Ok(object.clone()),
            // The server checks against the old schema, which may lack a field that the new one has.
            Err(error) if self.check && matches!(error.code(), Some(422 | 500)) && self.is_redefined(address) => {
                self.warn(format!("{address} cannot be checked until its CRD has been updated"));
                Ok(object.clone())
            }
            applied => applied,
        }
    }

    fn is_redefined(&self, address: &Address) -> bool {
        self.forecast.definition(&address.resource.api_version, &address.resource.kind).is_some()
    }

    async fn take_over(&self, address: &Address, mut live: Json) -> Result<()> {
        for attempt in 1.. {
            match self.merge(address, "", &ownership::inheritance(&live)).await {
                Err(error) if matches!(error.code(), Some(404 | 409)) && attempt < ATTEMPTS => {}
                patched => return patched.map(drop),
            }
            match self.get(address).await? {
                Some(fresh) if !ownership::predecessors(&fresh).is_empty() => live = fresh,
                _ => break,
            }
        }
        Ok(())
    }

    /// Under kubectl's name, the server answers as it will once we have kubectl's fields.
    async fn rehearse_takeover(&self, address: &Address, object: &Json, live: &Json, force: bool) -> Result<Json> {
        let inherited = ownership::predecessors(live);
        let will_be_ours = |owner: &str| owner == MANAGER || inherited.contains(&owner);
        let mut outcome = match self.send_apply(address, object, KUBECTL, force).await {
            Err(error) if error.code() == Some(409) && error.conflicts().iter().all(|it| will_be_ours(&it.owner)) => {
                self.send_apply(address, object, KUBECTL, true).await?
            }
            outcome => outcome?,
        };
        ownership::drop_abandoned(&mut outcome, live, object);
        Ok(outcome)
    }

    /// An object that is on its way out already counts as unchanged.
    pub(super) async fn delete(&self, address: Address, live: Option<Json>) -> Result<Change> {
        let deleted = match &live {
            Some(live) if !is_terminating(live) => self.send_delete(&address, text(live, "/metadata/uid")).await?,
            _ => false,
        };
        let after = live.clone().filter(|_| !deleted);
        Ok(self.noted(Change::new(address, live, after)))
    }

    /// Lets the later tasks of a dry run count on a change.
    pub(super) fn noted(&self, change: Change) -> Change {
        if self.check {
            self.forecast.record(&change);
        }
        change
    }
}
