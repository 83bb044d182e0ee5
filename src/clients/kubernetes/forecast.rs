//! What the dry runs of earlier tasks would have done, which later ones may count on.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value as Json;

use super::discovery::group_of;
use super::{Address, Change, Error, Verb, text};

const WORKLOADS: [&str; 5] = ["Deployment", "StatefulSet", "DaemonSet", "Job", "Pod"];

/// A server's URL and certificate authorities. Many clusters are at 127.0.0.1 as their own hosts see it.
type Identity = (String, Option<Vec<Vec<u8>>>);

/// Lasts for the run.
#[derive(Default)]
pub struct Forecasts(RefCell<HashMap<Identity, Rc<Forecast>>>);

/// One cluster's objects that would have been created or changed, by kind, namespace and name.
#[derive(Default)]
pub(super) struct Forecast(RefCell<HashMap<[String; 3], (Verb, Json)>>);

impl Forecasts {
    pub(super) fn of(&self, config: &kube::Config) -> Rc<Forecast> {
        self.0.borrow_mut().entry((config.cluster_url.to_string(), config.root_cert.clone())).or_default().clone()
    }
}

fn key(address: &Address) -> [String; 3] {
    [address.resource.kind.clone(), address.namespace.clone(), address.name.clone()]
}

impl Forecast {
    pub fn record(&self, change: &Change) {
        let mut objects = self.0.borrow_mut();
        match &change.after {
            Some(after) if change.is_change() => objects.insert(key(&change.address), (change.verb, after.clone())),
            _ => objects.remove(&key(&change.address)),
        };
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub fn object(&self, address: &Address) -> Option<Json> {
        self.0.borrow().get(&key(address)).map(|(_, object)| object.clone())
    }

    /// If a CRD for the kind would have been applied, whether the kind is namespaced.
    pub fn definition(&self, api_version: &str, kind: &str) -> Option<bool> {
        let objects = self.0.borrow();
        let mut definitions = objects.iter().filter(|(key, _)| key[0] == "CustomResourceDefinition");
        let defines = |crd| text(crd, "/spec/group") == group_of(api_version) && text(crd, "/spec/names/kind") == kind;
        definitions.find(|(_, (_, crd))| defines(crd)).map(|(_, (_, crd))| text(crd, "/spec/scope") == "Namespaced")
    }

    /// Whether a program would have been started, which may be an operator that registers kinds.
    pub fn starts_workload(&self) -> bool {
        self.0.borrow().keys().any(|key| WORKLOADS.contains(&key[0].as_str()))
    }

    /// Whether the server misses something that would exist, as in `namespaces "web" not found`.
    pub fn supplies(&self, error: &Error) -> bool {
        let message = error.to_string().to_lowercase();
        let Some((start, _)) = message.rsplit_once("\" not found") else { return false };
        let Some((subject, missing)) = start.rsplit_once(" \"") else { return false };
        let subject = subject.rsplit(' ').next().unwrap_or_default();
        let is_it = |[kind, _, name]: &[String; 3]| name == missing && subject.starts_with(&kind.to_lowercase());
        self.0.borrow().iter().any(|(key, (verb, _))| *verb == Verb::Created && is_it(key))
    }
}
