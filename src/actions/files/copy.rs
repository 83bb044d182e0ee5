//! `copy`, on the controller.

use super::sources::{Shipment, locate};
use crate::actions::{Action, ActionError, Conduct, Invocation, TaskResult};
use crate::data::{Kind, Marks, Value, json};
use crate::modules::files::copy::{MODULE, Origin};
use crate::modules::framework::Failure;

pub static ACTION: Action = Action {
    declaration: &MODULE.declaration,
    free_form: None,
    conduct: Conduct::UPLOAD,
    run: |invocation| Box::pin(run(invocation)),
};

async fn run(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let given = |name| invocation.args.get(name).filter(|value| !value.is_null());
    let (src, content) = (given("src").filter(|src| src.is_truthy()), given("content"));
    let mistake = match (src, content, given("dest").filter(|dest| dest.is_truthy())) {
        (None, None, _) => Some("src (or content) is required"),
        (.., None) => Some("dest is required"),
        (Some(_), Some(_), _) => Some("src and content are mutually exclusive"),
        _ => None,
    };
    if let Some(mistake) = mistake {
        return Ok(Failure::new(mistake).into());
    }
    let origin: Origin = invocation.arguments(ACTION.declaration)?;
    let shipment = match content {
        Some(content) => Shipment::of_bytes(bytes_of(content), content.marks.contains(Marks::SECRET), None)?,
        None if origin.remote_src => return invocation.host.call("copy", invocation.fields(), Vec::new()).await,
        None => {
            let source = locate(invocation, "files", &origin.src.unwrap_or_default())?;
            let vault = origin.decrypt.then(|| &**invocation.templar.loader());
            Shipment::of_path(source, origin.local_follow.unwrap_or(true), vault).await?
        }
    };
    shipment.deliver(invocation).await
}

fn bytes_of(content: &Value) -> Vec<u8> {
    match &content.kind {
        Kind::Bytes(bytes) => bytes.to_vec(),
        Kind::List(_) | Kind::Map(_) => json::dump(content, &json::Style::default()).into(),
        _ => content.to_text().as_bytes().into(),
    }
}
