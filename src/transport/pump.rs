//! Moves a session's frames over its stream, from the helper's start to the stream's end.

use std::convert::Infallible;
use std::io::{self, ErrorKind};

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::TransportError;
use super::bootstrap::{self, StartError};
use super::outbox::Queue;
use super::process::{Exit, Process, Reader, Writer, last_words};
use super::switchboard::{Fate, Switchboard};
use crate::wire::frame::{self, Frame, Header};
use crate::wire::handshake::excerpt;

/// Returns what calls that were still running are told.
pub async fn run(process: Process, mut frames: Queue, switchboard: &Switchboard) -> Fate {
    let Process { mut stdin, mut stdout, exit } = process;
    match bootstrap::start(&mut stdout, &mut stdin, &mut frames).await {
        Ok(()) => {}
        Err(StartError::Unfit(cause)) => return Fate::Broken(TransportError::Failed(cause)),
        Err(StartError::Nowhere) => return Fate::Nowhere,
        Err(StartError::Ended(printed)) => return Fate::Broken(never_started(&printed, last_words(exit).await)),
    }
    let Err(error) = tokio::select! {
        ended = read(&mut stdout, switchboard) => ended,
        never = write(stdin, frames) => match never {},
    };
    Fate::Broken(match error.kind() {
        ErrorKind::InvalidData => TransportError::lost(&format!("the host sent a malformed reply ({error})")),
        _ => last_words(exit).await.into_loss(),
    })
}

async fn read(stdout: &mut Reader, switchboard: &Switchboard) -> io::Result<Infallible> {
    loop {
        let mut header = Header::default();
        stdout.read_exact(&mut header).await?;
        let (route, length) = frame::parse_header(header)?;
        // Memory follows what the host sends, not what it announces.
        let mut body = Vec::with_capacity(length.min(1 << 20));
        if stdout.take(length as u64).read_to_end(&mut body).await? < length {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        switchboard.deliver(route, Frame { route, body }.decode()?).await;
    }
}

/// Never ends, since only reading can tell that the helper has.
async fn write(mut stdin: Writer, mut frames: Queue) -> Infallible {
    while let Some(queued) = frames.recv().await
        && stdin.write_all(&queued.frame).await.is_ok()
    {}
    let _ = stdin.shutdown().await;
    drop((stdin, frames));
    std::future::pending().await
}

fn never_started(printed: &str, exit: Exit) -> TransportError {
    let said = format!("{printed}\n{}", excerpt(&exit.stderr));
    let cause = match exit.code {
        Some(code) => {
            format!("the login ended with status {code} before it ran anything; the user needs a working shell")
        }
        None => "the connection closed before the login shell ran anything".into(),
    };
    TransportError::Unreachable(format!("{cause}\n{}", said.trim()).trim_end().into())
}
