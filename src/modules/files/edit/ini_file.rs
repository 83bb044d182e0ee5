//! `ini_file`.

use std::ops::Range;

use super::State;
use crate::modules::framework::{
    Context, Declaration, Effects, Failure, Given, HostPath, Module, Result, at_most_one, parameters,
};
use crate::modules::host::attributes::Attributes;
use crate::modules::host::draft::Safeguards;
use crate::modules::host::text_file::{TextFile, take_turn};
use crate::wire::{Fields, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "ini_file",
        Effects::Converges,
        "Sets or removes an option or a section of an INI file, and keeps the rest as it is.",
    )
    .also_named(&["community.general.ini_file"]),
    run,
};

static CONDITION: Declaration = Declaration::new::<Setting>("section_has_values", Effects::None, "");

parameters! {
    struct Args {
        /// The file to edit.
        path | "dest": HostPath,
        /// The section, which is added if missing. With none, the option is one that comes before any section.
        section: Option<String>,
        /// Picks among sections of one name: a list of `option`, each with the `value` or `values` that it may have.
        section_has_values: Option<Vec<Fields>>,
        /// Whether the option should be there. With no `option`, `absent` removes the section.
        state: State = "present",
        /// Whether the option's other values go. If not, only the given ones are added or removed.
        exclusive: bool = "true",
        /// Whether to write `a=b` instead of `a = b`.
        no_extra_spaces: bool = "false",
        /// Whether a line is left alone when only its spaces would change.
        ignore_spaces: bool = "false",
        /// Whether an option can be a bare name.
        allow_no_value: bool = "false",
        /// Whether a line that is commented out is reused for the option.
        modify_inactive_option: bool = "true",
        /// Whether a missing file is made.
        create: bool = "true",
        /// Whether a link is written through instead of replaced.
        follow: bool = "false",
        /// Whether to keep the old file under a name with the date and time.
        backup: bool = "false",
    }
    + setting: Setting
    + attributes: Attributes
}

parameters! {
    struct Setting {
        /// The option's name.
        option: Option<String>,
        /// Its value.
        value: Option<String>,
        /// Its values, each on a line of its own.
        values: Option<Vec<Option<String>>>,
    }
}

impl Setting {
    fn name(&self) -> &str {
        self.option.as_deref().unwrap_or_default()
    }

    /// Without repeats.
    fn all_values(&self) -> Vec<&str> {
        let mut seen = std::collections::HashSet::new();
        let given = self.value.iter().chain(self.values.iter().flatten().flatten());
        given.map(String::as_str).filter(|value| seen.insert(*value)).collect()
    }

    fn is_met_in(&self, section: &[String]) -> bool {
        let values = self.all_values();
        let mut mentions = section.iter().filter_map(|line| Mention::of(self.name(), line));
        mentions.any(|mention| values.is_empty() || values.contains(&mention.value))
    }
}

/// A line that sets an option, or did before it was commented out.
struct Mention<'a> {
    active: bool,
    has_equals: bool,
    value: &'a str,
}

