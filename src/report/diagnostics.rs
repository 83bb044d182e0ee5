//! An error or a warning with its source line.

use std::collections::BTreeSet;
use std::sync::Mutex;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::Style;

use super::console::{self, Stream};
use super::masking;
use crate::data::{Diagnostic, Origin};
use crate::engine::Unhandled;

static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn error(error: &Diagnostic) {
    task_error(Stream::Err, error);
}

pub fn warning(warning: &Diagnostic) {
    print_once(Stream::Err, console::WARNING, "[WARNING]", warning);
}

/// The last words of a run that did not succeed. `resume` is the command that goes on from there.
pub fn unfinished(unhandled: &Unhandled, resume: Option<&str>) {
    for (handler, hosts) in unhandled {
        console::print(
            Stream::Err,
            &[(console::WARNING, &format!("Handler left pending: {handler}, on {}", hosts.join(", ")))],
        );
    }
    if let Some(command) = resume {
        console::print(Stream::Err, &[(console::PLAIN, &format!("To go on from here, run {command}"))]);
    }
}

pub(super) fn task_error(stream: Stream, error: &Diagnostic) {
    print_once(stream, console::FAILED, "[ERROR]", error);
}

/// Many hosts often have the same complaint.
fn print_once(stream: Stream, style: Style, label: &str, diagnostic: &Diagnostic) {
    let key = format!(
        "{label} {} {:?}",
        diagnostic.message,
        diagnostic.origin.map(|origin| (origin.source().path(), origin.offset()))
    );
    if !PRINTED.lock().is_ok_and(|mut printed| printed.insert(key)) {
        return;
    }
    let mut text = format!("{label}: {}", diagnostic.message);
    text.extend(diagnostic.origin.map(|origin| format!("\n{}", excerpt(origin))));
    text.extend(diagnostic.help.iter().map(|help| format!("\nhelp: {help}")));
    console::print(
        stream,
        &[(style, &masking::text(&text)), (console::PLAIN, if diagnostic.origin.is_some() { "\n" } else { "" })],
    );
}

fn excerpt(origin: Origin) -> String {
    let source = origin.source();
    if source.is_secret() {
        return format!(" --> {origin}");
    }
    let (line, (number, column)) = (origin.line(), origin.line_and_column());
    let from = line.char_indices().nth(column - 1).map_or(line.len(), |(at, _)| at);
    let length = line[from..].find(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).unwrap_or(line.len() - from);
    let path = source.path().to_string_lossy();
    let snippet = Snippet::source(line).line_start(number).path(&*path);
    let group =
        Group::with_level(Level::ERROR).element(snippet.annotation(AnnotationKind::Primary.span(from..from + length)));
    Renderer::plain().render(&[group])
}
