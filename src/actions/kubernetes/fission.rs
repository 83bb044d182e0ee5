//! What the Fission actions share, and `fission_environment` and `fission_function`.

use serde_json::{Value as Json, json};

use super::{Access, Ran, State, conclude, describe_change, result_of};
use crate::actions::{Action, Conduct, Invocation, TaskResult};
use crate::clients::kubernetes::fission::Fission;
use crate::clients::kubernetes::{Change, Cluster};
use crate::data::Diagnostic;
use crate::modules::framework::{Declaration, Effects, choices, parameters};

pub static ENVIRONMENT: Action = Action {
    declaration: &Declaration::new::<EnvironmentArgs>(
        "fission_environment",
        Effects::Converges,
        "Manages a Fission environment: the images that run and build a language's functions.",
    ),
    free_form: None,
    conduct: Conduct::ON_HOST,
    run: |invocation| conclude(environment(invocation)),
};

pub static FUNCTION: Action = Action {
    declaration: &Declaration::new::<FunctionArgs>(
        "fission_function",
        Effects::Converges,
        "Manages a Fission function.",
    ),
    free_form: None,
    conduct: Conduct::ON_HOST,
    run: |invocation| conclude(function(invocation)),
};

parameters! {
    pub(super) struct Subject {
        /// The object's name.
        name: String,
        /// Whether it exists. Removing it takes only its name.
        state: State = "present",
    }
}

parameters! {
    struct EnvironmentArgs {
        /// The image that runs functions.
        image: Option<String>,
        /// The image that builds packages from source.
        builder_image: Option<String>,
        /// The builder's command, for packages that name none.
        build_command: Option<String>,
        /// The version of the environment's interface, which cannot be changed. A new environment gets 3.
        version: Option<i64>,
        /// How many pods are kept warm.
        poolsize: i64 = "3",
        /// Whether archives reach the function without being unpacked, as Java needs.
        keep_archive: bool = "false",
        /// The Secret for pulling the images.
        image_pull_secret: Option<String>,
    }
    + subject: Subject
    + access: Access
}

choices! {
    enum Executor { Pool = "poolmgr", Deployment = "newdeploy" }
}

parameters! {
    struct FunctionArgs {
        /// The environment that runs it.
        environment: Option<String>,
        /// The package with its code.
        package: Option<String>,
        /// Where the code starts, such as `main.handler`. The default is the environment's.
        entrypoint: Option<String>,
        /// Whether it runs in the environment's warm pool or in a Deployment of its own.
        executor: Executor = "poolmgr",
        /// The fewest pods of a `newdeploy` function.
        min_scale: i64 = "0",
        /// The most pods of a `newdeploy` function.
        max_scale: i64 = "1",
        /// How many seconds a call may take.
        function_timeout: i64 = "60",
        /// The names of the Secrets that it can read.
        secrets: Option<Vec<String>>,
        /// The names of the ConfigMaps that it can read.
        configmaps: Option<Vec<String>>,
    }
    + subject: Subject
    + access: Access
}

impl Subject {
    /// The whole task, if it is to remove the object.
    pub(super) async fn removal(
        &self,
        invocation: &Invocation<'_>,
        access: &Access,
        kind: &str,
    ) -> Ran<Option<TaskResult>> {
        if self.state == State::Present {
            return Ok(None);
        }
        let cluster = access.open_in_turn(invocation).await?;
        Ok(Some(result_of_one(invocation, &cluster, Fission(&cluster).delete(kind, &self.name).await?)))
    }
}

pub(super) fn required(name: &str, given: Option<String>) -> Ran<String> {
    let missing = || Diagnostic::new(format!("state is present but all of the following are missing: {name}")).into();
    given.filter(|given| !given.is_empty()).ok_or_else(missing)
}

pub(super) fn result_of_one(invocation: &Invocation<'_>, cluster: &Cluster, change: Change) -> TaskResult {
    let fields = describe_change(&change, invocation.check);
    result_of(invocation, cluster, &[change], fields)
}

/// Leaves out what the task has not set.
pub(super) fn without_nulls(mut spec: Json) -> Json {
    if let Json::Object(map) = &mut spec {
        map.retain(|_, value| !value.is_null());
        map.values_mut().for_each(|value| *value = without_nulls(value.take()));
    }
    spec
}

async fn environment(invocation: &Invocation<'_>) -> Ran {
    let args: EnvironmentArgs = invocation.arguments(ENVIRONMENT.declaration)?;
    if let Some(removed) = args.subject.removal(invocation, &args.access, "Environment").await? {
        return Ok(removed);
    }
    let image = required("image", args.image)?;
    if args.build_command.is_some() && args.builder_image.is_none() {
        return Err(Diagnostic::new("build_command needs a builder_image").into());
    }
    let cluster = args.access.open_in_turn(invocation).await?;
    let fission = Fission(&cluster);
    let slot = fission.slot("Environment", &args.subject.name).await?;
    let command = args.build_command.as_deref().unwrap_or("build");
    let spec = json!({
        "version": args.version.or(slot.stored("/spec/version").and_then(Json::as_i64)).unwrap_or(3),
        "runtime": {"image": image},
        "builder": args.builder_image.map(|image| json!({"image": image, "command": command})),
        "poolsize": args.poolsize,
        "keeparchive": args.keep_archive,
        "imagepullsecret": args.image_pull_secret,
    });
    Ok(result_of_one(invocation, &cluster, fission.apply(slot, without_nulls(spec), &[]).await?))
}

async fn function(invocation: &Invocation<'_>) -> Ran {
    let args: FunctionArgs = invocation.arguments(FUNCTION.declaration)?;
    if let Some(removed) = args.subject.removal(invocation, &args.access, "Function").await? {
        return Ok(removed);
    }
    let (environment, package) = (required("environment", args.environment)?, required("package", args.package)?);
    let mut strategy = json!({"ExecutorType": args.executor.to_string()});
    if args.executor == Executor::Deployment {
        if !(0..=args.max_scale).contains(&args.min_scale) || args.max_scale == 0 {
            return Err(Diagnostic::new("max_scale must be above 0, and min_scale from 0 to max_scale").into());
        }
        (strategy["MinScale"], strategy["MaxScale"]) = (args.min_scale.into(), args.max_scale.into());
    }
    let cluster = args.access.open_in_turn(invocation).await?;
    let fission = Fission(&cluster);
    let (slot, _, stored_package) = futures::try_join!(
        fission.slot("Function", &args.subject.name),
        fission.referent("Environment", &environment),
        fission.referent("Package", &package),
    )?;
    let references = |names: Vec<String>| names.iter().map(|name| fission.reference(name)).collect::<Json>();
    let spec = json!({
        "environment": fission.reference(&environment),
        "package": {"packageref": fission.reference(&package), "functionName": args.entrypoint},
        "InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": strategy},
        "functionTimeout": args.function_timeout,
        "secrets": args.secrets.map(references),
        "configmaps": args.configmaps.map(references),
    });
    Ok(result_of_one(invocation, &cluster, fission.apply_function(slot, without_nulls(spec), &stored_package).await?))
}
