//! A command line over SSH with no helper, on a terminal as Ansible runs it.

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::escalation::command_line;
use super::process::Process;
use super::{Escalation, RawOutput, TransportError};
use crate::compat::shell_words::quote;
use crate::wire::escalation::{Dialogue, Launch, Refusal};
use crate::wire::frame::MAX_LENGTH;
use crate::wire::handshake::{MARK, Signal, excerpt};

pub struct RawCommand {
    pub line: String,
    launch: Option<Launch>,
}

impl RawCommand {
    pub fn new(
        command: &str,
        executable: Option<&str>,
        escalation: Option<&Escalation>,
    ) -> Result<Self, TransportError> {
        let in_shell = |shell: &str| format!("{shell} -c {}", quote(command));
        let Some(escalation) = escalation else {
            return Ok(RawCommand { line: executable.map_or_else(|| command.into(), in_shell), launch: None });
        };
        let launch =
            escalation.launch(&format!("echo {MARK}ready && exec {}", in_shell(executable.unwrap_or("/bin/sh"))))?;
        Ok(RawCommand { line: command_line(&launch.arguments), launch: Some(launch) })
    }

    /// Sees the process that runs `line` to its end.
    pub async fn finish(&self, mut process: Process) -> Result<RawOutput, TransportError> {
        let mut stdout = Vec::new();
        if let Some(launch) = &self.launch {
            stdout = escalate(launch, &mut process).await.map_err(|refusal| TransportError::Failed(refusal.message))?;
        }
        // A broken stream shows below, as a missing exit status.
        let _ = (&mut process.stdout).take(MAX_LENGTH as u64).read_to_end(&mut stdout).await;
        if stdout.len() >= MAX_LENGTH {
            let limit = MAX_LENGTH >> 20;
            return Err(TransportError::Failed(format!(
                "the command printed over {limit} MiB; send its output to a file"
            )));
        }
        let exit = process.exit.await;
        match exit.code {
            Some(code) => Ok(RawOutput { code, stdout, stderr: exit.stderr }),
            None => Err(TransportError::lost(
                format!("the connection to the host was lost {}", excerpt(&exit.stderr)).trim_end(),
            )),
        }
    }
}

/// Returns the start of the command's own output.
async fn escalate(launch: &Launch, process: &mut Process) -> Result<Vec<u8>, Refusal> {
    let mut dialogue = Dialogue::new(launch);
    let mut output = [0; 4096];
    loop {
        let answer = match dialogue.next_signal() {
            Some(Signal::Ready) => return Ok(dialogue.into_rest()),
            Some(_) => "\n".into(),
            None => match tokio::time::timeout(dialogue.patience(), process.stdout.read(&mut output)).await {
                Ok(Ok(0) | Err(_)) => return Err(dialogue.on_exit()),
                Ok(Ok(length)) => {
                    dialogue.hear(&output[..length])?;
                    continue;
                }
                Err(_) => dialogue.on_silence()?,
            },
        };
        let _ = process.stdin.write_all(answer.as_bytes()).await;
    }
}
