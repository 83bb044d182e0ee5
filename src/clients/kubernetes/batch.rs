//! Applying or deleting a task's objects: in stages, and side by side within a stage.

use std::collections::HashMap;
use std::time::Duration;

use futures::{StreamExt, future, stream};
use itertools::Itertools;
use serde_json::Value as Json;

use super::apply::placed;
use super::discovery::{group_of, may_be_registered};
use super::{Address, Change, Cluster, Deadline, Manifest, Manifests, Resource, Result, Selection, WIDTH, text};

/// From this many objects of a kind in a namespace, one list is cheaper than a request for each.
const WORTH_A_LIST: usize = 8;
/// A list may hold this many times as many objects as are wanted from it.
const LIST_ALLOWANCE: usize = 4;

pub struct Batch<'a> {
    pub cluster: &'a Cluster,
    pub force: bool,
    /// How long each stage waits for its kinds, and their admission webhooks, to be served.
    pub kind_timeout: Duration,
}

/// As with kubectl, one object's failure does not stop the others.
#[derive(Default)]
pub struct Report {
    pub changes: Vec<Change>,
    pub failures: Vec<String>,
}

/// What must exist before what.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Definitions,
    /// What a pod needs in order to be admitted and to start.
    Settings,
    BuiltIn,
    /// These may depend on one another in any way, so their kinds keep the order in which they were written.
    Custom,
    /// Once registered, a webhook refuses objects until its server runs.
    Webhooks,
}

impl Stage {
    fn of(manifest: &Manifest) -> Stage {
        let group = group_of(manifest.api_version());
        match manifest.kind() {
            _ if group.contains('.') && !group.ends_with(".k8s.io") => Stage::Custom,
            "Namespace" | "CustomResourceDefinition" => Stage::Definitions,
            "ServiceAccount" | "Secret" | "ConfigMap" | "Role" | "ClusterRole" | "LimitRange" | "ResourceQuota" => {
                Stage::Settings
            }
            kind if kind.ends_with("Class") => Stage::Settings,
            _ if matches!(group, "admissionregistration.k8s.io" | "apiregistration.k8s.io") => Stage::Webhooks,
            _ => Stage::BuiltIn,
        }
    }
}

fn stages(mut manifests: Vec<&Manifest>) -> Vec<Vec<&Manifest>> {
    manifests.sort_by_key(|manifest| Stage::of(manifest));
    let together = |a: &&Manifest, b: &&Manifest| match (Stage::of(a), Stage::of(b)) {
        (Stage::Custom, Stage::Custom) => a.kind() == b.kind(),
        (first, second) => first == second,
    };
    manifests.chunk_by(together).map(<[_]>::to_vec).collect()
}

/// The objects that lists have shown, or shown to be missing, by `apiVersion`, kind, namespace and name.
type Survey<'m> = HashMap<[&'m str; 4], Option<Json>>;

