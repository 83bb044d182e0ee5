//! Lines of text, their colours, and the log file.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;

use super::screen;
pub use super::screen::Stream;
use crate::data::Diagnostic;
use crate::settings::Settings;

pub const PLAIN: Style = Style::new();
pub(super) const OK: Style = AnsiColor::Green.on_default();
pub(super) const CHANGED: Style = AnsiColor::Yellow.on_default();
pub(super) const SKIPPED: Style = AnsiColor::Cyan.on_default();
pub(super) const FAILED: Style = AnsiColor::Red.on_default();
pub(super) const UNREACHABLE: Style = AnsiColor::Red.on_default().bold();
pub(super) const WARNING: Style = AnsiColor::Magenta.on_default().bold();
pub(super) const FAINT: Style = AnsiColor::Black.on_default().bold();
pub(super) const VERBOSE: Style = AnsiColor::Blue.on_default();

#[derive(Default)]
struct Console {
    has_colour: bool,
    log: Option<File>,
}

static CONSOLE: OnceLock<Console> = OnceLock::new();

/// Until this is called, output is plain.
pub fn configure(settings: &Settings) {
    let open = |path| File::options().create(true).append(true).mode(0o600).open(path);
    let log = settings.log_path.as_ref().and_then(|path| {
        let complain =
            |error| super::warning(&Diagnostic::new(format!("cannot write the log {}: {error}", path.display())));
        open(path).map_err(complain).ok()
    });
    let has_colour = settings.force_color || (!settings.nocolor && io::stdout().is_terminal());
    CONSOLE.get_or_init(|| Console { has_colour, log });
    if settings.verbosity > 0 {
        tracing_subscriber::fmt()
            .with_max_level(if settings.verbosity >= 3 { tracing::Level::DEBUG } else { tracing::Level::INFO })
            .with_target(false)
            .with_writer(io::stderr)
            .finish()
            // The HTTP library has much to say about its connections.
            .with(filter_fn(|event| event.target().starts_with(env!("CARGO_CRATE_NAME"))))
            .init();
    }
}

fn has_colour() -> bool {
    CONSOLE.get().is_some_and(|console| console.has_colour)
}

/// Prints lines of text on standard output.
pub fn line(text: &str) {
    print(Stream::Out, &[(PLAIN, text)]);
}

/// Prints a line of `-v` commentary.
pub fn verbose(text: &str) {
    print(Stream::Out, &[(VERBOSE, text)]);
}

/// Prints the parts and a line end, in one write.
pub fn print(stream: Stream, parts: &[(Style, &str)]) {
    let mut painted = String::new();
    for (style, text) in parts {
        if !has_colour() {
            painted += &harmless(text);
            continue;
        }
        for line in harmless(text).split_inclusive('\n') {
            let (line, end) = line.strip_suffix('\n').map_or((line, ""), |line| (line, "\n"));
            painted += &format!("{style}{line}{style:#}{end}");
        }
    }
    bytes(stream, (painted + "\n").as_bytes());
    if let Some(mut log) = CONSOLE.get().and_then(|console| console.log.as_ref()) {
        let text: String = parts.iter().map(|(_, text)| harmless(text)).collect();
        let time = jiff::Zoned::now().strftime("%F %T,%3f");
        let _ = log.write_all(
            format!("{time} p={} n=runbook | {}\n", std::process::id(), text.trim_start_matches('\n')).as_bytes(),
        );
    }
}

/// Writes data that the user asked for, exactly as it is and never to the log.
pub fn bytes(stream: Stream, data: &[u8]) {
    screen::write(stream, data);
}

/// Writes a command's result to standard output. Losing it is an error, unless the reader has just gone away.
pub fn data(data: &[u8]) -> io::Result<()> {
    let written = screen::write_all(io::stdout(), data);
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

pub fn can_redraw() -> bool {
    io::stdout().is_terminal() && std::env::var("TERM").is_ok_and(|name| name != "dumb")
}

/// Replaces the lines under all other output. The next line that is printed takes them away.
pub(super) fn set_footer(lines: &[String]) {
    if lines.is_empty() {
        return screen::set_footer("", 0);
    }
    // With wrapping turned off, a line is one row however wide its characters are.
    let columns = rustix::termios::tcgetwinsize(io::stdout()).ok().map(|size| size.ws_col).filter(|width| *width > 0);
    let columns = usize::from(columns.unwrap_or(u16::MAX));
    let rows: String =
        lines.iter().map(|line| format!("{:.columns$}\n", harmless(line).replace(['\n', '\r', '\t'], " "))).collect();
    let style = if has_colour() { SKIPPED } else { PLAIN };
    screen::set_footer(&format!("\x1b[?7l{style}{rows}{style:#}\x1b[?7h"), lines.len());
}

/// A line of stars after a title, as wide as the terminal.
pub(super) fn banner(title: &str) {
    let terminal = rustix::termios::tcgetwinsize(io::stdout()).map_or(0, |size| usize::from(size.ws_col));
    let stars = terminal.saturating_sub(1).max(79).saturating_sub(title.chars().count()).max(3);
    line(&format!("\n{title} {}", "*".repeat(stars)));
}

/// Text from a host must not be able to drive the terminal.
pub(super) fn harmless(text: &str) -> Cow<'_, str> {
    let is_risky = |c: char| c.is_control() && !matches!(c, '\n' | '\t' | '\r');
    if !text.contains(is_risky) {
        return text.into();
    }
    text.chars().map(|c| if is_risky(c) { format!("\\u{:04x}", c as u32) } else { c.into() }).collect()
}
