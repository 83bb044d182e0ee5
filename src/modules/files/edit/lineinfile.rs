//! `lineinfile`.

use super::{State, Target, missing};
use crate::compat::regex::Regex;
use crate::modules::framework::{Context, Declaration, Effects, Failure, Module, Result, at_most_one, parameters};
use crate::modules::host::text_file::{TextFile, take_turn};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "lineinfile",
        Effects::Converges,
        "Makes sure that a file has a line, or has no line that matches.",
    ),
    run,
};

parameters! {
    struct Args {
        /// Whether the line should be there.
        state: State = "present",
        /// The line to put in the file, or to remove if nothing else says which.
        line | "value": Option<String>,
        /// Finds the line to replace, the last if several match, or the lines to remove.
        regexp | "regex": Option<String>,
        /// Like `regexp`, but plain text that the line contains.
        search_string: Option<String>,
        /// Whether `line` can refer to the groups of `regexp`. Nothing is added when no line matches.
        backrefs: bool = "false",
        /// A new line goes after the last line that matches this, or else at the end, which `EOF` also means.
        insertafter: Option<String>,
        /// A new line goes before the last line that matches this, or else at the end. `BOF` means the start.
        insertbefore: Option<String>,
        /// Whether the first match counts instead of the last.
        firstmatch: bool = "false",
        /// Whether a missing file is made.
        create: bool = "false",
    }
    + target: Target
}

