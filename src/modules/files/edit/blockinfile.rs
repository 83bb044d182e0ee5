//! `blockinfile`.

use super::{State, Target, missing};
use crate::compat::regex::Regex;
use crate::compat::text::split_lines;
use crate::modules::framework::{Context, Declaration, Effects, Module, Result, at_most_one, parameters};
use crate::modules::host::text_file::{TextFile, take_turn};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "blockinfile",
        Effects::Converges,
        "Keeps a block of lines between two marker lines in a file.",
    ),
    run,
};

parameters! {
    struct Args {
        /// Whether the block should be there.
        state: State = "present",
        /// The lines between the markers. With none, the block is removed.
        block | "content": String = "",
        /// Each marker line, with `{mark}` where they differ.
        marker: String = "# {mark} ANSIBLE MANAGED BLOCK",
        /// What `{mark}` is in the first marker.
        marker_begin: String = "BEGIN",
        /// What `{mark}` is in the last marker.
        marker_end: String = "END",
        /// A new block goes after the last line that matches this, or else at the end, which `EOF` also means.
        /// With `(?m)` it is matched against the whole file.
        insertafter: Option<String>,
        /// A new block goes before the last line that matches this, or else at the end. `BOF` means the start.
        insertbefore: Option<String>,
        /// Whether a blank line separates the block from what comes before.
        prepend_newline: bool = "false",
        /// Whether a blank line separates the block from what comes after.
        append_newline: bool = "false",
        /// Whether a missing file is made.
        create: bool = "false",
    }
    + target: Target
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let _turn = take_turn();
    at_most_one(&[("insertbefore", args.insertbefore.is_some()), ("insertafter", args.insertafter.is_some())])?;
    let Target { path, encoding, safeguards, attributes } = &args.target;
    let file = TextFile::read_as(path, encoding)?;
    let note = match (file.exists(), args.state) {
        (false, _) if !args.create => return Err(missing("Path", path)),
        (false, State::Absent) => return Ok(Outcome::new(false).with("msg", format!("File {path} not present"))),
        (false, State::Present) => "File created",
        (true, State::Present) if !args.block.is_empty() => "Block inserted",
        (true, _) => "Block removed",
    };
    Ok(file.save(context, Some(&args.edit(file.text())?), attributes, safeguards)?.into_outcome(note))
}

impl Args {
    fn edit(&self, text: &str) -> Result<String> {
        let lines = split_lines(text, true);
        let [begin, end] = [&self.marker_begin, &self.marker_end].map(|mark| self.marker.replace("{mark}", mark));
        let find = |marker: &str| lines.iter().rposition(|line| line.trim_end_matches(['\r', '\n']) == marker);
        let (before, after) = match (find(&begin), find(&end)) {
            (Some(one), Some(other)) => (&lines[..one.min(other)], &lines[one.max(other) + 1..]),
            _ => lines.split_at(self.place(text, &lines)?.min(lines.len())),
        };
        let is_present = self.state == State::Present;
        let mut edited = before.concat();
        end_line(&mut edited);
        if is_present && self.prepend_newline && before.last().is_some_and(|line| *line != "\n") {
            edited.push('\n');
        }
        if is_present && !self.block.is_empty() {
            edited.extend([&begin, "\n", &self.block]);
            end_line(&mut edited);
            edited.extend([&end, "\n"]);
        }
        if is_present && self.append_newline && after.first().is_some_and(|line| *line != "\n") {
            edited.push('\n');
        }
        Ok(edited + &after.concat())
    }

    /// How many lines go before a new block.
    fn place(&self, text: &str, lines: &[&str]) -> Result<usize> {
        let (anchor, is_after) = match (self.insertafter.as_deref(), self.insertbefore.as_deref()) {
            (Some("EOF"), _) | (None, None) => return Ok(lines.len()),
            (_, Some("BOF")) => return Ok(0),
            (Some(anchor), _) => (anchor, true),
            (_, Some(anchor)) => (anchor, false),
        };
        let pattern = Regex::new(anchor)?;
        let mut found = None;
        if is_multiline(anchor) {
            let edge =
                pattern.search(text)?.map(|found| if is_after { found.range().end } else { found.range().start });
            found = edge.map(|edge| text[..edge].matches('\n').count());
        } else {
            for (index, line) in lines.iter().enumerate() {
                found = pattern.is_found(line)?.then_some(index).or(found);
            }
        }
        Ok(found.map_or(lines.len(), |index| index + usize::from(is_after)))
    }
}

fn is_multiline(pattern: &str) -> bool {
    let flags = pattern.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    flags.is_some_and(|(flags, _)| flags.contains('m') && flags.chars().all(|c| c.is_ascii_alphabetic()))
}

fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn edits_as_ansible_does() {
        let cases = [
            ("a\nb", json!({"marker": "#{mark}", "block": "x\n y"}), "a\nb\n#BEGIN\nx\n y\n#END\n"),
            ("a\n#BEGIN\nold\n#END\nb\n", json!({"marker": "#{mark}", "block": "x\n"}), "a\n#BEGIN\nx\n#END\nb\n"),
            ("a\n#BEGIN\nold\n#END\nb\n", json!({"marker": "#{mark}"}), "a\nb\n"),
            ("a\na\n", json!({"marker": "{mark}", "block": "x", "insertbefore": "a"}), "a\nBEGIN\nx\nEND\na\n"),
            (
                "a\nb\nc\n",
                json!({"marker": "{mark}", "block": "x", "insertafter": "(?m)a\nb"}),
                "a\nb\nBEGIN\nx\nEND\nc\n",
            ),
            (
                "a\nb\n",
                json!({"marker": "{mark}", "block": "x", "insertafter": "a", "prepend_newline": true, "append_newline": true}),
                "a\n\nBEGIN\nx\nEND\n\nb\n",
            ),
        ];
        super::super::check_edits("blockinfile", &cases);
    }
}
