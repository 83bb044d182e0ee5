//! `--diff`.

use similar::{ChangeTag, TextDiff};

use super::console::{self, CHANGED, FAILED, OK, PLAIN, SKIPPED, Stream};
use super::masking;
use crate::data::Map;
use crate::data::json::{self, Style};
use crate::engine::{Status, Verdict};
use crate::wire::{Diff, Fields};

/// Past this, finding the shortest diff gives way to finding one quickly.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(2);

pub(super) fn print(verdict: &Verdict, context: usize) {
    let lines = lines(verdict, context);
    if !lines.is_empty() {
        console::print(Stream::Out, &lines.iter().map(|(style, line)| (*style, line.as_str())).collect::<Vec<_>>());
    }
}

pub(super) fn as_text(verdict: &Verdict, context: usize) -> Option<String> {
    Some(lines(verdict, context).into_iter().map(|(_, line)| line).collect::<String>()).filter(|text| !text.is_empty())
}

fn lines(verdict: &Verdict, context: usize) -> Vec<(anstyle::Style, String)> {
    let diffs = verdict.result.diffs.iter().filter(|_| verdict.status() == Status::Changed && !verdict.no_log);
    let lines = diffs.flat_map(|diff| match diff {
        Diff::Note(note) => vec![(CHANGED, format!("{}\n", note.trim_end()))],
        Diff::Properties { before, after } => unified((&None, &as_json(before)), (&None, &as_json(after)), context),
        Diff::Text { before_header, before, after_header, after } => {
            unified((before_header, before), (after_header, after), context)
        }
    });
    lines.map(|(style, line)| (style, masking::text(&line).into())).collect()
}

fn as_json(properties: &Fields) -> String {
    let style = Style { indent: Some("    ".into()), sort_keys: true, ..Style::default() };
    json::dump(&properties.clone().into_iter().collect::<Map>().into(), &style) + "\n"
}

/// Each side is a header and a text.
fn unified(
    before: (&Option<String>, &str),
    after: (&Option<String>, &str),
    context: usize,
) -> Vec<(anstyle::Style, String)> {
    if before.1 == after.1 {
        return Vec::new();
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
    lines
}
