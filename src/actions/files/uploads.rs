//! `script`, `unarchive`, `uri` and `assemble`, which take something from the controller before the host does the rest.

use std::path::Path;

use super::sources::{Shipment, locate, payload};
use crate::actions::{Action, ActionError, Conduct, Invocation, TaskResult, diffs_value};
use crate::data::{Diagnostic, Result};
use crate::modules::commands::script;
use crate::modules::files::{assemble, unarchive};
use crate::modules::framework::Explain;
use crate::modules::network::uri;
use crate::transport::Payload;

pub static SCRIPT: Action = Action {
    declaration: &script::MODULE.declaration,
    free_form: Some("cmd"),
    conduct: Conduct::ON_HOST,
    run: |invocation| Box::pin(run_script(invocation)),
};

pub static UNARCHIVE: Action = Action {
    declaration: &unarchive::MODULE.declaration,
    free_form: None,
    conduct: Conduct::UPLOAD,
    run: |invocation| Box::pin(run_unarchive(invocation)),
};

pub static URI: Action = Action {
    declaration: &uri::MODULE.declaration,
    free_form: None,
    conduct: Conduct::ONE_CALL,
    run: |invocation| Box::pin(run_uri(invocation)),
};

pub static ASSEMBLE: Action = Action {
    declaration: &assemble::MODULE.declaration,
    free_form: None,
    conduct: Conduct::UPLOAD,
    run: |invocation| Box::pin(run_assemble(invocation)),
};

async fn run_script(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let args: script::Args = invocation.arguments(SCRIPT.declaration)?;
    let (name, _) = args.split().map_err(Diagnostic::from)?;
    let payloads = one_file(invocation, &name, args.decrypt)?;
    invocation.host.call("script", invocation.fields(), payloads).await
}

async fn run_unarchive(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let origin: unarchive::Origin = invocation.arguments(UNARCHIVE.declaration)?;
    let payloads = match origin.is_remote().map_err(Diagnostic::from)? {
        true => Vec::new(),
        false if origin.src.contains("://") => {
            return Err(
                Diagnostic::new("Unsupported option, an URI src is only supported when remote_src is True").into()
            );
        }
        false => one_file(invocation, &origin.src, origin.decrypt)?,
    };
    invocation.host.call("unarchive", invocation.fields(), payloads).await
}

async fn run_uri(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let content: uri::body::Content = invocation.arguments(URI.declaration)?;
    let mut payloads = Vec::new();
    for name in content.uploads().into_iter().filter(|_| !invocation.check) {
        payloads.extend(one_file(invocation, name, true)?);
    }
    invocation.host.call("uri", invocation.fields(), payloads).await
}

async fn run_assemble(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let fragments: assemble::Fragments = invocation.arguments(ASSEMBLE.declaration)?;
    if fragments.remote_src {
        return invocation.host.call("assemble", invocation.fields(), Vec::new()).await;
    }
    let read = |path: &Path| match fragments.decrypt {
        true => invocation.templar.loader().read_bytes(path),
        false => Ok((std::fs::read(path).could_not("read", path.display())?, false)),
    };
    let paths = fragments.list(&locate(invocation, "files", &fragments.src)?.into()).map_err(Diagnostic::from)?;
    let (contents, secrets): (Vec<_>, Vec<_>) = paths.iter().map(|path| read(path)).collect::<Result<_>>()?;
    let mut result =
        Shipment::of_bytes(fragments.join(&contents), secrets.contains(&true), None)?.deliver(invocation).await?;
    // Unlike copy's, the diff that this registers is not in a list.
    if let [only] = diffs_value(&result.diffs).as_items() {
        result.fields.set("diff", only.clone());
    }
    Ok(result)
}

fn one_file(invocation: &Invocation<'_>, name: &str, decrypt: bool) -> Result<Vec<Payload>> {
    let source = locate(invocation, "files", name)?;
    if !source.is_file() {
        return Err(Diagnostic::new(format!("{} is not a file", source.display())));
    }
    Ok(vec![payload(source, decrypt.then(|| &**invocation.templar.loader()))?])
}
