//! `fission_cron_trigger` and `fission_http_trigger`.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::fission::{Subject, required, result_of_one, without_nulls};
use super::{Access, Ran, conclude, failed};
use crate::actions::{Action, Conduct, Invocation};
use crate::clients::kubernetes::fission::{Fission, cron, rejection};
use crate::data::Diagnostic;
use crate::modules::framework::{Declaration, Effects, at_least_one, at_most_one, parameters};

const METHODS: [&str; 9] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"];
const WEIGHTS: &str = "/spec/functionref/functionweights";

pub static CRON: Action = Action {
    declaration: &Declaration::new::<CronArgs>(
        "fission_cron_trigger",
        Effects::Converges,
        "Calls a Fission function on a schedule. A schedule that would never fire is refused.",
    ),
    free_form: None,
    conduct: Conduct::ON_HOST,
    run: |invocation| conclude(cron_trigger(invocation)),
};

pub static HTTP: Action = Action {
    declaration: &Declaration::new::<HttpArgs>(
        "fission_http_trigger",
        Effects::Converges,
        "Routes HTTP requests to a Fission function.",
    ),
    free_form: None,
    conduct: Conduct::ON_HOST,
    run: |invocation| conclude(http_trigger(invocation)),
};

parameters! {
    struct CronArgs {
        /// The function to call.
        function: Option<String>,
        /// Five fields, six with the seconds first, or a descriptor such as `@daily` or `@every 90s`.
        cron: Option<String>,
        /// The HTTP method of the call.
        method: String = "POST",
        /// The path within the function.
        subpath: String = "/",
    }
    + subject: Subject
    + access: Access
}

parameters! {
    struct HttpArgs {
        /// The function to call.
        function: Option<String>,
        /// The path to match, such as `/report`.
        url | "relative_url" | "path": Option<String>,
        /// The start of the paths to match, instead of `url`.
        prefix: Option<String>,
        /// Whether the function sees the prefix.
        keep_prefix: bool = "false",
        /// The HTTP methods to match.
        methods | "method": Vec<String> = "GET",
        /// The host name to match. The default is any.
        host: Option<String>,
    }
    + subject: Subject
    + access: Access
}

async fn cron_trigger(invocation: &Invocation<'_>) -> Ran {
    let args: CronArgs = invocation.arguments(CRON.declaration)?;
    if let Some(removed) = args.subject.removal(invocation, &args.access, "TimeTrigger").await? {
        return Ok(removed);
    }
    let (function, schedule) = (required("function", args.function)?, required("cron", args.cron)?);
    let origin = invocation.args.get("cron").and_then(|cron| cron.origin);
    cron::check(schedule.trim())
        .map_err(|why| Diagnostic::new(format!("the cron schedule '{schedule}' would never fire: {why}")).at(origin))?;
    let spec = json!({"cron": schedule.trim(), "method": method(&args.method)?, "subpath": args.subpath});
    let trigger = Trigger { kind: "TimeTrigger", name: &args.subject.name, function: &function, rivals: &[WEIGHTS] };
    trigger.apply(invocation, &args.access, spec).await
}

async fn http_trigger(invocation: &Invocation<'_>) -> Ran {
    let args: HttpArgs = invocation.arguments(HTTP.declaration)?;
    if let Some(removed) = args.subject.removal(invocation, &args.access, "HTTPTrigger").await? {
        return Ok(removed);
    }
    let function = required("function", args.function)?;
    let given = [("url", args.url.is_some()), ("prefix", args.prefix.is_some())];
    at_most_one(&given).and(at_least_one(&given)).map_err(Diagnostic::from)?;
    let is_route = |path: &&String| path.starts_with('/') && *path != "/" && !path.split('/').contains(&"..");
    if let Some(path) = args.url.iter().chain(&args.prefix).find(|path| !is_route(path)) {
        return Err(Diagnostic::new(format!(
            "the route '{path}' must start with '/', go on after it, and have no '..'"
        ))
        .into());
    }
    let methods: Vec<_> = args.methods.iter().map(|name| method(name)).try_collect()?;
    let spec = json!({
        // Fission's validation reads this even beside a prefix.
        "relativeurl": args.url.unwrap_or_default(),
        "prefix": args.prefix,
        "keepPrefix": args.keep_prefix.then_some(true),
        "methods": methods.into_iter().unique().collect::<Json>(),
        "host": args.host,
    });
    let rivals: &[_] =
        if args.prefix.is_some() { &[WEIGHTS, "/spec/method"] } else { &[WEIGHTS, "/spec/method", "/spec/prefix"] };
    let trigger = Trigger { kind: "HTTPTrigger", name: &args.subject.name, function: &function, rivals };
    trigger.apply(invocation, &args.access, without_nulls(spec)).await
}

fn method(given: &str) -> Result<&'static str, Diagnostic> {
    let known = METHODS.into_iter().find(|known| known.eq_ignore_ascii_case(given.trim()));
    known.ok_or_else(|| Diagnostic::new(format!("the method must be one of: {}, got: {given}", METHODS.join(", "))))
}

struct Trigger<'a> {
    kind: &'a str,
    name: &'a str,
    function: &'a str,
    rivals: &'a [&'a str],
}

impl Trigger<'_> {
    async fn apply(&self, invocation: &Invocation<'_>, access: &Access, mut spec: Json) -> Ran {
        let cluster = access.open_in_turn(invocation).await?;
        let fission = Fission(&cluster);
        let (slot, _) =
            futures::try_join!(fission.slot(self.kind, self.name), fission.referent("Function", self.function))?;
        spec["functionref"] = json!({"type": "name", "name": self.function});
        let change = fission.apply(slot, spec, self.rivals).await?;
        let rejected = change.after.as_ref().filter(|_| !change.is_change()).and_then(rejection);
        let complaint = rejected.map(|why| format!("Fission does not run {}: {why}", change.address));
        Ok(complaint.into_iter().fold(result_of_one(invocation, &cluster, change), failed))
    }
}
