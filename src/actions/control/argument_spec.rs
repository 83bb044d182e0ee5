//! `validate_argument_spec`, which checks a role's or a play's variables against a spec that the user wrote.

use serde_json::Value as Json;

use super::at_once;
use crate::actions::{Action, Conduct, Invocation, TaskResult};
use crate::data::{Map, Result, Value};
use crate::modules::framework::{Argument, Declaration, Effects, Environment, Mismatch, parameters};
use crate::wire::Fields;

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>("validate_argument_spec", Effects::None, "Checks variables against a spec."),
    free_form: None,
    conduct: Conduct::ON_CONTROLLER,
    run: |invocation| at_once(run(invocation)),
};

parameters! {
    struct Args {
        /// The options, each with its `type`, `required`, `choices` and so on.
        argument_spec: Fields,
        /// Values to check, in addition to the variables that the spec names.
        provided_arguments: Option<Fields>,
        /// Returned as it is, to say what was checked.
        validate_args_context: Option<Fields>,
    }
}

fn run(invocation: &Invocation) -> Result<TaskResult> {
    let Args { argument_spec, provided_arguments, validate_args_context } = invocation.arguments(ACTION.declaration)?;
    let spec: Map = argument_spec.into_iter().collect();
    let mut values = Map::new();
    for (name, written) in spec.keys().filter_map(|name| Some((name, invocation.scope.get(&name.to_text())?))) {
        values.extend(invocation.templar.render(&written, invocation.scope)?.map(|value| (name.clone(), value)));
    }
    values.update(&provided_arguments.unwrap_or_default().into_iter().collect());
    let mut check = Check::default();
    check.options(&spec, &values, &Value::NULL);
    let fields = Map::new()
        .with("validate_args_context", validate_args_context.unwrap_or_default().into_iter().collect::<Map>());
    if check.errors.is_empty() {
        return Ok(TaskResult::of(fields.with("msg", "The arg spec validation passed")));
    }
    let fields = fields
        .with("msg", format!("Validation of arguments failed:\n{}", check.errors.join("\n")))
        .with("argument_spec_data", spec)
        .with("argument_errors", check.errors.into_iter().collect::<Value>());
    Ok(TaskResult { failed: true, ..TaskResult::of(fields) })
}

#[derive(Default)]
struct Check {
    /// The options that enclose the one being checked.
    path: Vec<String>,
    errors: Vec<String>,
}

impl Check {
    /// `rules` is the enclosing option, which may tie its members together.
    fn options(&mut self, spec: &Map, values: &Map, rules: &Value) {
        let given = |name: &Value| {
            let aliases = spec.get(name).map_or(&[][..], |option| list(option, "aliases"));
            aliases.iter().chain([name]).find_map(|name| values.get(name))
        };
        self.relations(rules, &given);
        let is_missing = |(name, option): &(&Value, &Value)| is_set(option, "required") && given(name).is_none();
        let missing: Vec<_> = spec.iter().filter(is_missing).map(|(name, _)| name).collect();
        if !missing.is_empty() {
            self.report(format!("missing required arguments: {}", sorted(missing)));
        }
        for (name, option) in spec.iter() {
            let default = option.get("default").filter(|default| !default.is_null());
            // Null stands for "not given" only where nothing has to be.
            if let Some(value) = given(name)
                .or(default)
                .filter(|value| !value.is_null() || is_set(option, "required") || default.is_some())
            {
                self.value(name, option, value);
            }
        }
        let known: Vec<_> =
            spec.iter().flat_map(|(name, option)| list(option, "aliases").iter().chain([name])).collect();
        let unknown = values.keys().filter(|name| !known.contains(name));
        let unknown: Vec<Value> =
            unknown.map(|name| [&self.path[..], &[name.to_string()]].concat().join(".").into()).collect();
        if !unknown.is_empty() {
            self.errors.push(format!("{}. Supported parameters include: {}.", sorted(&unknown), sorted(spec.keys())));
        }
    }

