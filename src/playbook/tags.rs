//! `--tags` and `--skip-tags`.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Block, Keyword, Level, Reader, Step};
use crate::data::{Kind, Result, Value};

pub struct TagFilter {
    pub run: Vec<String>,
    pub skip: Vec<String>,
}

impl TagFilter {
    /// The steps that the tags select. A block or role stays only if something in it does.
    pub fn select(&self, steps: &[Step], reader: &Reader) -> Result<Vec<Step>> {
        let mut selected = Vec::new();
        for step in steps {
            selected.extend(match step {
                Step::Task(task) => self.selects(&tags_of(&task.level, reader)?).then(|| step.clone()),
                Step::Role(role, steps) => Some(self.select(steps, reader)?)
                    .filter(|own| !own.is_empty())
                    .map(|own| Step::Role(role.clone(), own)),
                Step::Block(Block { body, rescue, always }) => {
                    let (body, always) = (self.select(body, reader)?, self.select(always, reader)?);
                    let rescue = self.select(rescue, reader)?;
                    (!body.is_empty() || !always.is_empty()).then_some(Step::Block(Block { body, rescue, always }))
                }
            });
        }
        Ok(selected)
    }

    fn selects(&self, tags: &BTreeSet<String>) -> bool {
        let names = |given: &String| match given.as_str() {
            "untagged" if tags.is_empty() => true,
            name => tags.contains(name),
        };
        let wanted = |given: &String| match given.as_str() {
            "all" if !tags.contains("never") => true,
            "tagged" if !tags.is_empty() && !tags.contains("never") => true,
            _ => names(given),
        };
        let unwanted = |given: &String| match given.as_str() {
            "all" => !tags.contains("always"),
            "tagged" if !tags.is_empty() => true,
            _ => names(given),
        };
        (tags.contains("always") || self.run.iter().any(wanted)) && !self.skip.iter().any(unwanted)
    }
}

/// A level's own and inherited tags.
pub fn tags_of(level: &Rc<Level>, reader: &Reader) -> Result<BTreeSet<String>> {
    let mut tags = BTreeSet::new();
    for written in level.values(Keyword::Tags) {
        let entries = match &written.kind {
            Kind::Str(text) if !text.contains("{{") => text.split(',').map(|tag| Value::from(tag.trim())).collect(),
            _ => written.as_items().to_vec(),
        };
        for entry in entries {
            tags.extend(reader.render_early(&entry, level)?.as_items().iter().map(Value::to_string));
        }
    }
    Ok(tags)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_tags_select_as_in_ansible() {
        let list = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        for (tags, run, skip, expected) in [
            ("", "all", "", true),
            ("a", "b", "", false),
            ("always", "b", "", true),
            ("always", "all", "all", true),
            ("always", "all", "always", false),
            ("never a", "all", "", false),
            ("never a", "a", "", true),
            ("never a", "tagged", "", false),
            ("", "untagged", "", true),
            ("", "tagged", "", false),
            ("a", "all", "tagged", false),
            ("", "all", "untagged", false),
            ("a b", "a", "b", false),
        ] {
            let filter = TagFilter { run: list(run), skip: list(skip) };
            assert_eq!(filter.selects(&list(tags).into_iter().collect()), expected, "{tags} / {run} / {skip}");
        }
    }
}
