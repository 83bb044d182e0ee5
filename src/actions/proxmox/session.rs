//! One task's use of a cluster, and what all tasks of a run share about that cluster.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

use super::vm::Ledger;
use crate::actions::files::blocking;
use crate::actions::{ActionError, Invocation, TaskResult};
use crate::clients::proxmox::{Client, Error, Login, LoginArgs, Record, Request, Result};
use crate::data::Map;
use crate::modules::framework::parameters;

parameters! {
    pub struct SessionArgs {
        /// The seconds that one operation, such as a clone, a download or a wait for a lock, may take.
        timeout: i64 = "1800",
    }
    + login: LoginArgs
}

#[derive(Default)]
struct Registry {
    clients: Mutex<HashMap<Login, Rc<Client>>>,
    clusters: RefCell<HashMap<String, Rc<Cluster>>>,
}

#[derive(Default)]
pub struct Cluster {
    pub ledger: Ledger,
    gates: RefCell<HashMap<Gate, Arc<Semaphore>>>,
    storages: Mutex<Json>,
}

/// Something that only so many of this run's tasks may do at once.
#[derive(PartialEq, Eq, Hash)]
pub enum Gate {
    /// Changing the VM or the image of this name.
    Change(String),
    /// Cloning onto this storage, whose lock each clone needs in turn.
    Clone(String),
}

pub struct Session<'a> {
    pub invocation: &'a Invocation<'a>,
    pub client: Rc<Client>,
    pub cluster: Rc<Cluster>,
    pub timeout: Duration,
    warnings: RefCell<Vec<String>>,
}

pub fn seconds(name: &str, given: i64) -> Result<Duration> {
    let positive = u32::try_from(given).ok().filter(|seconds| *seconds > 0);
    let seconds = positive.ok_or_else(|| Error::new(format!("{name} must be a positive number of seconds")))?;
    Ok(Duration::from_secs(seconds.into()))
}

impl<'a> Session<'a> {
    pub async fn open(invocation: &'a Invocation<'a>, args: &SessionArgs) -> Result<Session<'a>, ActionError> {
        let environment: HashMap<_, _> = invocation.host.environment()?.into_iter().collect();
        let login = args.login.resolve(&|name| environment.get(name).cloned().or_else(|| std::env::var(name).ok()))?;
        let registry = invocation.shared.get::<Registry>();
        let cluster = registry.clusters.borrow_mut().entry(login.server.clone()).or_default().clone();
        let mut clients = registry.clients.lock().await;
        if !clients.contains_key(&login) {
            let moved = login.clone();
            clients.insert(login.clone(), blocking(move || Ok(Client::new(moved)?)).await?.into());
        }
        let (client, timeout) = (clients[&login].clone(), seconds("timeout", args.timeout)?);
        Ok(Session { invocation, client, cluster, timeout, warnings: RefCell::default() })
    }

    pub async fn write(&self, request: Request) -> Result<()> {
        let warnings = self.client.write(&request, self.timeout).await?;
        warnings.into_iter().for_each(|warning| self.warn(warning));
        Ok(())
    }

    pub fn warn(&self, warning: String) {
        self.warnings.borrow_mut().push(warning);
    }

    /// The turn under `forks` always comes first, so that nobody holds a gate while waiting for one.
    pub async fn enter(&self, gate: Gate) -> Option<OwnedSemaphorePermit> {
        self.invocation.host.take_turn().await;
        let width = if matches!(gate, Gate::Clone(_)) { 4 } else { 1 };
        let gate = self.cluster.gates.borrow_mut().entry(gate).or_insert_with(|| Semaphore::new(width).into()).clone();
        gate.acquire_owned().await.ok()
    }

    /// A storage's definition. The list is read again only for a storage that it lacks.
    pub async fn storage(&self, name: &str) -> Result<Json> {
        let find = |list: &Json| list.items().iter().find(|it| it.text("storage").as_deref() == Some(name)).cloned();
        let mut list = self.cluster.storages.lock().await;
        if find(&list).is_none() {
            *list = self.client.get("/storage").await?;
        }
        find(&list).ok_or_else(|| Error::new(format!("there is no storage '{name}', or no Datastore.Audit on it")))
    }

    pub fn result(&self, changed: bool, fields: Map) -> TaskResult {
        TaskResult { changed, warnings: self.warnings.take(), ..TaskResult::of(fields) }
    }
}

/// A name that the server keeps as it is and that cannot leave its folder.
pub fn check_file_name(name: &str) -> Result<()> {
    if name.is_empty() || name.starts_with('.') || !name.chars().all(is_safe_in_name) {
        return Err(Error::new(format!("the name '{name}' may hold only letters, digits, '_', '-' and inner dots")));
    }
    Ok(())
}

pub fn is_safe_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.-".contains(c)
}
