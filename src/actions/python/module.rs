//! One run of a module that is not native, with its arguments in the form that its style reads.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Foreign;
use super::packing::{Packed, Packer};
use crate::actions::{ActionError, Invocation, TaskResult};
use crate::compat::shell_words;
use crate::data::{Diagnostic, Map, Result, Value, json};
use crate::modules::python::{DISCOVER, DISCOVERED, PROGRAM, PYTHON};
use crate::playbook::Style;
use crate::transport::Payload;

pub struct Request<'a> {
    pub name: &'a str,
    pub file: Option<PathBuf>,
    pub arguments: &'a Map,
    pub check: bool,
}

pub async fn run(
    invocation: &Invocation<'_>,
    task: &Foreign<'_>,
    request: Request<'_>,
) -> Result<TaskResult, ActionError> {
    let file =
        request.file.as_ref().ok_or_else(|| Diagnostic::new(format!("The module {} was not found", request.name)))?;
    let packed = invocation.shared.get::<Packer>().pack(file)?;
    let host = HostVariables { invocation, task };
    let arguments = host.complete(&request, &packed)?;
    let as_json = |value: Map| json::dump(&value.into(), &json::Style::default());
    let enclosed = packed.code.iter().filter(|_| task.background.is_some()).map(|code| STANDARD.encode(&code.bytes));
    let call = Map::new()
        .with("interpreter", host.interpreter(&packed)?.into_iter().collect::<Value>())
        .with("hashes", packed.code.iter().map(|code| code.hash.as_str()).collect::<Value>())
        .with("enclosed", enclosed.collect::<Value>());
    let (half, call) = if packed.style == Style::Python {
        let arguments = as_json(Map::new().with("ANSIBLE_MODULE_ARGS", arguments));
        (&PYTHON, call.with("module", &*packed.import).with("profile", &*packed.profile).with("arguments", arguments))
    } else {
        // A shell module reads these with `.`, so a name must no more become syntax than a value.
        let word = |text: &Value| shell_words::quote(&text.to_text());
        let pair = |(name, value): (&Value, &Value)| format!("{}={} ", word(name), word(value));
        let arguments =
            if packed.style == Style::KeyValue { arguments.iter().map(pair).collect() } else { as_json(arguments) };
        let call = call.with("name", &*file.file_name().unwrap_or_default().to_string_lossy());
        (&PROGRAM, call.with("arguments", arguments).with("embeds_arguments", packed.style == Style::EmbeddedJson))
    };
    let payloads = packed.code.iter().map(|code| Payload::Bytes(code.bytes.clone())).collect();
    let mut result = invocation.host.call(half.declaration.name, json::to_fields(&call), payloads).await?;
    // The discovery is news only once, and only about the task's own host.
    let is_known = task.connection.get("ansible_facts").is_some_and(|facts| facts.get(DISCOVERED).is_some());
    if task.is_delegated || is_known {
        result.facts.take_if(|facts| facts.take(DISCOVERED).is_some() && facts.is_empty());
    }
    Ok(result)
}

struct HostVariables<'a> {
    invocation: &'a Invocation<'a>,
    task: &'a Foreign<'a>,
}

impl HostVariables<'_> {
    fn get(&self, name: &str) -> Result<Option<Value>> {
        let (templar, scope) = (self.invocation.templar, self.task.connection);
        let value = scope.get(name).map_or(Ok(None), |value| templar.render(&value, scope))?;
        Ok(value.filter(Value::is_truthy))
    }

    /// The task's arguments, and then those by which Ansible tells a module how it is run.
    fn complete(&self, request: &Request, packed: &Packed) -> Result<Map> {
        let mut arguments = request.arguments.clone();
        arguments.set("_ansible_check_mode", request.check);
        arguments.set("_ansible_diff", self.invocation.diff);
        arguments.set("_ansible_no_log", self.task.no_log);
        arguments.set("_ansible_verbosity", i64::from(self.task.settings.verbosity));
        arguments.set("_ansible_module_name", request.name);
        arguments.set("_ansible_shell_executable", "/bin/sh");
        arguments.set("_ansible_remote_tmp", self.task.settings.remote_tmp.as_str());
        arguments.update(&packed.settings);
        for name in ["ansible_shell_executable", "ansible_remote_tmp", "ansible_syslog_facility"] {
            arguments.extend(self.get(name)?.map(|value| (format!("_{name}").into(), value)));
        }
        Ok(arguments)
    }

    /// `ansible_NAME_interpreter` replaces the program that a `#!` line names.
    fn interpreter(&self, packed: &Packed) -> Result<Vec<String>> {
        let (program, options) = match packed.interpreter.split_first() {
            Some((program, options)) => (program.as_str(), options),
            None if packed.style == Style::Python => ("python", &[][..]),
            None => return Ok(Vec::new()),
        };
        let name = program.rsplit('/').next().unwrap_or_default();
        let configured = (name == "python").then(|| self.task.settings.interpreter_python.as_str().into());
        let words = match self.get(&format!("ansible_{name}_interpreter"))?.or(configured) {
            Some(chosen)
                if ["auto", "auto_silent", "auto_legacy", "auto_legacy_silent"].contains(&&*chosen.to_text()) =>
            {
                vec![DISCOVER.into()]
            }
            Some(chosen) => shell_words::split(&chosen.to_text(), shell_words::Comments::Keep)
                .map_err(|error| chosen.error(format!("ansible_{name}_interpreter is not a command: {error}")))?,
            None => vec![program.into()],
        };
        Ok([&words, options].concat())
    }
}