impl Mention<'_> {
    fn of<'a>(option: &str, line: &'a str) -> Option<Mention<'a>> {
        let trim = |text: &'a str| text.trim_start_matches([' ', '\t']);
        let line = trim(line.trim_end_matches('\n'));
        let commented = line.strip_prefix(['#', ';']).and_then(|rest| trim(rest).strip_prefix(option));
        let rest = trim(commented.or_else(|| line.strip_prefix(option))?);
        let value = rest.strip_prefix('=').or(rest.is_empty().then_some(""))?;
        Some(Mention { active: commented.is_none(), has_equals: !rest.is_empty(), value: trim(value) })
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let _turn = take_turn();
    let Args { path, setting, .. } = &args;
    at_most_one(&[("value", setting.value.is_some()), ("values", setting.values.is_some())])?;
    if args.state == State::Present && !args.allow_no_value && setting.all_values().is_empty() {
        return Err(Failure::new("Parameter 'value(s)' must be defined if state=present and allow_no_value=False."));
    }
    let condition = |fields| Given { fields, environment: &context.environment }.parse(&CONDITION);
    let conditions = args.section_has_values.iter().flatten().map(condition).collect::<Result<Vec<Setting>>>()?;
    let file = TextFile::read(path)?.with_plain_newlines().following_links(args.follow);
    if !file.exists() && !args.create {
        return Err(Failure::new(format!("Destination {path} does not exist!")).with("rc", 257));
    }
    // Ansible starts a new file with a blank line, and ends the last line of any that it reads.
    let original = Some(file.text().trim_start_matches('\u{feff}')).filter(|text| !text.is_empty()).unwrap_or("\n");
    let mut lines: Vec<_> = original.lines().map(|line| format!("{line}\n")).collect();
    let note = args.edit(&mut lines, &conditions);
    let edited = Some(lines.concat()).filter(|text| text != original);
    let safeguards = Safeguards { backup: args.backup, validate: None };
    let outcome = file.save(context, edited.as_deref(), &args.attributes, &safeguards)?.into_outcome("");
    Ok(outcome.with("msg", note.unwrap_or("OK")).with("path", path).describing(context, path))
}

