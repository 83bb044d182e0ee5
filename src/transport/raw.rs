//! A command line over SSH with no helper, on a terminal as Ansible runs it.

use tokio::io::AsyncReadExt;

use super::escalation::login_command;
use super::process::Process;
use super::{Escalation, RawOutput, TransportError, output, prompts};
use crate::compat::shell_words::quote;
use crate::wire::escalation::Launch;
use crate::wire::frame::MAX_LENGTH;
use crate::wire::handshake::{MARK, Signal};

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
        Ok(RawCommand { line: login_command(&launch), launch: Some(launch) })
    }

    /// Sees the process that runs `line` to its end.
    pub async fn finish(&self, mut process: Process) -> Result<RawOutput, TransportError> {
        let mut stdout = Vec::new();
        if let Some(launch) = &self.launch {
            stdout = prompts::answer_until(Signal::Ready, launch, &mut process).await?;
        }
        // A broken stream shows below, as a missing exit status.
        let _ = (&mut process.stdout).take(MAX_LENGTH as u64).read_to_end(&mut stdout).await;
        if stdout.len() >= MAX_LENGTH {
            let limit = MAX_LENGTH >> 20;
            return Err(TransportError::Failed(format!(
                "the command printed over {limit} MiB; send its output to a file"
            )));
        }
        output::check(&String::from_utf8_lossy(&stdout))?;
        let exit = process.exit.await;
        match exit.code {
            Some(code) => Ok(RawOutput { code, stdout, stderr: exit.stderr }),
            None => Err(exit.into_loss()),
        }
    }
}
