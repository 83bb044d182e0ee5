//! `package`, for which a variable can choose the package manager.

use super::{Action, ActionError, Conduct, Invocation, TaskResult};
use crate::modules::packages::package;

pub static PACKAGE: Action = Action {
    declaration: &package::MODULE.declaration,
    free_form: None,
    conduct: Conduct::ONE_CALL,
    run: |invocation| Box::pin(run(invocation)),
};

async fn run(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let mut fields = invocation.fields();
    if fields.get("use").is_none_or(|manager| manager == "auto")
        && let Some(manager) = invocation.variable("ansible_package_use")?
    {
        fields.insert("use".into(), (&manager).into());
    }
    invocation.host.call("package", fields, Vec::new()).await
}
