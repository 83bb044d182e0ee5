//! Deleting what an earlier run applied and the manifests no longer have.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use futures::{StreamExt, stream};
use serde_json::Value as Json;

use super::apply::is_terminating;
use super::{Address, Change, Cluster, Report, Result, Selection, Verb, WIDTH, items, ownership, text};

/// Deleting one of these takes everything in it along, whoever applied that.
const NEVER_PRUNED: [&str; 2] = ["Namespace", "CustomResourceDefinition"];

impl Cluster {
    /// Looks at every kind: outside namespaces, in the task's namespace, and in those of the applied objects.
    pub async fn prune(&self, labels: &str, report: &mut Report) -> Result<()> {
        let kept: HashSet<_> = report.changes.iter().map(|change| change.uid(self.check).to_string()).collect();
        let used = report.changes.iter().map(|change| &change.address.namespace).filter(|name| !name.is_empty());
        let namespaces: BTreeSet<_> = used.chain([&self.namespace]).cloned().collect();
        let mut selections = Vec::new();
        for resource in self.all_resources(Instant::now()).await? {
            if resource.can_be_pruned && !NEVER_PRUNED.contains(&resource.kind.as_str()) {
                let scopes = namespaces.iter().take(if resource.is_namespaced { usize::MAX } else { 1 });
                selections
                    .extend(scopes.map(|it| Selection { labels: labels.into(), ..Selection::all(&resource, it) }));
            }
        }
        let warnings = self.take_warnings();
        let lists: Vec<_> =
            stream::iter(&selections).map(|selection| self.list(selection)).buffered(WIDTH).collect().await;
        // Listing every kind draws a warning for each deprecated one.
        self.warnings.replace(warnings);
        let mut strays = Vec::new();
        for (selection, listed) in selections.iter().zip(lists) {
            match listed {
                Err(error) if matches!(error.code(), Some(403..=405)) => {}
                listed => strays.extend(
                    (listed?.into_iter().filter(|object| is_stray(object, &kept)))
                        .map(|object| (Address::of(&selection.resource, &object), object)),
                ),
            }
        }
        let delete =
            async |(address, object): (Address, Json)| (self.delete(address.clone(), Some(object)).await, address);
        for (deleted, address) in stream::iter(strays).map(delete).buffered(WIDTH).collect::<Vec<_>>().await {
            match deleted {
                Ok(change) => report.changes.push(Change { verb: Verb::Pruned, ..change }),
                Err(error) => report.failures.push(format!("{address}: {error}")),
            }
        }
        Ok(())
    }
}

fn is_stray(object: &Json, kept: &HashSet<String>) -> bool {
    let is_controlled = items(object, "/metadata/ownerReferences").iter().any(|owner| owner["controller"] == true);
    ownership::is_ours(object)
        && !is_controlled
        && !is_terminating(object)
        && !kept.contains(text(object, "/metadata/uid"))
}
