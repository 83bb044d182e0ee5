//! Lookups into the run itself: its variables, hosts and settings.

use super::{Call, Family, options, texts};
use crate::compat::regex::Regex;
use crate::data::{Diagnostic, warn};
use crate::template::filters::flattened;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Dict, Fault, Outcome, Val, fail, fault};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[("vars", values), ("varnames", names), ("inventory_hostnames", hosts), ("config", settings)],
};

fn values(call: Call) -> Outcome<Vec<Val>> {
    let [default] = call.options.bind(["default"])?;
    let variables = Dict::variables(call.context.clone());
    let read = |name: &str| {
        let missing = || Fault::undefined(format!("No variable named '{name}' was found."));
        let found = variables.get(&name.into())?.or_else(|| default.given().cloned());
        Ok(found
            .unwrap_or_else(|| Val::Fault(missing().missing(name.into(), Some(variables.clone())).concealing(name))))
    };
    texts(&call.terms)?.into_iter().map(read).collect()
}

fn names(call: Call) -> Outcome<Vec<Val>> {
    let (names, mut found) = (call.context.scope.names(), Vec::new());
    for term in &call.terms {
        let Some(pattern) = term.as_str() else {
            fail!("Invalid setting identifier, {} is not a string", term.repr()?)
        };
        let unusable = |error| fault!("Unable to use \"{pattern}\" as a search parameter: {error}");
        let regex = Regex::new(pattern).map_err(unusable)?;
        for name in &names {
            found.extend(regex.is_found(name)?.then(|| name.clone().into()));
        }
    }
    Ok(found)
}

fn hosts(call: Call) -> Outcome<Vec<Val>> {
    let pattern = texts(&flattened(&call.terms, None, false)?)?.join(",");
    // Here a pattern that matches nothing is no error, whatever `host_pattern_mismatch` says.
    Ok(call.context.scope.matching_hosts(&pattern).unwrap_or_default().into_iter().map(Val::from).collect())
}

fn settings(call: Call) -> Outcome<Vec<Val>> {
    let [on_missing, plugin_type, plugin_name, show_origin] =
        call.options.bind(["on_missing", "plugin_type", "plugin_name", "show_origin"])?;
    if plugin_type.given().or(plugin_name.given()).is_some() || options::flag(&show_origin, false)? {
        fail!("plugin_type, plugin_name and show_origin are not supported");
    }
    let (config, on_missing) = (&call.context.engine.options.config, on_missing.choice(&["error", "warn", "skip"])?);
    let mut found = Vec::new();
    for name in texts(&call.terms)? {
        let unknown = || {
            let complaint = Diagnostic::new(format!("No config definition exists for setting: {name}"));
            complaint.suggest(name, config.keys().filter_map(|key| key.as_str()))
        };
        match (config.get(name), on_missing) {
            (Some(value), _) => found.push(Val::from_data(value)?),
            (None, "error") => return Err(unknown().into()),
            (None, "warn") => warn(unknown()),
            (None, _) => {}
        }
    }
    Ok(found)
}
