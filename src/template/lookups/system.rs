//! Lookups that ask the controller: its environment and its shell.

use std::process::{Command, Stdio};

use super::{Call, Family, texts};
use crate::data::limits::read_at_most;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Context, Fault, Outcome, Val, fail, fault, limits};
use crate::template::search;

pub const FAMILY: Family =
    Family { collections: BUILTIN, members: &[("env", environment), ("pipe", pipe), ("lines", lines)] };

fn environment(call: Call) -> Outcome<Vec<Val>> {
    let [default] = call.options.bind(["default"])?;
    let read = |term: &str| {
        let name = term.split_whitespace().next().unwrap_or_default();
        match (std::env::var_os(name), default.or("")) {
            (Some(value), _) => Val::from_bytes(value.into_encoded_bytes()),
            (None, Val::Fault(fault)) if fault.is_undefined() && fault.missed_name().is_none() => {
                Val::Fault(Fault::undefined(format!("The environment variable '{name}' is not set.")).concealing(name))
            }
            (None, default) => default,
        }
    };
    Ok(texts(&call.terms)?.into_iter().map(read).collect())
}

fn shell(context: &Context, lookup: &str, term: &Val) -> Outcome<String> {
    let line = term.to_text()?;
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", &line])
        .current_dir(search::base_folder(&context.scope))
        .stdin(Stdio::null())
        .stdout(Stdio::piped());
    let mut child = command.spawn().map_err(Fault::from_error)?;
    let output = read_at_most(child.stdout.take().expect("it is piped"), 0, limits::current().value_bytes);
    if output.is_err() {
        // It may have ended by itself, now that nothing reads what it prints.
        let _ = child.kill();
    }
    let status = child.wait().map_err(Fault::from_error)?;
    let output = output.map_err(|error| fault!("cannot read the output of '{line}': {error}"))?;
    if !status.success() {
        fail!("lookup_plugin.{lookup}({line}) returned {}", status.code().unwrap_or(-1));
    }
    String::from_utf8(output).map_err(Fault::from_error)
}

fn pipe(call: Call) -> Outcome<Vec<Val>> {
    call.terms.iter().map(|term| Ok(shell(call.context, "pipe", term)?.trim_end().into())).collect()
}

fn lines(call: Call) -> Outcome<Vec<Val>> {
    let outputs = call.terms.iter().map(|term| shell(call.context, "lines", term)).collect::<Outcome<Vec<_>>>()?;
    limits::collect(outputs.iter().flat_map(|output| output.lines()).map(Val::from))
}
