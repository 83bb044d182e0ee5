//! `replace`.

use super::{Target, missing};
use crate::compat::regex::{Flags, Regex};
use crate::modules::framework::{Context, Declaration, Effects, Failure, Module, Result, parameters};
use crate::modules::host::text_file::{TextFile, take_turn};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "replace",
        Effects::Converges,
        "Replaces every match of a pattern in a file.",
    ),
    run,
};

parameters! {
    struct Args {
        /// What to replace. `^` and `$` match at each line.
        regexp: String,
        /// What to put in its place, with `\1` and `\g<name>` for groups.
        replace: String = "",
        /// Only the text after the first match of this is searched. Its `.` matches newlines too.
        after: Option<String>,
        /// Only the text before a match of this is searched. Its `.` matches newlines too.
        before: Option<String>,
    }
    + target: Target
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let _turn = take_turn();
    let Target { path, encoding, safeguards, attributes } = &args.target;
    let file = TextFile::read_as(path, encoding)?.with_plain_newlines();
    if !file.exists() {
        return Err(missing("Path", path));
    }
    let text = file.text();
    let mut section = 0..text.len();
    if let Some(bounds) = args.bounds() {
        let pattern = Regex::with_flags(&bounds, Flags { dot_all: true, ..Flags::default() })?;
        let found = pattern.search(text)?.and_then(|found| found.group_range(pattern.group_index("subsection")?));
        let Some(found) = found else {
            let message = format!("Pattern for before/after params did not match the given file: {bounds}");
            return Ok(Outcome::new(false).with("rc", 0).with("msg", message));
        };
        section = found;
    }
    let pattern = Regex::with_flags(&args.regexp, Flags { multiline: true, ..Flags::default() })?;
    let (replaced, count) = pattern
        .substitute(&text[section.clone()], &args.replace, 0)
        .map_err(|error| Failure::new(format!("Unable to process replace due to error: {error}")))?;
    let edited = [&text[..section.start], &replaced, &text[section.end..]].concat();
    let saved = file.save(context, Some(&edited), attributes, safeguards)?;
    Ok(saved.into_outcome(&format!("{count} replacements made")).with("rc", 0))
}

impl Args {
    /// One pattern for both ends. It shows in the message when nothing matches, so its form is Ansible's.
    fn bounds(&self) -> Option<String> {
        match [&self.after, &self.before].map(|bound| bound.as_deref().unwrap_or_default()) {
            ["", ""] => None,
            [after @ "", before] | [after, before @ ""] => Some(format!("{after}(?P<subsection>.*){before}")),
            [after, before] => Some(format!("{after}(?P<subsection>.*?){before}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn edits_as_ansible_does() {
        let text = "a=1\n<\na=2\n>\na=3\n>\n";
        let cases = [
            (text, json!({"regexp": r"^a=(\d)$", "replace": r"b=\1"}), "b=1\n<\nb=2\n>\nb=3\n>\n"),
            (text, json!({"regexp": "a", "after": "<"}), "a=1\n<\n=2\n>\n=3\n>\n"),
            (text, json!({"regexp": "a", "before": ">"}), "=1\n<\n=2\n>\n=3\n>\n"),
            (text, json!({"regexp": "a", "after": "<", "before": ">"}), "a=1\n<\n=2\n>\na=3\n>\n"),
            (text, json!({"regexp": "a", "after": "nowhere"}), text),
        ];
        super::super::check_edits("replace", &cases);
    }
}
