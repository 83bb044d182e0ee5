//! `kubectl_get` and `kubectl_wait`, which change nothing.

use serde_json::Value as Json;

use super::{Access, Ran, State, conclude, describe, failed, goal, result_of, seconds};
use crate::actions::{Action, Conduct, Invocation, TaskResult};
use crate::clients::kubernetes::{Cluster, Deadline, Sought, is_secret};
use crate::data::{Diagnostic, Map, Marks, Value};
use crate::modules::framework::{Declaration, Effects, parameters};

pub static GET: Action = Action {
    declaration: &Declaration::new::<GetArgs>(
        "kubectl_get",
        Effects::None,
        "Reads Kubernetes objects into `resources`. A result that holds a Secret is hidden, as with `no_log`.",
    ),
    free_form: None,
    conduct: Conduct::ON_HOST,
    run: |invocation| conclude(get(invocation)),
};

pub static WAIT: Action = Action {
    declaration: &Declaration::new::<WaitArgs>(
        "kubectl_wait",
        Effects::None,
        "Waits until Kubernetes objects exist and are ready, meet a condition, or are gone.",
    ),
    free_form: None,
    conduct: Conduct::ON_HOST,
    run: |invocation| conclude(wait(invocation)),
};

parameters! {
    struct Query {
        /// The kind, by any name that kubectl takes: `Pod`, `pods`, `po` or `deployments.apps`.
        kind: String,
        /// The group and version. The default is the server's choice.
        api_version: Option<String>,
        /// One object's name. The default is all of them.
        name: Option<String>,
        /// A label selector, such as `app=web,tier!=db`.
        selector | "label_selectors": Option<Vec<String>>,
        /// A field selector, such as `status.phase!=Failed`.
        field_selector | "field_selectors": Option<Vec<String>>,
        /// Whether to look in every namespace.
        all_namespaces: bool = "false",
    }
}

parameters! {
    struct GetArgs {
        /// With `present` the task fails if nothing matches, and with `absent` if anything does.
        state: Option<State>,
    }
    + query: Query
    + access: Access
}

parameters! {
    struct WaitArgs {
        /// Whether to wait for the objects to be ready or to be gone.
        state: State = "present",
        /// `Ready`, `Ready=False`, or a map of `type`, `status` and `reason`. The default depends on the kind.
        condition | "wait_condition": Option<Json>,
        /// How many objects must match, at least.
        count: i64 = "1",
        /// How many seconds to wait.
        timeout | "wait_timeout": f64 = "120",
    }
    + query: Query
    + access: Access
}

impl Query {
    fn sought(self, cluster: &Cluster) -> Sought {
        Sought {
            api_version: self.api_version,
            kind: self.kind,
            name: self.name,
            namespace: if self.all_namespaces { String::new() } else { cluster.namespace.clone() },
            labels: self.selector.unwrap_or_default().join(","),
            fields: self.field_selector.unwrap_or_default().join(","),
        }
    }
}

async fn get(invocation: &Invocation<'_>) -> Ran {
    let GetArgs { state, query, access } = invocation.arguments(GET.declaration)?;
    let cluster = access.open(invocation).await?;
    let sought = query.sought(&cluster);
    let found = match cluster.seek(&sought).await? {
        Some(found) => found,
        None if state == Some(State::Absent) || (invocation.check && cluster.has_forecast()) => Vec::new(),
        None => return Err(Diagnostic::new(format!("the cluster has no kind {}", sought.kind)).into()),
    };
    let complaint = match (state, found.first()) {
        (Some(State::Present), None) => Some(format!("no {} matches", sought.kind)),
        (Some(State::Absent), Some((address, _))) => Some(format!("{address} exists")),
        _ => None,
    };
    let is_secret = found.iter().any(|(_, object)| is_secret(object));
    let resources: Value = found.into_iter().map(|(_, object)| readable(object)).collect();
    let result =
        TaskResult { is_secret, ..result_of(invocation, &cluster, &[], Map::new().with("resources", resources)) };
    Ok(complaint.into_iter().fold(result, failed))
}

/// Without `managedFields`, as kubectl shows it, and with a Secret's values marked.
fn readable(mut object: Json) -> Value {
    object["metadata"].as_object_mut().map(|metadata| metadata.shift_remove("managedFields"));
    if !is_secret(&object) {
        return object.into();
    }
    let marked = |part: &Value, key: &str| {
        let mut part = part.as_map().cloned().unwrap_or_default();
        if let Some(entries) = part.get(key).and_then(Value::as_map) {
            let entries = entries.iter().map(|(name, value)| (name.clone(), value.clone().marked(Marks::SECRET)));
            part.set(key, entries.collect::<Map>());
        }
        part
    };
    let secret = Value::from(object);
    marked(&secret, "data")
        .with("metadata", marked(secret.get("metadata").unwrap_or(&Value::NULL), "annotations"))
        .into()
}

async fn wait(invocation: &Invocation<'_>) -> Ran {
    let WaitArgs { state, condition, count, timeout, query, access } = invocation.arguments(WAIT.declaration)?;
    let (goal, by) = (goal(state, condition.as_ref())?, Deadline::after(seconds("timeout", timeout)?));
    let count = usize::try_from(count).map_err(|_| Diagnostic::new("count cannot be negative"))?;
    let cluster = access.open(invocation).await?;
    let sought = query.sought(&cluster);
    let reached = match invocation.check {
        false => cluster.await_sought(&sought, &goal, count, by).await?,
        // What is waited for may well depend on a task that a dry run has left out.
        true => match cluster.glance(&sought, &goal, count).await? {
            Ok(reached) => reached,
            Err(why) => {
                let fields = Map::new().with("msg", format!("check mode does not wait: {why}"));
                return Ok(TaskResult { skipped: true, ..TaskResult::of(fields) });
            }
        },
    };
    Ok(result_of(
        invocation,
        &cluster,
        &[],
        Map::new().with("objects", reached.iter().map(describe).collect::<Value>()),
    ))
}
