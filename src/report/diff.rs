//! `--diff`.

use similar::{ChangeTag, TextDiff};

use super::console::{self, CHANGED, FAILED, OK, PLAIN, SKIPPED, Stream};
use crate::data::Map;
use crate::data::json::{self, Style};
use crate::wire::{Diff, Fields};

/// Past this, finding the shortest diff gives way to finding one quickly.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(2);

pub(super) fn print(diffs: &[Diff], context: usize) {
    for diff in diffs {
        match diff {
            Diff::Note(note) => console::print(Stream::Out, &[(CHANGED, note.trim_end()), (PLAIN, "\n")]),
            Diff::Properties { before, after } => unified((&None, &as_text(before)), (&None, &as_text(after)), context),
            Diff::Text { before_header, before, after_header, after } => {
                unified((before_header, before), (after_header, after), context)
            }
        }
    }
}

fn as_text(properties: &Fields) -> String {
    let style = Style { indent: Some("    ".into()), sort_keys: true, ..Style::default() };
    json::dump(&properties.clone().into_iter().collect::<Map>().into(), &style) + "\n"
}

/// Each side is a header and a text.
fn unified(before: (&Option<String>, &str), after: (&Option<String>, &str), context: usize) {
    if before.1 == after.1 {
        return;
    }
    let title = |name: &str, header: &Option<String>| {
        header.as_ref().map_or(format!("{name}\n"), |header| format!("{name}: {header}\n"))
    };
    let mut lines = vec![(FAILED, title("--- before", before.0)), (OK, title("+++ after", after.0))];
    let changes = TextDiff::configure().timeout(PATIENCE).diff_lines(before.1, after.1);
    for hunk in changes.unified_diff().context_radius(context).iter_hunks() {
        lines.push((SKIPPED, format!("{}\n", hunk.header())));
        lines.extend(hunk.iter_changes().map(|change| {
            let style = match change.tag() {
                ChangeTag::Equal => PLAIN,
                ChangeTag::Delete => FAILED,
                ChangeTag::Insert => OK,
            };
            let note = if change.missing_newline() { "\n\\ No newline at end of file\n" } else { "" };
            (style, format!("{}{}{note}", change.tag(), change.value()))
        }));
    }
    console::print(Stream::Out, &lines.iter().map(|(style, line)| (*style, line.as_str())).collect::<Vec<_>>());
}
