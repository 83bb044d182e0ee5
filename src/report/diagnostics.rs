//! An error or a warning with its source line.

use std::collections::BTreeSet;
use std::sync::Mutex;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::Style;

use super::console::{self, Stream};
use crate::data::{Diagnostic, Origin};

static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn error(error: &Diagnostic) {
    task_error(Stream::Err, error);
}

pub fn warning(warning: &Diagnostic) {
    print_once(Stream::Err, console::WARNING, "[WARNING]", warning);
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
    console::print(stream, &[(style, &text), (console::PLAIN, if diagnostic.origin.is_some() { "\n" } else { "" })]);
}

fn excerpt(origin: Origin) -> String {
    let source = origin.source();
    if source.is_secret() {
        return format!(" --> {origin}");
    }
    let (text, offset) = (source.text(), origin.offset());
    let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    let from = (offset - start).min(line.len());
    let length = line[from..].find(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).unwrap_or(line.len() - from);
    let path = source.path().to_string_lossy();
    let snippet = Snippet::source(line).line_start(origin.line_and_column().0).path(&*path);
    let group =
        Group::with_level(Level::ERROR).element(snippet.annotation(AnnotationKind::Primary.span(from..from + length)));
    Renderer::plain().render(&[group])
}
