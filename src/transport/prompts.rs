//! Becoming another user straight from the login shell, with no helper there to hold the conversation.

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::TransportError;
use super::process::Process;
use crate::wire::escalation::{Dialogue, Launch, Refusal};
use crate::wire::handshake::Signal;

/// Answers the process that runs `launch` until it gives the signal `goal`. Returns what it printed after that.
pub async fn answer_until(goal: Signal, launch: &Launch, process: &mut Process) -> Result<Vec<u8>, TransportError> {
    let mut dialogue = Dialogue::new(launch);
    loop {
        let signal =
            next_signal(&mut dialogue, process).await.map_err(|refusal| TransportError::Failed(refusal.message))?;
        if signal == Signal::Shell {
            say(process, "\n").await;
        }
        if signal == goal {
            return Ok(dialogue.into_rest());
        }
    }
}

async fn next_signal(dialogue: &mut Dialogue<'_>, process: &mut Process) -> Result<Signal, Refusal> {
    let mut output = [0; 4096];
    loop {
        if let Some(signal) = dialogue.next_signal() {
            return Ok(signal);
        }
        match tokio::time::timeout(dialogue.patience(), process.stdout.read(&mut output)).await {
            Ok(Ok(0) | Err(_)) => return Err(dialogue.on_exit()),
            Ok(Ok(length)) => dialogue.hear(&output[..length])?,
            Err(_) => say(process, &dialogue.on_silence()?).await,
        }
    }
}

/// A write fails only when the process has ended, which the next read reports.
async fn say(process: &mut Process, line: &str) {
    let _ = process.stdin.write_all(line.as_bytes()).await;
}