impl Args {
    /// Says what it did, if anything.
    fn edit(&self, lines: &mut Vec<String>, conditions: &[Setting]) -> Option<&'static str> {
        let Some(range) = self.find_section(lines, conditions) else {
            return (self.state == State::Present).then(|| self.add_section(lines, conditions));
        };
        let mut section = lines[range.clone()].to_vec();
        let note = match (self.state, self.setting.name()) {
            (State::Present, "") => return None,
            (State::Present, _) => self.set_option(&mut section),
            (State::Absent, "") => {
                section.clear();
                "section removed"
            }
            (State::Absent, option) => {
                let values = self.setting.all_values();
                let goes = |it: Mention| it.active && (self.exclusive || values.contains(&it.value));
                section.retain(|line| !Mention::of(option, line).is_some_and(goes));
                "option changed"
            }
        };
        let changed = section != lines[range.clone()];
        lines.splice(range, section);
        changed.then_some(note)
    }

    /// The section's lines, with its heading.
    fn find_section(&self, lines: &[String], conditions: &[Setting]) -> Option<Range<usize>> {
        let end_from =
            |start: usize| (start..lines.len()).find(|&index| lines[index].starts_with('[')).unwrap_or(lines.len());
        let Some(name) = self.section.as_deref().filter(|name| !name.is_empty()) else { return Some(0..end_from(0)) };
        let is_heading = |line: &str| {
            let rest = line.strip_prefix('[').and_then(|rest| rest.trim_start().strip_prefix(name.trim()));
            rest.is_some_and(|rest| rest.trim_start().starts_with(']'))
        };
        let mut ranges =
            (0..lines.len()).filter(|&index| is_heading(&lines[index])).map(|start| start..end_from(start + 1));
        ranges.find(|range| conditions.iter().all(|condition| condition.is_met_in(&lines[range.clone()])))
    }

    /// Lines that have a wanted value keep it. Other mentions take the remaining values or go, and the rest are added.
    fn set_option(&self, section: &mut Vec<String>) -> &'static str {
        let mut pending = self.setting.all_values();
        let mut needs_bare = pending.is_empty();
        let mut others = Vec::new();
        for (index, line) in section.iter_mut().enumerate() {
            let mention = Mention::of(self.setting.name(), line).filter(|it| it.active || self.modify_inactive_option);
            let Some(Mention { active, has_equals, value }) = mention else { continue };
            if let Some(position) = pending.iter().position(|wanted| *wanted == value) {
                let value = pending.remove(position);
                self.rewrite(line, Some(value).filter(|value| !value.is_empty() || !self.allow_no_value));
            } else if std::mem::take(&mut needs_bare) {
                self.rewrite(line, None);
            } else if self.exclusive && !self.allow_no_value && (active || has_equals) {
                others.push(index);
            }
        }
        let (reused, surplus) = others.split_at(others.len().min(pending.len()));
        for (&index, value) in reused.iter().zip(pending.drain(..reused.len())) {
            self.rewrite(&mut section[index], Some(value));
        }
        surplus.iter().rev().for_each(|&index| _ = section.remove(index));
        let added: Vec<_> = pending.into_iter().map(Some).chain(needs_bare.then_some(None)).collect();
        let is_content = |line: &String| !line.trim_start_matches([' ', '\t']).starts_with(['#', ';', '\n']);
        let end = section.iter().rposition(is_content).map_or(0, |last| last + 1);
        section.splice(end..end, added.iter().map(|value| self.line(self.setting.name(), *value)));
        if added.is_empty() { "option changed" } else { "option added" }
    }

    fn rewrite(&self, line: &mut String, value: Option<&str>) {
        let says_the_same = |it: Mention| it.active && it.value == value.unwrap_or_default();
        if !self.ignore_spaces || !Mention::of(self.setting.name(), line).is_some_and(says_the_same) {
            *line = self.line(self.setting.name(), value);
        }
    }

    /// The new section also gets what the conditions ask for, so that the next run finds it.
    fn add_section(&self, lines: &mut Vec<String>, conditions: &[Setting]) -> &'static str {
        lines.push(format!("[{}]\n", self.section.as_deref().unwrap_or_default()));
        let (own, others): (Vec<_>, Vec<_>) = conditions.iter().partition(|it| it.name() == self.setting.name());
        for setting in others.into_iter().chain([&self.setting]).filter(|setting| !setting.name().is_empty()) {
            let values = setting.all_values();
            let bare = (values.is_empty() && self.allow_no_value).then_some(None);
            lines.extend(values.into_iter().map(Some).chain(bare).map(|value| self.line(setting.name(), value)));
        }
        let given = self.setting.all_values();
        let implied =
            own.iter().flat_map(|it| it.all_values()).filter(|value| !self.exclusive && !given.contains(value));
        lines.extend(implied.map(|value| self.line(self.setting.name(), Some(value))));
        if self.setting.name().is_empty() { "only section added" } else { "section and option added" }
    }

    fn line(&self, option: &str, value: Option<&str>) -> String {
        match value {
            Some(value) if self.no_extra_spaces => format!("{option}={value}\n"),
            Some(value) => format!("{option} = {value}\n"),
            None => format!("{option}\n"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn edits_as_ansible_does() {
        let text = "[a]\n;k=0\nk=1\n\n# note\n[ b ]\nk=2\n";
        let cases = [
            ("", json!({"section": "a", "option": "k", "value": 1}), "\n[a]\nk = 1\n"),
            (text, json!({"section": "a", "option": "k", "value": 5}), "[a]\nk = 5\n\n# note\n[ b ]\nk=2\n"),
            (text, json!({"section": "a", "option": "n", "value": 5}), "[a]\n;k=0\nk=1\nn = 5\n\n# note\n[ b ]\nk=2\n"),
            (text, json!({"section": "b", "option": "k", "value": 2, "ignore_spaces": true}), text),
            (text, json!({"section": "a", "option": "k", "state": "absent"}), "[a]\n;k=0\n\n# note\n[ b ]\nk=2\n"),
            (text, json!({"section": "a", "state": "absent"}), "[ b ]\nk=2\n"),
            ("[a]\n", json!({"option": "top", "allow_no_value": true}), "top\n[a]\n"),
            (
                "[a]\nk=1\n",
                json!({"section": "a", "option": "k", "values": [2], "exclusive": false}),
                "[a]\nk=1\nk = 2\n",
            ),
            (
                "[p]\nid=1\n[p]\nid=2\n",
                json!({"section": "p", "section_has_values": [{"option": "id", "value": 2}], "option": "k", "value": "v"}),
                "[p]\nid=1\n[p]\nid=2\nk = v\n",
            ),
        ];
        super::super::check_edits("ini_file", &cases);
    }
}
