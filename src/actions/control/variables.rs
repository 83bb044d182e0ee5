//! `set_fact` and `set_stats`.

use serde_json::Value as Json;

use super::at_once;
use crate::actions::{Action, Conduct, Effect, Invocation, TaskResult};
use crate::data::{Diagnostic, Map, Result};
use crate::modules::framework::{Declaration, Effects, Failure, parameters};
use crate::playbook::check_variable_name;

pub static SET_FACT: Action = Action {
    declaration: &Declaration::new::<FactArgs>(
        "set_fact",
        Effects::None,
        "Sets variables on the host for the rest of the run. Every other parameter is a variable's name.",
    ),
    free_form: None,
    conduct: Conduct { takes_any_parameter: true, ..Conduct::ON_CONTROLLER },
    run: |invocation| at_once(set_fact(invocation)),
};

pub static SET_STATS: Action = Action {
    declaration: &Declaration::new::<StatsArgs>("set_stats", Effects::None, "Adds figures to the run's statistics."),
    free_form: None,
    conduct: Conduct::ON_CONTROLLER,
    run: |invocation| at_once(set_stats(invocation)),
};

parameters! {
    struct FactArgs {
        /// Whether the variables also become facts, which the fact cache keeps.
        cacheable: bool = "false",
    }
}

parameters! {
    struct StatsArgs {
        /// The figures, by name.
        data: Option<Json>,
        /// Whether they belong to the host rather than to the run.
        per_host: bool = "false",
        /// Whether to add to earlier figures rather than replace them.
        aggregate: bool = "true",
    }
}

fn set_fact(invocation: &Invocation) -> Result<TaskResult> {
    let (FactArgs { cacheable }, variables) = invocation.arguments_and_rest(SET_FACT.declaration)?;
    if variables.is_empty() {
        return Err(Diagnostic::new(
            "No key/value pairs provided, at least one is required for this action to succeed",
        ));
    }
    Ok(TaskResult::default()
        .with_effect(Effect::SetFacts { facts: with_rendered_names(invocation, variables)?, cacheable }))
}

fn set_stats(invocation: &Invocation) -> Result<TaskResult> {
    let StatsArgs { data, per_host, aggregate } = invocation.arguments(SET_STATS.declaration)?;
    // The argument itself has the marks and exact types that its declared form has lost.
    let data = match data.and(invocation.args.get("data")).map(|data| data.as_map()) {
        None => Map::new(),
        Some(Some(data)) => with_rendered_names(invocation, data.clone())?,
        Some(None) => return Ok(Failure::new("The 'data' option needs to be a dictionary/hash").into()),
    };
    let stats = Map::new().with("data", data.clone()).with("per_host", per_host).with("aggregate", aggregate);
    Ok(TaskResult::of(Map::new().with("ansible_stats", stats)).with_effect(Effect::SetStats {
        data,
        per_host,
        aggregate,
    }))
}

fn with_rendered_names(invocation: &Invocation, variables: Map) -> Result<Map> {
    let rename = |(written, value)| {
        let name = invocation.templar.render(&written, invocation.scope)?.unwrap_or_default();
        check_variable_name(&name).map_err(|error| error.at(written.origin))?;
        Ok((name, value))
    };
    variables.into_iter().map(rename).collect()
}
