//! `proxmox_snippet`. The API cannot write snippets, so it only says where they go.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::session::{Session, SessionArgs, check_file_name};
use super::{GROUPS, Presence};
use crate::actions::files::copy;
use crate::actions::{Action, ActionError, Conduct, Invocation, TaskResult};
use crate::clients::proxmox::{Error, Properties, Record, Result};
use crate::data::Map;
use crate::modules::framework::{Declaration, Effects, parameters};

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>(
        "proxmox_snippet",
        Effects::Converges,
        "Writes a snippet, such as cloud-init data, to a storage, and returns its `volid`. The task's host must be \
         the Proxmox VE node.",
    ),
    free_form: None,
    conduct: Conduct { groups: GROUPS, ..Conduct::ON_HOST },
    run: |invocation| Box::pin(run(invocation)),
};

parameters! {
    struct Args {
        /// The file's name.
        name: String,
        /// A storage that has the content type `snippets`.
        storage: String = "local",
        /// The snippet's text.
        content: Option<Json>,
        /// A file on the controller to take it from, looked for in `files/` too.
        src: Option<String>,
        /// The file's permissions.
        mode: Json = "0600",
        /// Whether the snippet should exist.
        state: Presence = "present",
    }
    + session: SessionArgs
}

async fn run(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let args: Args = invocation.arguments(ACTION.declaration)?;
    check_file_name(&args.name)?;
    if args.state == Presence::Present && args.content.is_some() == args.src.is_some() {
        return Err(Error::new("exactly one of content and src is required").into());
    }
    let session = Session::open(invocation, &args.session).await?;
    let folder = folder(&args.storage, &session.storage(&args.storage).await?)?;
    let path = folder.join(&args.name).to_string_lossy().into_owned();
    let mut result = match args.state {
        Presence::Absent => call(invocation, "file", json!({"path": path, "state": "absent"})).await?,
        Presence::Present => write(invocation, &folder, &path, args.mode).await?,
    };
    result.fields.set("volid", format!("{}:snippets/{}", args.storage, args.name));
    result.fields.set("path", path);
    Ok(result)
}

fn folder(name: &str, storage: &Json) -> Result<PathBuf> {
    let takes_snippets = storage.text("content").unwrap_or_default().split(',').any(|kind| kind == "snippets");
    let root = storage.text("path").filter(|_| takes_snippets).ok_or_else(|| {
        Error::new(format!("the storage '{name}' takes no snippets; add them to its content under Datacenter, Storage"))
    })?;
    let overrides = Properties::parse("content-dirs", &storage.text("content-dirs").unwrap_or_default());
    Ok(Path::new(&root).join(overrides.get("snippets").unwrap_or("snippets").trim_start_matches('/')))
}

async fn write(invocation: &Invocation<'_>, folder: &Path, path: &str, mode: Json) -> Result<TaskResult, ActionError> {
    let source = ["content", "src"].into_iter().filter_map(|name| Some((name, invocation.args.get(name)?.clone())));
    let copying = Invocation { args: source.collect::<Map>().with("dest", path).with("mode", mode), ..*invocation };
    let result = (copy::ACTION.run)(&copying).await?;
    if !result.failed || is_folder(invocation, folder).await? {
        return Ok(result);
    }
    // The server makes the folder only when it first uses the storage.
    if !is_folder(invocation, folder.parent().unwrap_or(folder)).await? {
        let advice = "run this task on the node, or name the node in delegate_to";
        return Err(Error::new(format!("this host has no {}: {advice}", folder.display())).into());
    }
    let made = call(invocation, "file", json!({"path": folder, "state": "directory"})).await?;
    if made.failed || invocation.check { Ok(made) } else { (copy::ACTION.run)(&copying).await }
}

async fn is_folder(invocation: &Invocation<'_>, path: &Path) -> Result<bool, ActionError> {
    let found = call(invocation, "stat", json!({"path": path, "follow": true})).await?;
    Ok(found.fields.get("stat").and_then(|stat| stat.get("isdir")).is_some_and(|it| it.is_truthy()))
}

async fn call(invocation: &Invocation<'_>, module: &str, args: Json) -> Result<TaskResult, ActionError> {
    invocation.host.call(module, args.as_object().cloned().unwrap_or_default(), Vec::new()).await
}
