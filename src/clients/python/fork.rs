//! A fork of the side process for one run of an action plugin, so that hosts need not wait for each other.

use std::io;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use super::{Conversation, Heard, lost};
use crate::data::{Map, Result, Value};

pub struct Fork {
    stream: BufReader<UnixStream>,
    /// Until the plugin has finished.
    process: Option<Pid>,
}

impl Fork {
    /// Starts the plugin. `next` then tells what it wants.
    pub async fn start(conversation: &mut Conversation<'_>, plugin: &str, arguments: Map) -> Result<Fork> {
        let forked = super::call("actions.fork", Map::new().with("plugin", plugin))?;
        let socket = forked.get("socket").map(Value::to_text).unwrap_or_default();
        let process = forked.get("process").and_then(Value::as_int).and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let mut fork = Fork { stream: BufReader::new(UnixStream::connect(&*socket).await.map_err(lost)?), process };
        fork.say(&conversation.call("actions.run", arguments.with("plugin", plugin))).await?;
        Ok(fork)
    }

    pub async fn say(&mut self, line: &str) -> Result<()> {
        self.stream.write_all(line.as_bytes()).await.map_err(lost)
    }

    pub async fn next(&mut self, conversation: &mut Conversation<'_>) -> Result<Heard> {
        let mut line = String::new();
        if self.stream.read_line(&mut line).await.map_err(lost)? == 0 {
            self.process = None;
            return Err(lost(io::ErrorKind::UnexpectedEof.into()));
        }
        let heard = conversation.hear(&line)?;
        self.process.take_if(|_| matches!(heard, Heard::End(_)));
        Ok(heard)
    }
}

/// A timeout or Ctrl-C ends the plugin.
impl Drop for Fork {
    fn drop(&mut self) {
        if let Some(process) = self.process {
            let _ = kill_process(process, Signal::KILL);
        }
    }
}
