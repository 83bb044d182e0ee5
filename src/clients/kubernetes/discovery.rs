//! Which kinds the server has, and under what paths.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Instant;

use futures::{StreamExt, stream};
use itertools::Itertools;
use serde_json::Value as Json;
use tokio::sync::Mutex;

use super::error::found;
use super::requests::escape;
use super::{Cluster, Deadline, Error, Result, WIDTH, items, text};

#[derive(Default)]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub(super) plural: String,
    pub(super) is_namespaced: bool,
    pub(super) has_status: bool,
    pub(super) can_be_pruned: bool,
    short_names: Vec<String>,
}

type Resources = Rc<[Rc<Resource>]>;

/// What each group version was last seen to serve, and when it was asked. The lock makes many objects ask once.
type Listing = Mutex<Option<(Instant, Resources)>>;

#[derive(Default)]
pub(super) struct Groups {
    listings: RefCell<HashMap<String, Rc<Listing>>>,
    named: RefCell<HashMap<Naming, Rc<Resource>>>,
}

/// A group version, if one is given, and some name of a kind.
type Naming = (Option<String>, String);

impl Groups {
    /// Makes `find_resource` ask the server again.
    pub fn forget(&self) {
        self.named.take();
    }
}

impl Resource {
    /// A kind that the server does not have, for naming an object that a dry run expects.
    pub(super) fn unserved(api_version: &str, kind: &str, is_namespaced: bool) -> Rc<Resource> {
        Rc::new(Resource { api_version: api_version.into(), kind: kind.into(), is_namespaced, ..Resource::default() })
    }

    pub(super) fn root(api_version: &str) -> String {
        match api_version.split_once('/') {
            Some((group, version)) => format!("/apis/{}/{}", escape(group), escape(version)),
            None => format!("/api/{}", escape(api_version)),
        }
    }

    pub(super) fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// By any name that kubectl takes: `Pod`, `pods`, `po` or `deployments.apps`.
    fn answers_to(&self, name: &str) -> bool {
        let (name, group) = name.split_once('.').unwrap_or((name, self.group()));
        let mut names = [&self.kind, &self.plural].into_iter().chain(&self.short_names);
        group == self.group() && names.any(|known| known.eq_ignore_ascii_case(name))
    }
}

pub(super) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// A custom resource's group must have a dot.
pub(super) fn may_be_registered(api_version: &str) -> bool {
    group_of(api_version).contains('.')
}

impl Cluster {
    pub async fn resource(&self, api_version: &str, kind: &str) -> Result<Option<Rc<Resource>>> {
        Ok(self.served(api_version, None).await?.iter().find(|resource| resource.kind == kind).cloned())
    }

    /// Waits for a kind that a CRD or an operator has yet to register. A CRD is listed only once it is established.
    pub(super) async fn await_resource(&self, api_version: &str, kind: &str, by: Deadline) -> Result<Rc<Resource>> {
        let (mut patience, mut since) = (by.patience(), None);
        loop {
            let served = self.served(api_version, since).await;
            since = Some(Instant::now());
            let missing = match served {
                Ok(served) => match served.iter().find(|resource| resource.kind == kind) {
                    Some(resource) => return Ok(resource.clone()),
                    None => unknown_kind(api_version, kind, &served),
                },
                // An aggregated API whose server is still starting.
                Err(error) if error.code() == Some(503) => error,
                Err(error) => return Err(error),
            };
            if !may_be_registered(api_version) || !patience.wait().await {
                return Err(missing);
            }
        }
    }

    /// In a dry run, a stand-in for a kind that is not served but that the same run would bring.
    pub(super) async fn expected_resource(&self, version: &str, kind: &str) -> Result<Option<Rc<Resource>>> {
        if !self.check || !may_be_registered(version) || self.resource(version, kind).await?.is_some() {
            return Ok(None);
        }
        let is_namespaced = self.forecast.definition(version, kind).or_else(|| {
            self.forecast.starts_workload().then(|| {
                self.warn(format!("{kind} in {version} is not served yet; assuming that this run's workloads add it"));
                true
            })
        });
        Ok(is_namespaced.map(|is_namespaced| Resource::unserved(version, kind, is_namespaced)))
    }

