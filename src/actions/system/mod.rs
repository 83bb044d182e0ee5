//! Actions that outlast a connection: rebooting a host, and waiting for one to answer.

pub mod reboot;
pub mod wait_for_connection;

use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};

use super::{ActionError, Host, Invocation, TaskResult};
use crate::data::Map;
use crate::modules::Declaration;

/// How long to go on trying a host.
struct Patience {
    total: Duration,
    /// For one attempt. It doubles whenever it runs out, so that a slow host gets through in the end.
    attempt: Duration,
    between: Duration,
}

/// An attempt's result: nothing if it succeeded, and otherwise what is wrong.
type Attempt = Result<Option<String>, ActionError>;

impl Patience {
    /// Tries on a new connection each time. Gives the last complaint if the time ran out.
    async fn until(&self, host: &dyn Host, attempt: impl AsyncFn() -> Attempt) -> Attempt {
        let (start, mut limit) = (Instant::now(), self.attempt.max(Duration::from_secs(1)));
        loop {
            host.disconnect().await?;
            let left = self.total.saturating_sub(start.elapsed()).max(Duration::from_secs(1));
            let complaint = match timeout(limit.min(left), attempt()).await {
                Ok(Ok(None)) => return Ok(None),
                Ok(Ok(Some(complaint))) => complaint,
                Ok(Err(ActionError::Transport(error))) => error.to_string(),
                Ok(Err(mistake)) => return Err(mistake),
                Err(_) => {
                    limit = limit.saturating_mul(2);
                    "the host did not answer".into()
                }
            };
            tracing::debug!("waiting for the host: {complaint}");
            sleep(self.between.min(self.total.saturating_sub(start.elapsed()))).await;
            if start.elapsed() >= self.total {
                return Ok(Some(complaint));
            }
        }
    }
}

/// Ansible words this complaint differently for these actions than for modules.
fn refuse_unknown_options(invocation: &Invocation, declaration: &Declaration) -> Option<TaskResult> {
    let names = invocation.args.keys().map(|name| name.to_string());
    let unknown: Vec<_> = names.filter(|name| declaration.parameter(name).is_none()).collect();
    let fields = Map::new().with("msg", format!("Invalid options for {}: {}", declaration.name, unknown.join(",")));
    (!unknown.is_empty()).then(|| TaskResult { failed: true, ..TaskResult::of(fields) })
}

/// A result with `elapsed`, which has failed if there is a complaint.
fn conclude(start: Instant, complaint: Option<String>) -> TaskResult {
    let mut fields = Map::new().with("elapsed", start.elapsed().as_secs() as i64);
    let failed = complaint.map(|message| fields.set("msg", message)).is_some();
    TaskResult { failed, ..TaskResult::of(fields) }
}
