//! `command`, `shell` and `raw`, which take their command line as free-form text.

use super::{Action, ActionError, Conduct, Invocation, TaskResult};
use crate::data::{Map, Value};
use crate::modules::commands::command;
use crate::modules::framework::{Declaration, Effects, Failure, parameters};

pub static COMMAND: Action = Action {
    declaration: &command::COMMAND.declaration,
    free_form: Some("cmd"),
    conduct: Conduct::ONE_CALL,
    run: |invocation| invocation.host.call("command", invocation.fields(), Vec::new()),
};

pub static SHELL: Action = Action {
    declaration: &command::SHELL.declaration,
    free_form: Some("cmd"),
    conduct: Conduct::ONE_CALL,
    run: |invocation| Box::pin(shell(invocation)),
};

pub static RAW: Action = Action {
    declaration: &Declaration::new::<RawArgs>(
        "raw",
        Effects::Unknown,
        "Runs a command line over the bare connection, on any host that has a shell.",
    ),
    free_form: Some("_raw_params"),
    conduct: Conduct { needs_helper: false, ..Conduct::ON_HOST },
    run: |invocation| Box::pin(raw(invocation)),
};

parameters! {
    struct RawArgs {
        /// The command line, written straight after the module's name.
        _raw_params: String,
        /// The shell to use instead of the login user's.
        executable: Option<String>,
    }
}

async fn shell(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let mut fields = invocation.fields();
    if fields.contains_key("expand_argument_vars") {
        return Ok(Failure::new("Unsupported parameters for (shell) module: expand_argument_vars").into());
    }
    if let Some(shell) = invocation.variable("ansible_shell_executable")? {
        fields.entry("executable").or_insert((&shell).into());
    }
    invocation.host.call("shell", fields, Vec::new()).await
}

async fn raw(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let args: RawArgs = invocation.arguments(RAW.declaration)?;
    if invocation.check {
        return Ok(TaskResult { skipped: true, ..TaskResult::default() });
    }
    let executable = args.executable.as_deref().filter(|name| !name.is_empty());
    let output = invocation.host.raw(&args._raw_params, executable).await?;
    let text = |bytes: &[u8]| Value::from(&*String::from_utf8_lossy(bytes));
    let mut fields =
        Map::new().with("rc", output.code).with("stdout", text(&output.stdout)).with("stderr", text(&output.stderr));
    if output.code != 0 {
        fields.set("msg", "non-zero return code");
    }
    Ok(TaskResult { changed: true, failed: output.code != 0, fields, ..TaskResult::default() })
}