    /// A kind by any of its names. Without `api_version`, the server's first choice wins. A wait asks again and
    /// again, so the server is asked only until it has the kind.
    pub async fn find_resource(&self, api_version: Option<&str>, name: &str) -> Result<Option<Rc<Resource>>> {
        let key = (api_version.map(String::from), name.to_owned());
        if let Some(known) = self.groups.named.borrow().get(&key) {
            return Ok(Some(known.clone()));
        }
        let find = |served: &[Rc<Resource>]| served.iter().find(|resource| resource.answers_to(name)).cloned();
        let now = Instant::now();
        let resource = match find(&self.served(api_version.unwrap_or("v1"), Some(now)).await?) {
            None if api_version.is_none() => find(&self.all_resources(now).await?),
            resource => resource,
        };
        self.groups.named.borrow_mut().extend(resource.clone().map(|resource| (key, resource)));
        Ok(resource)
    }

    /// Each kind once, in its preferred version, as of `now` or later. A group that is broken is left out.
    pub(super) async fn all_resources(&self, now: Instant) -> Result<Vec<Rc<Resource>>> {
        let groups = self.read("/apis").await?;
        let versions = items(&groups, "/groups").iter().flat_map(|group| items(group, "/versions"));
        let versions = ["v1"].into_iter().chain(versions.map(|version| text(version, "/groupVersion")));
        let answers = stream::iter(versions).map(|version| self.served(version, Some(now))).buffered(WIDTH);
        let mut resources = Vec::new();
        for answer in answers.collect::<Vec<_>>().await {
            match answer {
                Ok(served) => resources.extend(served.iter().cloned()),
                Err(error) if error.is_general() => return Err(error),
                Err(_) => {}
            }
        }
        Ok(resources.into_iter().unique_by(|it| (it.group().to_string(), it.plural.clone())).collect())
    }

    /// An earlier answer will do unless it was asked for before `since`.
    async fn served(&self, api_version: &str, since: Option<Instant>) -> Result<Resources> {
        let slot = self.groups.listings.borrow_mut().entry(api_version.into()).or_default().clone();
        let mut slot = slot.lock().await;
        if let Some((_, served)) = slot.as_ref().filter(|(asked, _)| Some(*asked) >= since) {
            return Ok(served.clone());
        }
        let asked = Instant::now();
        let listing = found(self.read(&Resource::root(api_version)).await)?.unwrap_or_default();
        Ok(slot.insert((asked, parse(api_version, items(&listing, "/resources")))).1.clone())
    }
}

fn parse(api_version: &str, listing: &[Json]) -> Resources {
    let resource = |entry: &Json| {
        let plural = text(entry, "/name");
        Rc::new(Resource {
            api_version: api_version.into(),
            kind: text(entry, "/kind").into(),
            plural: plural.into(),
            is_namespaced: entry["namespaced"] == true,
            has_status: listing.iter().any(|other| text(other, "/name").strip_suffix("/status") == Some(plural)),
            can_be_pruned: ["list", "patch", "delete"]
                .iter()
                .all(|verb| items(entry, "/verbs").iter().any(|it| it == verb)),
            short_names: items(entry, "/shortNames").iter().map(|name| text(name, "").into()).collect(),
        })
    };
    listing.iter().filter(|entry| !text(entry, "/name").contains('/')).map(resource).collect()
}

fn unknown_kind(api_version: &str, kind: &str, served: &[Rc<Resource>]) -> Error {
    let hint = match crate::data::closest(kind, served.iter().map(|resource| resource.kind.as_str())) {
        Some(similar) => format!("; did you mean '{similar}'?"),
        None if may_be_registered(api_version) => "; install its CRD first, or raise kind_timeout".into(),
        None => String::new(),
    };
    Error::failed(format!("the cluster has no kind {kind} in {api_version}{hint}"))
}
