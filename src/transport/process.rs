//! A running command's streams, whether it runs here or behind SSH.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, BufReader};
use tokio::process::Command;

use super::TransportError;
use crate::wire::handshake::excerpt;

pub type Reader = BufReader<Box<dyn AsyncRead + Send + Unpin>>;
pub type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// The most stderr that is kept.
pub const MAX_STDERR: usize = 1 << 20;

pub struct Process {
    pub stdin: Writer,
    pub stdout: Reader,
    /// Dropping this hangs up on a remote command.
    pub exit: BoxFuture<'static, Exit>,
}

#[derive(Default)]
pub struct Exit {
    /// None when the connection broke first.
    pub code: Option<i32>,
    pub stderr: Vec<u8>,
}

impl Exit {
    /// The error for a task that this exit cut short.
    pub fn into_loss(self) -> TransportError {
        match excerpt(&self.stderr) {
            said if said.is_empty() => TransportError::lost("the connection to the host was lost"),
            said => TransportError::lost(&format!("the connection to the host was lost ({said})")),
        }
    }
}

pub fn reader(stream: impl AsyncRead + Send + Unpin + 'static) -> Reader {
    BufReader::with_capacity(32 << 10, Box::new(stream))
}

/// Gives a process whose output has ended a moment to say why.
pub async fn last_words(exit: BoxFuture<'static, Exit>) -> Exit {
    tokio::time::timeout(Duration::from_secs(1), exit).await.unwrap_or_default()
}

impl Process {
    /// For a program that carries a connection. Ctrl-C reaches it too, but it has yet to pass on the cancellations.
    pub fn spawn_carrier(command: &mut Command) -> io::Result<Process> {
        // SAFETY: one system call, which neither allocates nor locks.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_IGN);
                Ok(())
            })
        };
        Process::spawn(command)
    }

    pub fn spawn(command: &mut Command) -> io::Result<Process> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), mut errors) = pipes.expect("all three are piped");
        let stderr = tokio::spawn(async move {
            let mut kept = Vec::new();
            let _ = (&mut errors).take(MAX_STDERR as u64).read_to_end(&mut kept).await;
            let _ = tokio::io::copy(&mut errors, &mut tokio::io::sink()).await;
            kept
        });
        let exit = async move {
            let code = child.wait().await.ok().and_then(|status| status.code());
            Exit { code, stderr: stderr.await.unwrap_or_default() }
        };
        Ok(Process { stdin: Box::new(stdin), stdout: reader(stdout), exit: exit.boxed() })
    }
}
