//! Writes, most of which the server carries out as tasks.

use std::time::Duration;

use itertools::Itertools;
use serde_json::Value as Json;

use super::{Client, Error, Record, Request, Result, segment};
use crate::clients::Patience;

const LOG_LINES: usize = 5;

impl Client {
    /// Sends a write and awaits its task, again while a lock times out. Gives the task's warnings.
    pub async fn write(&self, request: &Request, limit: Duration) -> Result<Vec<String>> {
        let mut patience = Patience::new(limit);
        loop {
            match async { self.finish(request, &self.send(request).await?, limit).await }.await {
                Err(error) if error.is_lock_timeout() && patience.wait().await => {}
                outcome => return outcome,
            }
        }
    }

    /// Awaits the task that a reply names. Any write may also be done at once and name none.
    pub async fn finish(&self, request: &Request, reply: &Json, limit: Duration) -> Result<Vec<String>> {
        let upid = reply.as_str().unwrap_or_default();
        let ["UPID", node, ..] = upid.split(':').collect::<Vec<_>>()[..] else { return Ok(Vec::new()) };
        let task = format!("/nodes/{}/tasks/{}", segment(node), segment(upid));
        let mut patience = Patience::new(limit);
        while patience.wait().await {
            let status = self.get(format!("{task}/status")).await?;
            if status.text("status").as_deref() != Some("stopped") {
                continue;
            }
            let ending = status.text("exitstatus").unwrap_or_default();
            if ending == "OK" {
                return Ok(Vec::new());
            }
            let log = self.log(&task).await;
            if ending.starts_with("WARNINGS") {
                return Ok(log.into_iter().filter(|line| line.starts_with("WARN")).collect());
            }
            // The cause, such as a full storage, is often only in the lines before the last.
            let last_words = log.iter().filter(|line| !line.starts_with("TASK ERROR")).tail(LOG_LINES).join(" | ");
            let detail = if last_words.is_empty() { last_words } else { format!(" (its log ends: {last_words})") };
            return Err(Error::new(format!("{request}: the task failed: {ending}{detail}")));
        }
        Err(Error::new(format!("{request}: the task is still running after the timeout of {limit:?}: {upid}")))
    }

    async fn log(&self, task: &str) -> Vec<String> {
        let lines = self.send(&Request::get(format!("{task}/log")).with("limit", 0)).await.unwrap_or_default();
        lines.items().iter().filter_map(|line| line.text("t")).filter(|line| line != "no content").collect()
    }
}
