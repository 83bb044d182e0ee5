//! The exchange that gets a helper running behind a shell.

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};

use super::helpers::{self, HELPERS, Helper};
use super::outbox::Queue;
use super::process::{Reader, Writer};
use crate::wire::handshake::{MARK, MAX_CHATTER, PREAMBLE, Signal, excerpt, slice_header, upload_header};

/// How much is sent before the helper is known to run. If it does not, a shell skips this a byte at a time.
const MAX_EARLY: usize = 32 << 10;
/// sshd copies its whole backlog for each packet that adds to it. Sent at once, the helper would cost it more time than
/// the login and the unpacking together.
const SLICE: usize = 768 << 10;
/// One for each directory that the script tries.
const MAX_UPLOADS: usize = 4;
const LOGIN_TIMEOUT: Duration = Duration::from_secs(60);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);

/// `bootstrap.sh` as one line.
pub static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let lines = include_str!("bootstrap.sh").lines().map(str::trim);
    let code: Vec<&str> = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let choice = |helper: &Helper| {
        let (platform, name, Helper { sha256, blake2, .. }) = (helper.platform(), helper.file_name(), helper);
        format!("\"{platform}\") rb_name=./{name} rb_sha256={sha256} rb_blake2={blake2} ;; ")
    };
    let spared = |helper: &Helper| format!("-name {} -o ", helper.file_name());
    code.join(" ")
        .replace("@CHOICES@ ", &HELPERS.iter().map(choice).collect::<String>())
        .replace("@SPARED@ ", &HELPERS.iter().map(spared).collect::<String>())
        .replace("@MARK@", MARK)
});

/// For any login shell.
pub fn command() -> String {
    format!("exec /bin/sh -c '{}'", *SCRIPT)
}

pub enum StartError {
    /// The host answers, but cannot run the helper.
    Unfit(String),
    /// The user can write and execute in none of the directories.
    Nowhere,
    /// The stream ended, after printing this.
    Ended(String),
}

/// Returns once the helper runs, and has been sent every frame that was taken from `frames`.
///
/// The first frames go out at once, which saves a round trip whenever the helper is cached.
pub async fn start(reader: &mut Reader, writer: &mut Writer, frames: &mut Queue) -> Result<(), StartError> {
    let mut chatter = Chatter::default();
    let mut taken = Vec::from(PREAMBLE);
    let mut sent = 0;
    let mut uploads = 0;
    let mut unsent: &[u8] = &[];
    loop {
        let early = uploads == 0 && taken.len() <= MAX_EARLY;
        if early {
            send(writer, &taken[sent..]).await;
            sent = taken.len();
        }
        let patience = if uploads == 0 { LOGIN_TIMEOUT } else { UPLOAD_TIMEOUT };
        let signal = tokio::select! {
            Some(queued) = frames.recv(), if early => {
                taken.extend(queued.frame);
                continue;
            }
            signal = tokio::time::timeout(patience, chatter.next_signal(reader)) => signal,
        };
        match signal {
            Ok(Ok(Signal::Ready)) => {
                send(writer, &taken[sent..]).await;
                return Ok(());
            }
            Ok(Ok(Signal::Upload { platform, gzip })) if uploads < MAX_UPLOADS => {
                let helper = Helper::for_platform(&platform).map_err(StartError::Unfit)?;
                let content = if gzip { helper.gzipped } else { helper.program };
                tracing::debug!("uploading the helper, {} bytes", content.len());
                send(writer, upload_header(gzip).as_bytes()).await;
                (unsent, sent, uploads) = (content, 0, uploads + 1);
                send_slice(writer, &mut unsent).await;
            }
            Ok(Ok(Signal::More)) if !unsent.is_empty() => send_slice(writer, &mut unsent).await,
            Ok(Ok(Signal::Foreign(platform))) => return Err(StartError::Unfit(helpers::missing(&platform))),
            Ok(Ok(_)) => return Err(StartError::Nowhere),
            Ok(Err(_)) => return Err(StartError::Ended(excerpt(&chatter.text))),
            Err(_) => {
                let (seconds, printed) = (patience.as_secs(), excerpt(&chatter.text));
                let cause =
                    format!("the login shell ran nothing in {seconds} seconds; see whether a login script waits");
                return Err(StartError::Unfit(format!("{cause}\n{printed}").trim_end().into()));
            }
        }
    }
}

async fn send_slice(writer: &mut Writer, unsent: &mut &[u8]) {
    let slice;
    (slice, *unsent) = unsent.split_at(unsent.len().min(SLICE));
    send(writer, slice_header(slice.len(), unsent.is_empty()).as_bytes()).await;
    // A host that takes none of it is then reported as one that runs nothing.
    let _ = tokio::time::timeout(UPLOAD_TIMEOUT, send(writer, slice)).await;
}

/// A write fails only when the stream has ended, which reading then reports with the host's last words.
async fn send(writer: &mut Writer, bytes: &[u8]) {
    let _ = writer.write_all(bytes).await;
}

/// What the host has printed so far.
#[derive(Default)]
struct Chatter {
    text: Vec<u8>,
    line_start: usize,
}

impl Chatter {
    /// Loses nothing when it is cancelled.
    async fn next_signal(&mut self, reader: &mut Reader) -> io::Result<Signal> {
        loop {
            let room = MAX_CHATTER.saturating_sub(self.text.len()) as u64;
            if reader.take(room).read_until(b'\n', &mut self.text).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let line = &self.text[std::mem::replace(&mut self.line_start, self.text.len())..];
            if let Some(signal) = Signal::parse(line) {
                return Ok(signal);
            }
        }
    }
}
