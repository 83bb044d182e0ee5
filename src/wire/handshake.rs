//! The lines that come before the frames, while a shell is still at the other end.

/// Starts every signal, to set it apart from whatever login scripts print.
pub const MARK: &str = "runbook-signal:";

/// Comes before the first frame. Should a login script have put a shell in the helper's place, that shell
/// leaves instead of reading frames as commands.
pub const PREAMBLE: &str = "exit\nrunbook-signal:frames\n";

/// How much a login may print before the helper starts.
pub const MAX_CHATTER: usize = 1 << 20;

#[derive(Debug, PartialEq)]
pub enum Signal {
    /// Become has succeeded, and a shell waits for a line.
    Shell,
    /// No sound copy of the helper for this platform is cached.
    Upload {
        platform: String,
        gzip: bool,
    },
    /// The last slice of the upload has been taken in.
    More,
    /// No helper is built for this platform.
    Foreign(String),
    /// No directory can hold and run the helper.
    Nowhere,
    Ready,
    Frames,
}

impl Signal {
    pub fn parse(line: &[u8]) -> Option<Signal> {
        let line = String::from_utf8_lossy(line);
        Some(match line.rsplit_once(MARK)?.1.trim_end() {
            "shell" => Signal::Shell,
            "more" => Signal::More,
            "nowhere" => Signal::Nowhere,
            "ready" => Signal::Ready,
            "frames" => Signal::Frames,
            other => match other.split_once(' ')? {
                ("upload", platform) => Signal::Upload { platform: platform.into(), gzip: false },
                ("upload-gzip", platform) => Signal::Upload { platform: platform.into(), gzip: true },
                ("foreign", platform) => Signal::Foreign(platform.into()),
                _ => return None,
            },
        })
    }
}

/// What precedes the helper's slices. The script skips everything up to it, such as frames that were sent early.
pub fn upload_header(gzip: bool) -> String {
    format!("\n{MARK}content\n{}\n", if gzip { "gzip" } else { "plain" })
}

/// Nothing may follow a slice before the next signal, because BusyBox's `head` reads more than it passes on.
pub fn slice_header(length: usize, is_last: bool) -> String {
    format!("{length} {}\n", if is_last { "last" } else { "more" })
}

pub const NOWHERE: &str = "there is nowhere to keep runbook's helper: this user cannot write and execute a file in \
    any of ~, /var/tmp, /tmp and /dev/shm, or the host lacks sha256sum. Free some space, or allow execution in one of them";

/// The end of what a program printed, fit for a message.
pub fn excerpt(output: &[u8]) -> String {
    let tail = String::from_utf8_lossy(&output[output.len().saturating_sub(2000)..]);
    let lines = tail.lines().map(str::trim).filter(|line| !line.is_empty() && !line.contains(MARK));
    lines.collect::<Vec<_>>().join("\n")
}
