//! Kubernetes and Fission. The kubeconfig and the route to the cluster are those of the task's host.

pub mod apply;
pub mod fission;
pub mod package;
pub mod query;
mod sources;
pub mod triggers;

use std::time::Duration;

use serde_json::json;

use super::{ActionError, ActionFuture, Invocation, TaskResult};
use crate::clients::kubernetes::{Address, Change, Cluster, Condition, ConfigFile, Error, Forecasts, Goal, Login};
use crate::data::{Diagnostic, Map, Value};
use crate::modules::framework::{Module, choices, parameters};
use crate::modules::kubernetes::CONFIG;
use crate::wire::Fields;

type Ran<T = TaskResult> = Result<T, Stop>;

parameters! {
    struct Access {
        /// The kubeconfig on the host. The default is `KUBECONFIG`, and then `~/.kube/config`.
        kubeconfig: Option<String>,
        /// The kubeconfig's context, if not its current one.
        context: Option<String>,
        /// The namespace, for objects that name none. The default is the context's.
        namespace: Option<String>,
    }
}

choices! {
    enum State { Present = "present", Absent = "absent" }
}

/// Why a task ends early.
enum Stop {
    /// The host lacks a file or an API server. That is a failed result, which a dry run excuses when an earlier
    /// task would have brought it.
    Lacking(String),
    Error(ActionError),
}

impl<E: Into<ActionError>> From<E> for Stop {
    fn from(error: E) -> Stop {
        Stop::Error(error.into())
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        match error {
            Error::Transport(error) => error.into(),
            Error::Silent(message) => Stop::Lacking(message),
            error => Diagnostic::new(error.to_string()).into(),
        }
    }
}

fn conclude<'a>(task: impl Future<Output = Ran> + 'a) -> ActionFuture<'a> {
    Box::pin(async {
        task.await.or_else(|stop| match stop {
            Stop::Lacking(message) => Ok(failed(TaskResult::default(), message)),
            Stop::Error(error) => Err(error),
        })
    })
}

impl Access {
    async fn open(&self, invocation: &Invocation<'_>) -> Ran<Cluster> {
        let host = invocation.host;
        let chosen = self.kubeconfig.iter().filter(|path| !path.is_empty()).cloned().collect();
        let mut login = Login::choose(&read_config(invocation, chosen).await?, self.context.as_deref())?;
        match host.is_controller()? {
            true => login.set_plugin_environment(host.environment()?),
            false => login.refuse_plugins()?,
        }
        let named = login.named_files();
        if !named.is_empty() {
            login.supply(&read_config(invocation, named).await?);
        }
        login.set_namespace(self.namespace.clone());
        Ok(Cluster::open(login, host.dialer()?, invocation.check, &invocation.shared.get::<Forecasts>()).await?)
    }

    /// The same for a task that may change the cluster.
    async fn open_in_turn(&self, invocation: &Invocation<'_>) -> Ran<Cluster> {
        if !invocation.check {
            invocation.host.take_turn().await;
        }
        self.open(invocation).await
    }
}

/// With no paths, the files that kubectl would read.
async fn read_config(invocation: &Invocation<'_>, paths: Vec<String>) -> Ran<Vec<ConfigFile>> {
    let args = (!paths.is_empty()).then(|| ("paths".into(), json!(paths))).into_iter().collect();
    let files = read_on_host(invocation, &CONFIG, args).await?;
    files.map_err(|why| Stop::Lacking(format!("cannot use the kubeconfig: {why}")))
}

async fn read_on_host(
    invocation: &Invocation<'_>,
    module: &Module,
    args: Fields,
) -> Ran<Result<Vec<ConfigFile>, String>> {
    Ok(files_in(&invocation.host.call(module.declaration.name, args, Vec::new()).await?))
}

fn files_in(result: &TaskResult) -> Result<Vec<ConfigFile>, String> {
    let text = |value: Option<&Value>| value.map(Value::to_string).unwrap_or_default();
    let file = |file: &Value| ConfigFile { path: text(file.get("path")), content: text(file.get("content")) };
    match result.fields.get("files") {
        Some(files) if !result.failed => Ok(files.as_items().iter().map(file).collect()),
        _ => Err(text(result.fields.get("msg"))),
    }
}

fn seconds(name: &str, given: f64) -> Ran<Duration> {
    let invalid = |_| Diagnostic::new(format!("{name} must be a number of seconds, and not negative")).into();
    Duration::try_from_secs_f64(given).map_err(invalid)
}

fn goal(state: State, condition: Option<&serde_json::Value>) -> Ran<Goal> {
    match (state, condition.map(Condition::parse)) {
        (State::Present, None) => Ok(Goal::Ready),
        (State::Present, Some(Some(condition))) => Ok(Goal::Condition(condition)),
        (State::Absent, None | Some(Some(_))) => Ok(Goal::Gone),
        (_, Some(None)) => {
            Err(Diagnostic::new("a condition is written 'Ready', 'Ready=False' or as a map of type, status and reason")
                .into())
        }
    }
}

fn describe(address: &Address) -> Map {
    Map::new()
        .with("api_version", &*address.resource.api_version)
        .with("kind", &*address.resource.kind)
        .with("namespace", &*address.namespace)
        .with("name", &*address.name)
}

fn describe_change(change: &Change, check: bool) -> Map {
    describe(&change.address).with("uid", change.uid(check)).with("action", change.verb.word())
}

fn result_of(invocation: &Invocation<'_>, cluster: &Cluster, changes: &[Change], fields: Map) -> TaskResult {
    TaskResult {
        changed: changes.iter().any(Change::is_change),
        diffs: changes.iter().filter(|_| invocation.diff).filter_map(Change::diff).collect(),
        warnings: cluster.take_warnings(),
        ..TaskResult::of(fields)
    }
}

/// Unlike an error, this keeps what the task has changed.
fn failed(mut result: TaskResult, message: impl Into<Value>) -> TaskResult {
    result.fields.set("msg", message);
    TaskResult { failed: true, ..result }
}