    fn value(&mut self, name: &Value, option: &Value, value: &Value) {
        let kind = option.get("type").map_or("str".into(), Value::to_text);
        let Some(value) = self.convert(&format!("argument '{name}'"), &kind, value) else { return };
        let mut members = if &*kind == "list" { value.as_items().to_vec() } else { vec![value] };
        if let Some(elements) = option.get("elements").filter(|_| &*kind == "list") {
            let subject = format!("Elements value for option '{name}'");
            members = members.iter().filter_map(|member| self.convert(&subject, &elements.to_text(), member)).collect();
        }
        let choices = list(option, "choices");
        let words: Vec<_> = choices.iter().map(Value::to_string).collect();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let is_stray =
            |member: &&Value| !choices.contains(member) && Mismatch::choose(&(*member).into(), &words).is_err();
        let strays: Vec<_> = members.iter().filter(is_stray).map(Value::to_string).collect();
        if !choices.is_empty() && !strays.is_empty() {
            let (words, strays) = (words.join(", "), strays.join(", "));
            self.report(match &*kind {
                "list" => format!("value of {name} must be one or more of: {words}. Got no match for: {strays}"),
                _ => format!("value of {name} must be one of: {words}, got: {strays}"),
            });
        }
        if let Some(spec) = option.get("options").and_then(Value::as_map) {
            self.path.push(name.to_string());
            members.iter().filter_map(Value::as_map).for_each(|values| self.options(spec, values, option));
            self.path.pop();
        }
    }

    fn convert(&mut self, subject: &str, kind: &str, value: &Value) -> Option<Value> {
        fn to<T: Argument + Into<Json>>(value: &Json) -> Result<Json, Mismatch> {
            T::convert(value, &Environment::default()).map(Into::into)
        }
        let convert = match kind {
            "str" | "path" | "json" | "jsonarg" | "bytes" | "bits" => to::<String>,
            "bool" => to::<bool>,
            "int" => to::<i64>,
            "float" => to::<f64>,
            "list" => to::<Vec<Json>>,
            "dict" => to::<Fields>,
            "raw" => to::<Json>,
            _ => |_: &Json| Err(Mismatch::Type("there is no such type".into())),
        };
        match convert(&value.into()) {
            Ok(converted) => Some(converted.into()),
            Err(Mismatch::Type(reason) | Mismatch::Choice(reason)) => {
                let place = if self.path.is_empty() {
                    String::new()
                } else {
                    format!(" found in '{}'.", self.path.join(" -> "))
                };
                let found = value.type_name();
                self.errors.push(format!(
                    "{subject} is of type {found}{place} and we were unable to convert to {kind}: {reason}"
                ));
                None
            }
        }
    }

    fn relations<'v>(&mut self, rules: &Value, given: &impl Fn(&Value) -> Option<&'v Value>) {
        let count = |names: &Value| names.as_items().iter().filter(|name| given(name).is_some()).count();
        let joined = |names: &Value, separator| {
            names.as_items().iter().map(Value::to_string).collect::<Vec<_>>().join(separator)
        };
        let absent =
            |names: &Value| names.as_items().iter().filter(|name| given(name).is_none()).cloned().collect::<Value>();
        for names in list(rules, "mutually_exclusive").iter().filter(|names| count(names) > 1) {
            self.report(format!("parameters are mutually exclusive: {}", joined(names, "|")));
        }
        for names in list(rules, "required_one_of").iter().filter(|names| count(names) == 0) {
            self.report(format!("one of the following is required: {}", joined(names, ", ")));
        }
        for names in
            list(rules, "required_together").iter().filter(|names| count(names) > 0 && absent(names).is_truthy())
        {
            self.report(format!("parameters are required together: {}", joined(names, ", ")));
        }
        for rule in list(rules, "required_if") {
            let [name, value, names, any @ ..] = rule.as_items() else { continue };
            let one_is_enough = any.first().is_some_and(Value::is_truthy);
            if given(name) == Some(value) && absent(names).is_truthy() && !(one_is_enough && count(names) > 0) {
                let how_many = if one_is_enough { "any" } else { "all" };
                self.report(format!(
                    "{name} is {value} but {how_many} of the following are missing: {}",
                    joined(&absent(names), ", ")
                ));
            }
        }
        for (name, names) in rules.get("required_by").and_then(Value::as_map).into_iter().flat_map(|rules| rules.iter())
        {
            if given(name).is_some() && absent(names).is_truthy() {
                self.report(format!("missing parameter(s) required by '{name}': {}", joined(&absent(names), ", ")));
            }
        }
    }

    fn report(&mut self, error: String) {
        self.errors.push(if self.path.is_empty() {
            error
        } else {
            format!("{error} found in {}", self.path.join(" -> "))
        });
    }
}

fn list<'v>(option: &'v Value, key: &str) -> &'v [Value] {
    option.get(key).map_or(&[], Value::as_items)
}

fn is_set(option: &Value, key: &str) -> bool {
    option.get(key).is_some_and(Value::is_truthy)
}

fn sorted<'v>(names: impl IntoIterator<Item = &'v Value>) -> String {
    let mut names: Vec<_> = names.into_iter().map(Value::to_string).collect();
    names.sort();
    names.join(", ")
}
