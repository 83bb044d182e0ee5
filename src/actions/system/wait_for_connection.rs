//! `wait_for_connection`.

use std::time::Instant;

use super::{Patience, conclude, refuse_unknown_options};
use crate::actions::{Action, ActionError, Conduct, Invocation, TaskResult};
use crate::modules::framework::{Declaration, Effects, parameters};
use crate::modules::system::seconds;
use crate::wire::Fields;

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>(
        "wait_for_connection",
        Effects::Unknown,
        "Waits until the host can be logged in to and can run modules.",
    ),
    free_form: None,
    conduct: Conduct { needs_helper: false, ..Conduct::ON_HOST },
    run: |invocation| Box::pin(run(invocation)),
};

parameters! {
    struct Args {
        /// The most seconds to wait, after `delay`.
        timeout: i64 = "600",
        /// The seconds before the first attempt.
        delay: i64 = "0",
        /// The seconds between attempts.
        sleep: i64 = "1",
        /// The most seconds for one attempt. It doubles whenever it runs out.
        connect_timeout: i64 = "5",
    }
}

async fn run(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    if let Some(refusal) = refuse_unknown_options(invocation, ACTION.declaration) {
        return Ok(refusal);
    }
    let args: Args = invocation.arguments(ACTION.declaration)?;
    if invocation.check {
        return Ok(TaskResult { skipped: true, ..TaskResult::default() });
    }
    let start = Instant::now();
    tokio::time::sleep(seconds(args.delay)).await;
    let patience =
        Patience { total: seconds(args.timeout), attempt: seconds(args.connect_timeout), between: seconds(args.sleep) };
    let ping = async || {
        let answer = invocation.host.call("ping", Fields::new(), Vec::new()).await?;
        Ok(answer.failed.then(|| "ping test failed".into()))
    };
    let complaint = patience.until(invocation.host, ping).await?;
    Ok(conclude(start, complaint.map(|complaint| format!("timed out waiting for ping module test: {complaint}"))))
}
