//! A Kubernetes API server, reached through a task's host. Objects are JSON, since their kinds are known only at run time.

mod apply;
mod batch;
mod change;
mod connection;
mod discovery;
mod error;
pub mod fission;
mod forecast;
mod kubeconfig;
mod manifest;
mod ownership;
mod prune;
mod readiness;
mod requests;
mod secrets;
mod wait;

use std::cell::RefCell;
use std::rc::Rc;

pub use batch::{Batch, Report};
pub use change::{Change, Verb};
pub use discovery::Resource;
pub use error::{Error, Result};
pub use forecast::Forecasts;
pub use kubeconfig::{ConfigFile, Login};
pub use manifest::{Manifest, Manifests};
pub use readiness::{Condition, Goal};
pub use requests::{Address, Selection};
pub use secrets::{Secrets, is_secret};
use serde_json::Value as Json;
pub use wait::{Deadline, Sought};

use crate::transport::Dialer;

/// How many requests are under way at once, each on a connection of its own.
const WIDTH: usize = 16;

/// One task's use of a cluster. Nothing that it learns about the cluster outlasts it.
pub struct Cluster {
    client: kube::Client,
    server: String,
    /// For the objects that name none.
    pub namespace: String,
    /// Every write is a dry run.
    pub check: bool,
    forecast: Rc<forecast::Forecast>,
    groups: discovery::Groups,
    warnings: RefCell<Vec<String>>,
}

impl Cluster {
    /// Connects with the first request.
    pub async fn open(login: Login, dialer: Dialer, check: bool, forecasts: &Forecasts) -> Result<Cluster> {
        let config = login.into_config().await?;
        Ok(Cluster {
            server: config.cluster_url.to_string(),
            namespace: config.default_namespace.clone(),
            forecast: forecasts.of(&config),
            client: connection::client(config, dialer).await?,
            check,
            groups: discovery::Groups::default(),
            warnings: RefCell::default(),
        })
    }

    /// What the server has warned of so far, such as a deprecated version.
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    fn warn(&self, warning: String) {
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
}

/// The string at a JSON pointer, or an empty one.
pub fn text<'a>(object: &'a Json, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Json::as_str).unwrap_or_default()
}

/// The list at a JSON pointer, or an empty one.
fn items<'a>(object: &'a Json, pointer: &str) -> &'a [Json] {
    object.pointer(pointer).and_then(Json::as_array).map_or(&[], Vec::as_slice)
}

/// Takes out the member of a map that a JSON pointer names.
fn remove(object: &mut Json, pointer: &str) -> Option<Json> {
    let (parent, key) = pointer.rsplit_once('/')?;
    object.pointer_mut(parent)?.as_object_mut()?.shift_remove(&key.replace("~1", "/"))
}