impl Batch<'_> {
    pub async fn apply(&self, manifests: &Manifests, report: &mut Report) -> Result<()> {
        for stage in stages(manifests.distinct(&self.cluster.namespace)?) {
            // After a failure, whatever was to register a kind may be what failed.
            let by = Deadline::after(if report.failures.is_empty() { self.kind_timeout } else { Duration::ZERO });
            self.run(&stage, report, async |manifest, seen| self.apply_one(manifest, seen, by).await).await?;
        }
        Ok(())
    }

    pub async fn delete(&self, manifests: &Manifests, report: &mut Report) -> Result<()> {
        for stage in stages(manifests.distinct(&self.cluster.namespace)?).into_iter().rev() {
            self.run(&stage, report, async |manifest, seen| self.delete_one(manifest, seen).await).await?;
        }
        Ok(())
    }

    async fn run(
        &self,
        stage: &[&Manifest],
        report: &mut Report,
        work: impl AsyncFn(&Manifest, Option<Option<Json>>) -> Result<Change>,
    ) -> Result<()> {
        let (mut survey, work) = (self.survey(stage).await?, &work);
        let seen = stage.iter().map(|manifest| survey.remove(&self.identity(manifest)));
        let mut outcomes = stream::iter(seen.enumerate())
            .map(|(index, seen)| async move { (index, work(stage[index], seen).await) })
            .buffer_unordered(WIDTH);
        let (mut finished, mut ended) = (Vec::new(), Ok(()));
        while ended.is_ok()
            && let Some((index, outcome)) = outcomes.next().await
        {
            match outcome {
                Err(error) if error.is_general() => ended = Err(error),
                outcome => finished.push((index, outcome)),
            }
        }
        for (index, outcome) in finished.into_iter().sorted_by_key(|(index, _)| *index) {
            let manifest = stage[index];
            match outcome {
                Ok(change) => report.changes.push(Change { is_confidential: manifest.is_confidential, ..change }),
                Err(error) => report.failures.push(format!("{} {}: {error}", manifest.kind(), manifest.name())),
            }
        }
        ended
    }

    fn identity<'m>(&'m self, manifest: &'m Manifest) -> [&'m str; 4] {
        [manifest.api_version(), manifest.kind(), manifest.namespace(&self.cluster.namespace), manifest.name()]
    }

    async fn survey<'m>(&'m self, stage: &[&'m Manifest]) -> Result<Survey<'m>> {
        let identities = stage.iter().map(|manifest| self.identity(manifest));
        let groups = identities.map(|[version, kind, namespace, name]| ([version, kind, namespace], name));
        let large = groups.into_group_map().into_iter().filter(|(_, names)| names.len() >= WORTH_A_LIST);
        let mut survey = Survey::new();
        for listed in future::join_all(large.map(|(group, names)| self.survey_group(group, names))).await {
            match listed {
                Ok(listed) => survey.extend(listed),
                Err(error) if error.is_general() => return Err(error),
                // Someone who may not list may still get.
                Err(_) => {}
            }
        }
        Ok(survey)
    }

    async fn survey_group<'m>(
        &self,
        [version, kind, namespace]: [&'m str; 3],
        names: Vec<&'m str>,
    ) -> Result<Survey<'m>> {
        let Some(resource) = self.cluster.resource(version, kind).await? else { return Ok(Survey::new()) };
        let limit = names.len() * LIST_ALLOWANCE;
        let (objects, next) = self.cluster.page(&Selection::all(&resource, namespace), limit, "").await?;
        let mut objects: HashMap<_, _> =
            objects.into_iter().map(|object| (text(&object, "/metadata/name").to_string(), object)).collect();
        let known = names.into_iter().map(|name| ([version, kind, namespace, name], objects.remove(name)));
        Ok(known.filter(|(_, object)| object.is_some() || next.is_empty()).collect())
    }

    async fn apply_one(&self, manifest: &Manifest, seen: Option<Option<Json>>, by: Deadline) -> Result<Change> {
        let (cluster, [version, kind, namespace, name]) = (self.cluster, self.identity(manifest));
        if let Some(resource) = cluster.expected_resource(version, kind).await? {
            let address = Address::new(&resource, namespace, name);
            let object = placed(&manifest.object, &address);
            return Ok(cluster.noted(Change::new(address, None, Some(object))));
        }
        let address = Address::new(&cluster.await_resource(version, kind, by).await?, namespace, name);
        let (object, live) = (placed(&manifest.object, &address), self.live(&address, seen).await?);
        let mut patience = by.patience();
        loop {
            match cluster.apply(&address, &object, live.as_ref(), self.force).await {
                Err(error) if error.to_string().contains("failed calling webhook") && patience.wait().await => {}
                applied => return Ok(cluster.noted(Change::new(address, live, Some(applied?)))),
            }
        }
    }

    async fn delete_one(&self, manifest: &Manifest, seen: Option<Option<Json>>) -> Result<Change> {
        let [version, kind, namespace, name] = self.identity(manifest);
        let resource = match self.cluster.resource(version, kind).await? {
            Some(resource) => resource,
            // The objects went with their CRD.
            None if may_be_registered(version) => {
                return Ok(Change::new(
                    Address::new(&Resource::unserved(version, kind, true), namespace, name),
                    None,
                    None,
                ));
            }
            None => self.cluster.await_resource(version, kind, Deadline::after(Duration::ZERO)).await?,
        };
        let address = Address::new(&resource, namespace, name);
        let live = self.live(&address, seen).await?;
        self.cluster.delete(address, live).await
    }

    async fn live(&self, address: &Address, seen: Option<Option<Json>>) -> Result<Option<Json>> {
        match seen {
            Some(live) => Ok(live),
            None => self.cluster.get(address).await,
        }
    }
}
