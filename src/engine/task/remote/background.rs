//! Waiting for an `async` job.

use std::time::Duration;

use super::{Ran, Remote};
use crate::actions::{ActionError, TaskResult};
use crate::data::Map;
use crate::engine::{AsyncState, Event};
use crate::playbook::Keyword;
use crate::transport::TransportError;
use crate::wire::Call;

impl Remote<'_, '_> {
    /// Polls a background job to its end, unless `poll: 0` leaves it running.
    pub(super) async fn await_job(&self, started: TaskResult, limit: u64) -> Ran<TaskResult> {
        let interval =
            self.job.keywords().int(Keyword::Poll)?.unwrap_or(self.job.engine.settings().poll_interval as i64);
        let (Ok(interval @ 1..), Some(job)) = (u64::try_from(interval), started.fields.get("ansible_job_id")) else {
            return Ok(started);
        };
        let job = job.to_text();
        let status = |mode: &str| {
            let args = [("jid".into(), (*job).into()), ("mode".into(), mode.into())].into_iter().collect();
            let call = Call { module: "async_status".into(), args, ..Call::default() };
            async { self.send_to(self.target()?, call).await }
        };
        let report = |state| self.job.engine.emit(Event::AsyncJob { host: &self.job.host_name, job: &job, state });
        let mut latest = started.clone();
        for _ in 0..limit.div_ceil(interval) {
            tokio::time::sleep(Duration::from_secs(interval)).await;
            latest = match status("status").await {
                // The job may be restarting the network or sshd.
                Err(ActionError::Transport(TransportError::Unreachable(_))) => continue,
                polled => polled?,
            };
            if latest.failed || latest.fields.get("finished").is_some_and(|finished| finished.is_truthy()) {
                status("cleanup").await?;
                report(if latest.failed { AsyncState::Failed } else { AsyncState::Succeeded });
                return Ok(latest);
            }
            report(AsyncState::Running);
        }
        report(AsyncState::Failed);
        let message = format!("async task did not complete within the requested time - {limit}s");
        let fields = Map::new().with("msg", message).with("async_result", latest.fields);
        Ok(TaskResult { failed: true, fields, ..TaskResult::default() })
    }
}
