//! Inventory scripts: programs that print JSON for `--list`, and for `--host NAME` unless that has `_meta`.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use indexmap::IndexSet;

use super::{map_of, name_of};
use crate::data::{Diagnostic, Loader, Result, Source, Value, warn};
use crate::inventory::definition::Definition;
use crate::settings::Settings;

/// The executable bit alone says little: on some file systems every file has it.
pub fn is_program(file: &Path) -> bool {
    let mut start = Vec::new();
    file.is_file()
        && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
        && std::fs::File::open(file).and_then(|file| file.take(16).read_to_end(&mut start)).is_ok()
        && (start.starts_with(b"#!") || start.contains(&0))
}

pub fn read(script: &Path, loader: &Loader, settings: &Settings) -> Result<Vec<Definition>> {
    let run = |arguments: &[&str]| run(script, arguments, loader, settings);
    definitions(&run(&["--list"])?, |host| run(&["--host", host]))
}

/// `ask` gives a host's variables, where the listing has no `_meta`.
pub fn definitions(listing: &Value, ask: impl Fn(&str) -> Result<Value>) -> Result<Vec<Definition>> {
    let groups = listing.as_map().ok_or_else(|| listing.error("an inventory script must print a JSON object"))?;
    let mut definitions = Vec::new();
    for (name, content) in groups.iter().filter(|(name, _)| name.as_str() != Some("_meta")) {
        group(&name_of(name, "Group name")?, content, &mut definitions)?;
    }
    let name = |definition: &Definition| match definition {
        Definition::Host { name, .. } => Some(name.clone()),
        _ => None,
    };
    let host_variables = listing.get("_meta").and_then(|meta| meta.get("hostvars"));
    let host_variables = host_variables.map(|all| map_of(all, "_meta.hostvars")).transpose()?;
    for host in definitions.iter().filter_map(name).collect::<IndexSet<_>>() {
        let variables = match &host_variables {
            Some(all) => all.as_ref().and_then(|all| all.get(&*host).cloned()).unwrap_or_default(),
            None => ask(&host)?,
        };
        definitions.extend(map_of(&variables, "a host's variables")?.map(|map| Definition::host_variables(&host, map)));
    }
    Ok(definitions)
}

fn group(name: &Arc<str>, content: &Value, definitions: &mut Vec<Definition>) -> Result<()> {
    let [hosts, variables, children] = ["hosts", "vars", "children"].map(|key| content.get(key));
    if content.as_map().is_some() && hosts.or(variables).or(children).is_none() {
        // An old form, in which a group with only variables is also its only host.
        definitions.push(Definition::Group { name: name.clone(), variables: map_of(content, "a group")? });
        definitions.push(Definition::member(name, name));
        return Ok(());
    }
    let variables = map_of(variables.unwrap_or(&Value::NULL), "'vars'")?;
    definitions.push(Definition::Group { name: name.clone(), variables });
    for host in list(if content.as_map().is_some() { hosts } else { Some(content) }, "hosts")? {
        definitions.push(Definition::member(name, &name_of(host, "Host pattern")?));
    }
    for child in list(children, "children")? {
        definitions.push(Definition::child(name, &name_of(child, "Group name")?, child.origin));
    }
    Ok(())
}

fn list<'a>(value: Option<&'a Value>, what: &str) -> Result<&'a [Value]> {
    let Some(value) = value else { return Ok(&[]) };
    value.as_list().ok_or_else(|| value.error(format!("a group's {what} must be a list, not a {}", value.type_name())))
}

fn run(script: &Path, arguments: &[&str], loader: &Loader, settings: &Settings) -> Result<Value> {
    let output = Command::new(script).args(arguments).stdin(Stdio::inherit()).output();
    let output = output.map_err(|error| Diagnostic::new(format!("Failed to execute inventory script: {error}")))?;
    let complaints = String::from_utf8_lossy(output.stderr.trim_ascii());
    if !output.status.success() {
        return Err(Diagnostic::new(format!("Inventory script failed ({}): {complaints}", output.status)));
    }
    if settings.always_show_stderr && !complaints.is_empty() {
        warn(Diagnostic::new(complaints).context(script.display()));
    }
    let text = String::from_utf8(output.stdout).map_err(|_| Diagnostic::new("Inventory script result is not UTF-8"))?;
    loader.parse(Source::register(format!("<output of {}>", script.display()), text, false))
}
