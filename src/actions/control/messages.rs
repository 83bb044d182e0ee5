//! `debug`, `assert` and `fail`.

use serde_json::Value as Json;

use super::at_once;
use crate::actions::{Action, Conduct, Invocation, TaskResult, Verbosity};
use crate::data::{Diagnostic, Map, Result, Value};
use crate::modules::framework::{Declaration, Effects, parameters};

pub static DEBUG: Action = Action {
    declaration: &Declaration::new::<DebugArgs>(
        "debug",
        Effects::None,
        "Prints a message or the value of an expression.",
    ),
    free_form: None,
    conduct: Conduct { shows_only_message: true, ..Conduct::ON_CONTROLLER },
    run: |invocation| at_once(debug(invocation)),
};

pub static ASSERT: Action = Action {
    declaration: &Declaration::new::<AssertArgs>("assert", Effects::None, "Fails unless all of its conditions hold."),
    free_form: None,
    conduct: Conduct { conditions: Some("that"), ..Conduct::ON_CONTROLLER },
    run: |invocation| at_once(assert(invocation)),
};

pub static FAIL: Action = Action {
    declaration: &Declaration::new::<FailArgs>("fail", Effects::None, "Fails with a message."),
    free_form: None,
    conduct: Conduct::ON_CONTROLLER,
    run: |invocation| at_once(fail(invocation)),
};

parameters! {
    struct DebugArgs {
        /// What to print.
        msg: Json = "Hello world!",
        /// An expression to print instead, without braces.
        var: Option<Json>,
        /// Print only with at least this many `-v`.
        verbosity: i64 = "0",
    }
}

parameters! {
    struct AssertArgs {
        /// The conditions, written as for `when`.
        that: Json,
        /// What to say when one does not hold.
        fail_msg | "msg": Json = "Assertion failed",
        /// What to say when all hold.
        success_msg: Json = "All assertions passed",
        /// Whether to leave out the message on success.
        quiet: bool = "false",
    }
}

parameters! {
    struct FailArgs {
        /// Why the task fails.
        msg: Json = "Failed as requested from task",
    }
}

/// An argument with its marks and its exact type, which the declared form has lost, or else that form's default.
fn given(invocation: &Invocation, names: &[&str], default: Json) -> Value {
    names.iter().find_map(|name| invocation.args.get(*name)).cloned().unwrap_or_else(|| default.into())
}

fn debug(invocation: &Invocation) -> Result<TaskResult> {
    let DebugArgs { msg, var, verbosity } = invocation.arguments(DEBUG.declaration)?;
    if var.is_some() && invocation.args.contains_key("msg") {
        return Err(Diagnostic::new("parameters are mutually exclusive: msg|var"));
    }
    if verbosity > invocation.scope.get("ansible_verbosity").and_then(|level| level.as_int()).unwrap_or(0) {
        return Ok(TaskResult {
            skipped: true,
            ..TaskResult::of(Map::new().with("skipped_reason", "Verbosity threshold not met."))
        });
    }
    let fields = match invocation.args.get("var").filter(|var| !var.is_null() && var.as_str() != Some("")) {
        Some(var) if var.as_str().is_none() => {
            let error = format!("argument 'var' is of type {} and we were unable to convert to str", var.type_name());
            return Err(Diagnostic::new(error).help("'var' takes an expression without braces; 'msg' takes a template"));
        }
        Some(var) => {
            let value = invocation.templar.inspect(var, invocation.scope);
            Map::new()
                .with(&*var.to_text(), value.map_err(|error| error.context("Error while resolving `var` expression"))?)
        }
        None => Map::new().with("msg", given(invocation, &["msg"], msg)),
    };
    Ok(TaskResult { verbosity: Verbosity::Always, ..TaskResult::of(fields) })
}

fn assert(invocation: &Invocation) -> Result<TaskResult> {
    let AssertArgs { that, fail_msg, success_msg, quiet } = invocation.arguments(ASSERT.declaration)?;
    let fail_msg = message("fail_msg", given(invocation, &["msg", "fail_msg"], fail_msg))?;
    let success_msg = message("success_msg", given(invocation, &["success_msg"], success_msg))?;
    let verbosity = if quiet { Verbosity::Normal } else { Verbosity::Always };
    for condition in conditions(invocation, given(invocation, &["that"], that)) {
        if !invocation.templar.condition(&condition, invocation.scope)?.is_truthy() {
            let assertion = condition.as_str().map_or_else(|| condition.clone(), Value::from);
            let fields = Map::new().with("assertion", assertion).with("evaluated_to", false).with("msg", fail_msg);
            return Ok(TaskResult { failed: true, verbosity, ..TaskResult::of(fields) });
        }
    }
    Ok(TaskResult { verbosity, ..TaskResult::of(Map::new().with("msg", success_msg)) })
}

/// `that: "{{ checks }}"` may name a list of conditions.
fn conditions(invocation: &Invocation, that: Value) -> Vec<Value> {
    let is_whole_template = that.as_str().is_some_and(|text| text.starts_with("{{") && text.trim_end().ends_with("}}"));
    let rendered =
        is_whole_template.then(|| invocation.templar.render(&that, invocation.scope).ok().flatten()).flatten();
    rendered.as_ref().unwrap_or(&that).as_list().map_or_else(|| vec![that.clone()], <[Value]>::to_vec)
}

fn message(name: &str, value: Value) -> Result<Value> {
    if value.as_items().iter().all(|line| line.as_str().is_some()) && !value.is_null() {
        return Ok(value);
    }
    Err(value
        .error(format!("argument '{name}' is of type {}: a string or list of strings is required", value.type_name())))
}

fn fail(invocation: &Invocation) -> Result<TaskResult> {
    let FailArgs { msg } = invocation.arguments(FAIL.declaration)?;
    Ok(TaskResult { failed: true, ..TaskResult::of(Map::new().with("msg", given(invocation, &["msg"], msg))) })
}
