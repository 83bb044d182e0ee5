//! `kubectl_apply`.

use serde_json::Value as Json;

use super::{Access, Ran, State, conclude, describe_change, failed, goal, result_of, seconds, sources};
use crate::actions::{Action, Conduct, Invocation};
use crate::clients::kubernetes::{Batch, Deadline, Error, Manifests, Report};
use crate::data::{Diagnostic, Map, Value};
use crate::modules::framework::{Declaration, Effects, at_least_one, at_most_one, parameters};

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>(
        "kubectl_apply",
        Effects::Converges,
        "Applies or deletes Kubernetes objects by server-side apply, and returns what happened to each as `objects`.",
    ),
    free_form: None,
    conduct: Conduct::ON_HOST,
    run: |invocation| conclude(run(invocation)),
};

parameters! {
    struct Args {
        /// The objects: YAML text, a map, or a list of either.
        definition: Option<Json>,
        /// A file or a folder, looked for in `files/` too, or a URL. The controller reads it.
        src: Option<String>,
        /// Whether the host reads `src` instead.
        remote_src: bool = "false",
        /// A Jinja template of manifests, looked for in `templates/` too.
        template: Option<String>,
        /// Whether the objects are applied or deleted.
        state: State = "present",
        /// Whether to take fields that another manager has set to other values.
        force_conflicts: bool = "false",
        /// How many seconds to wait for a kind that a CRD or an operator has yet to register.
        kind_timeout: f64 = "120",
        /// Whether to delete the objects that runbook has applied, that match `selector` and are no longer given.
        prune: bool = "false",
        /// The label selector that bounds `prune`.
        selector: Option<String>,
        /// Whether to wait until the objects are ready, or gone.
        wait: bool = "false",
        /// The condition to wait for: `Ready`, `Ready=False`, or a map of `type`, `status` and `reason`. Implies `wait`.
        wait_condition: Option<Json>,
        /// How many seconds to wait.
        wait_timeout: f64 = "120",
    }
    + access: Access
}

async fn run(invocation: &Invocation<'_>) -> Ran {
    let args: Args = invocation.arguments(ACTION.declaration)?;
    let (goal, wait_timeout) =
        (goal(args.state, args.wait_condition.as_ref())?, seconds("wait_timeout", args.wait_timeout)?);
    let kind_timeout = seconds("kind_timeout", args.kind_timeout)?;
    let manifests = args.manifests(invocation).await?;
    let pruning = args.pruning(&manifests)?;
    let cluster = args.access.open_in_turn(invocation).await?;
    let (batch, mut report) =
        (Batch { cluster: &cluster, force: args.force_conflicts, kind_timeout }, Report::default());
    let work = async {
        match args.state {
            State::Present => batch.apply(&manifests, &mut report).await?,
            State::Absent => batch.delete(&manifests, &mut report).await?,
        }
        if let (Some(labels), true) = (pruning, report.failures.is_empty()) {
            cluster.prune(labels, &mut report).await?;
        }
        if (args.wait || args.wait_condition.is_some()) && !invocation.check && report.failures.is_empty() {
            cluster.await_changes(&report.changes, &goal, Deadline::after(wait_timeout)).await?;
        }
        Ok(())
    };
    match work.await {
        Err(Error::Transport(error)) => return Err(error.into()),
        ended => report.failures.extend(ended.err().map(|error| error.to_string())),
    }
    let objects: Value = report.changes.iter().map(|change| describe_change(change, invocation.check)).collect();
    let mut result = result_of(invocation, &cluster, &report.changes, Map::new().with("objects", objects));
    result.warnings.iter_mut().for_each(|warning| *warning = manifests.secrets.scrub(warning));
    Ok(if report.failures.is_empty() {
        result
    } else {
        failed(result, manifests.secrets.scrub(&report.failures.join("\n")))
    })
}

impl Args {
    async fn manifests(&self, invocation: &Invocation<'_>) -> Ran<Manifests> {
        let given = [
            ("definition", self.definition.is_some()),
            ("src", self.src.is_some()),
            ("template", self.template.is_some()),
        ];
        at_most_one(&given).and(at_least_one(&given)).map_err(Diagnostic::from)?;
        let mut manifests = Manifests::default();
        match (&self.src, &self.template) {
            (Some(src), _) => sources::add_src(&mut manifests, invocation, src, self.remote_src).await?,
            _ if self.remote_src => return Err(Diagnostic::new("remote_src needs src").into()),
            (_, Some(template)) => sources::add_template(&mut manifests, invocation, template)?,
            // The task's own value, which still has its marks.
            _ => manifests.add("definition", invocation.args.get("definition").unwrap_or(&Value::NULL))?,
        }
        Ok(manifests)
    }

    /// The selector, if pruning is asked for.
    fn pruning(&self, manifests: &Manifests) -> Result<Option<&str>, Diagnostic> {
        let selector = self.selector.as_deref().map(str::trim).filter(|selector| !selector.is_empty());
        Err(Diagnostic::new(match (self.prune, selector) {
            (false, None) => return Ok(None),
            (false, Some(_)) => "selector only bounds pruning, so it needs prune: true",
            (true, None) => "prune needs a selector, such as app=web",
            _ if self.state == State::Absent => "prune cannot be used with state: absent",
            _ if manifests.is_empty() => "there are no objects to apply, so prune would delete everything",
            _ => return Ok(selector),
        }))
    }
}
