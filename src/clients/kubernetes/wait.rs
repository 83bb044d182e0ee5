//! Looking again and again, up to a deadline.

use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use serde_json::Value as Json;

use super::error::found;
use super::readiness::Unmet;
use super::{Address, Change, Cluster, Error, Goal, Result, Selection, Verb, WIDTH, text};
use crate::clients::Patience;

/// How many objects a message names.
const MOST_NAMED: usize = 20;

#[derive(Clone, Copy)]
pub struct Deadline {
    start: Instant,
    allowed: Duration,
}

/// Objects as a task names them.
pub struct Sought {
    pub api_version: Option<String>,
    pub kind: String,
    pub name: Option<String>,
    /// Empty for all of them.
    pub namespace: String,
    pub labels: String,
    pub fields: String,
}

impl Deadline {
    pub fn after(allowed: Duration) -> Deadline {
        Deadline { start: Instant::now(), allowed }
    }

    pub(super) fn patience(self) -> Patience {
        Patience::since(self.start, self.allowed)
    }

    /// Repeats `look` until it finds no obstacle. An API server that is briefly away is one more obstacle.
    pub(super) async fn until<T>(self, mut look: impl AsyncFnMut() -> Result<Result<T, Vec<String>>>) -> Result<T> {
        let mut patience = self.patience();
        loop {
            let obstacles = match look().await {
                Ok(Ok(found)) => return Ok(found),
                Ok(Err(obstacles)) => obstacles,
                Err(error) if error.may_pass() => vec![error.to_string()],
                Err(error) => return Err(error),
            };
            if !patience.wait().await {
                return Err(Error::failed(format!("timed out after {:?}: {}", self.allowed, summary(&obstacles))));
            }
        }
    }
}

fn summary(obstacles: &[String]) -> String {
    let more = obstacles.len().checked_sub(MOST_NAMED + 1).map(|more| format!("and {} more", more + 1));
    obstacles.iter().take(MOST_NAMED).chain(&more).join("; ")
}

/// What keeps an object from the goal for now. If something always will, that is an error.
fn obstacle(goal: &Goal, address: &Address, object: Option<&Json>) -> Result<Option<String>> {
    let state = if matches!(goal, Goal::Gone) { "is not gone" } else { "is not ready" };
    match goal.judge(object) {
        Ok(()) => Ok(None),
        Err(Unmet::Yet(why)) => Ok(Some(format!("{address} {state}: {why}"))),
        Err(Unmet::Ever(why)) => Err(Error::failed(format!("{address} has failed: {why}"))),
    }
}

impl Cluster {
    /// Waits for what a task has applied to reach `goal`, and for what it has deleted to go.
    pub async fn await_changes(&self, changes: &[Change], goal: &Goal, by: Deadline) -> Result<()> {
        let suits = |change: &Change| match goal {
            Goal::Condition(condition) => condition.suits(&change.address.resource),
            _ => true,
        };
        let suits_none = !changes.iter().any(suits);
        let goal_of = |change: &Change| match change.verb {
            Verb::Pruned => &Goal::Gone,
            _ if suits_none || suits(change) => goal,
            _ => &Goal::Ready,
        };
        let mut pending = Vec::new();
        for change in changes {
            // The reply to the apply settles most objects.
            let known = if change.after.is_some() { &change.after } else { &change.before };
            if obstacle(goal_of(change), &change.address, known.as_ref())?.is_some() {
                pending.push((change, goal_of(change)));
            }
        }
        by.until(async || {
            let looks = stream::iter(&pending).map(|(change, goal)| self.obstacle_to(change, goal));
            let obstacles: Vec<_> = looks.buffered(WIDTH).try_collect().await?;
            let mut is_pending = obstacles.iter().map(Option::is_some);
            pending.retain(|_| is_pending.next() == Some(true));
            Ok(if pending.is_empty() { Ok(()) } else { Err(obstacles.into_iter().flatten().collect()) })
        })
        .await
    }

    async fn obstacle_to(&self, change: &Change, goal: &Goal) -> Result<Option<String>> {
        // A controller may have put another object in a deleted one's place.
        let counts = |live: &Json| !matches!(goal, Goal::Gone) || text(live, "/metadata/uid") == change.uid(false);
        obstacle(goal, &change.address, self.get(&change.address).await?.filter(counts).as_ref())
    }

    /// Gives nothing if the cluster has no such kind.
    pub async fn seek(&self, sought: &Sought) -> Result<Option<Vec<(Address, Json)>>> {
        let Some(resource) = self.find_resource(sought.api_version.as_deref(), &sought.kind).await? else {
            return Ok(None);
        };
        let mut selection = Selection::all(&resource, &sought.namespace);
        (selection.labels, selection.fields) = (sought.labels.clone(), sought.fields.clone());
        let has_one_place = !resource.is_namespaced || !sought.namespace.is_empty();
        let objects = match &sought.name {
            Some(name) if has_one_place && sought.labels.is_empty() && sought.fields.is_empty() => {
                Vec::from_iter(self.get(&Address::new(&resource, &sought.namespace, name)).await?)
            }
            name => {
                let is_named = |object: &Json| name.as_ref().is_none_or(|name| text(object, "/metadata/name") == name);
                let Some(objects) = found(self.list(&selection).await)? else {
                    // Its CRD has been deleted since the last look.
                    self.groups.forget();
                    return Ok(None);
                };
                objects.into_iter().filter(is_named).collect()
            }
        };
        Ok(Some(objects.into_iter().map(|object| (Address::of(&resource, &object), object)).collect()))
    }

    /// Whether a dry run's earlier tasks would have changed anything here.
    pub fn has_forecast(&self) -> bool {
        !self.forecast.is_empty()
    }

    /// One look: the objects if there are enough and all have reached `goal`, or else the obstacles.
    async fn look(&self, sought: &Sought, goal: &Goal, at_least: usize) -> Result<Result<Vec<Address>, Vec<String>>> {
        let (found, kind) = (self.seek(sought).await?, &sought.kind);
        let mut obstacles = Vec::new();
        for (address, object) in found.iter().flatten() {
            obstacles.extend(obstacle(goal, address, Some(object))?);
        }
        match (&found, &sought.name) {
            _ if matches!(goal, Goal::Gone) => {}
            (None, _) => obstacles.push(format!("the cluster has no kind {kind}")),
            (Some(found), _) if found.len() >= at_least => {}
            (_, Some(name)) => obstacles.push(format!("{kind} {name} does not exist")),
            (Some(found), None) => obstacles.push(format!("found {} of at least {at_least} {kind}", found.len())),
        }
        let addresses = found.into_iter().flatten().map(|(address, _)| address);
        Ok(if obstacles.is_empty() { Ok(addresses.collect()) } else { Err(obstacles) })
    }

    /// For a dry run, where even an object that has failed is only a reason.
    pub async fn glance(&self, sought: &Sought, goal: &Goal, at_least: usize) -> Result<Result<Vec<Address>, String>> {
        match self.look(sought, goal, at_least).await {
            Err(Error::Failed(why)) => Ok(Err(why)),
            looked => Ok(looked?.map_err(|obstacles| summary(&obstacles))),
        }
    }

    pub async fn await_sought(
        &self,
        sought: &Sought,
        goal: &Goal,
        at_least: usize,
        by: Deadline,
    ) -> Result<Vec<Address>> {
        by.until(async || self.look(sought, goal, at_least).await).await
    }
}