/// How the lines that the task is about are recognised.
enum Selector<'a> {
    Pattern(Regex),
    Containing(&'a str),
    Equal(&'a str),
}

impl Selector<'_> {
    fn selects(&self, line: &str) -> Result<bool> {
        Ok(match self {
            Selector::Pattern(pattern) => pattern.is_found(line)?,
            Selector::Containing(text) => line.contains(text),
            Selector::Equal(text) => line.trim_end_matches('\n') == *text,
        })
    }

    fn find(&self, lines: &[&str], first: bool) -> Result<Option<usize>> {
        for step in 0..lines.len() {
            let index = if first { step } else { lines.len() - 1 - step };
            if self.selects(lines[index])? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let _turn = take_turn();
    args.check(context)?;
    let Target { path, encoding, safeguards, attributes } = &args.target;
    let file = TextFile::read_as(path, encoding)?.with_plain_newlines();
    let lines: Vec<_> = file.text().split_inclusive('\n').collect();
    let (text, note, found) = match args.state {
        State::Absent if !file.exists() => return Ok(Outcome::new(false).with("msg", "file not present")),
        State::Absent => {
            let (text, found) = args.remove(&lines)?;
            (text, format!("{found} line(s) removed"), Some(found))
        }
        State::Present if !file.exists() && !args.create => return Err(missing("Destination", path)),
        State::Present => args.ensure(&lines).map(|(text, note)| (text, note.into(), None))?,
    };
    let edited = Some(&*text).filter(|text| *text != file.text());
    let mut outcome = file.save(context, edited, attributes, safeguards)?.into_outcome(&note);
    let backup = outcome.fields.shift_remove("backup_file");
    outcome.set("backup", backup.unwrap_or_else(|| "".into()));
    outcome.fields.extend(found.map(|found| ("found".into(), found.into())));
    Ok(outcome)
}

impl Args {
    fn check(&self, context: &Context) -> Result<()> {
        let search_string = ("search_string", self.search_string.is_some());
        at_most_one(&[("insertbefore", self.insertbefore.is_some()), ("insertafter", self.insertafter.is_some())])?;
        at_most_one(&[("regexp", self.regexp.is_some()), search_string])?;
        at_most_one(&[("backrefs", self.backrefs), search_string])?;
        let advice = " If this is desired, use '^' to match every line in the file and avoid this warning.";
        for (name, text, advice) in
            [("regular expression", &self.regexp, advice), ("search string", &self.search_string, "")]
        {
            if text.as_deref() == Some("") {
                context.warn(format!(
                    "The {name} is an empty string, which will match every line in the file. This may have unintended \
                     consequences, such as replacing the last line in the file rather than appending.{advice}"
                ));
            }
        }
        match self.state {
            State::Present if self.backrefs && self.regexp.is_none() => {
                Err(Failure::new("regexp is required with backrefs=true"))
            }
            State::Present if self.line.is_none() => Err(Failure::new("line is required with state=present")),
            _ => Ok(()),
        }
    }

    fn selector(&self) -> Result<Option<Selector<'_>>> {
        let pattern = self.regexp.as_deref().map(Regex::new).transpose()?;
        Ok(pattern.map(Selector::Pattern).or(self.search_string.as_deref().map(Selector::Containing)))
    }

    fn remove(&self, lines: &[&str]) -> Result<(String, usize)> {
        let Some(selector) = self.selector()?.or(self.line.as_deref().map(Selector::Equal)) else {
            return Err(Failure::new("one of line, search_string, or regexp is required with state=absent"));
        };
        let (mut kept, mut found) = (String::new(), 0);
        for line in lines {
            if selector.selects(line)? { found += 1 } else { kept.push_str(line) }
        }
        Ok((kept, found))
    }

    /// The new text, and what was done to it if it differs.
    fn ensure(&self, lines: &[&str]) -> Result<(String, &'static str)> {
        let line = self.line.as_deref().unwrap_or_default();
        let replace = |index: usize, line: &str| {
            let end = if line.ends_with('\n') { "" } else { "\n" };
            Ok(([&lines[..index], &[line, end], &lines[index + 1..]].concat().concat(), "line replaced"))
        };
        if let Some(selector) = self.selector()?
            && let Some(index) = selector.find(lines, self.firstmatch)?
        {
            return match selector {
                Selector::Pattern(pattern) if self.backrefs => {
                    let expanded =
                        pattern.search(lines[index])?.map(|found| pattern.expand(&found, line)).transpose()?;
                    replace(index, &expanded.unwrap_or_default())
                }
                _ => replace(index, line),
            };
        }
        let place = self.anchored_place(lines)?;
        // With `firstmatch`, Ansible looks no further than the place where the line would go.
        let searched = place.filter(|_| self.firstmatch).map_or(lines, |place| &lines[..lines.len().min(place + 1)]);
        match Selector::Equal(line).find(searched, false)? {
            Some(index) => replace(index, line),
            None if self.backrefs => Ok((lines.concat(), "")),
            None => {
                let at_start = [&self.insertafter, &self.insertbefore].iter().any(|it| it.as_deref() == Some("BOF"));
                let (before, after) = lines.split_at(if at_start { 0 } else { place.unwrap_or(lines.len()) });
                let separator = if before.last().is_some_and(|last| !last.ends_with('\n')) { "\n" } else { "" };
                Ok(([before, &[separator, line, "\n"], after].concat().concat(), "line added"))
            }
        }
    }

    /// Where `insertafter` or `insertbefore` puts a new line, if it is a pattern that matches.
    fn anchored_place(&self, lines: &[&str]) -> Result<Option<usize>> {
        let (anchor, offset) = match (self.insertafter.as_deref(), self.insertbefore.as_deref()) {
            (Some("" | "BOF" | "EOF"), _) | (_, Some("" | "BOF")) | (None, None) => return Ok(None),
            (Some(anchor), _) => (anchor, 1),
            (_, Some(anchor)) => (anchor, 0),
        };
        Ok(Selector::Pattern(Regex::new(anchor)?).find(lines, self.firstmatch)?.map(|index| index + offset))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn edits_as_ansible_does() {
        let text = "[a]\nn=1\n[b]\nn=2\n#end";
        let cases = [
            (text, json!({"regexp": "^n=", "line": "n=9"}), "[a]\nn=1\n[b]\nn=9\n#end"),
            (text, json!({"regexp": "^n=", "line": "n=9", "firstmatch": true}), "[a]\nn=9\n[b]\nn=2\n#end"),
            (text, json!({"line": "x", "insertafter": r"^\["}), "[a]\nn=1\n[b]\nx\nn=2\n#end"),
            (text, json!({"line": "x", "insertafter": r"^\[", "firstmatch": true}), "[a]\nx\nn=1\n[b]\nn=2\n#end"),
            (text, json!({"line": "x", "insertbefore": "^nowhere"}), "[a]\nn=1\n[b]\nn=2\n#end\nx\n"),
            (text, json!({"line": 80, "insertbefore": "BOF"}), "80\n[a]\nn=1\n[b]\nn=2\n#end"),
            (text, json!({"line": "n=1", "insertafter": r"^\[b"}), text),
            (text, json!({"regexp": "^(n)=2$", "line": r"\g<1>=20", "backrefs": true}), "[a]\nn=1\n[b]\nn=20\n#end"),
            (text, json!({"regexp": "^(nowhere)", "line": r"\1", "backrefs": true}), text),
            (text, json!({"search_string": "[b]", "line": r"\1"}), "[a]\nn=1\n\\1\nn=2\n#end"),
            (text, json!({"regexp": "n=", "state": "absent"}), "[a]\n[b]\n#end"),
            ("a\r\nb\r\n", json!({"line": "a"}), "a\r\nb\r\n"),
            ("a\r\nb\r\n", json!({"line": "c"}), "a\nb\nc\n"),
        ];
        super::super::check_edits("lineinfile", &cases);
    }

    #[test]
    fn makes_a_file_only_when_asked() {
        let mut scratch = Scratch::default();
        assert_eq!(scratch.fail("lineinfile", json!({"path": "a/b", "line": "x"})), "Destination a/b does not exist !");
        scratch.converge("lineinfile", json!({"path": "a/b", "line": "x", "create": true, "mode": "0600"}));
        assert_eq!((scratch.read("a/b").as_str(), scratch.mode("a/b")), ("x\n", 0o600));
    }
}
