//! What happened to one object, judged by its content alone.

use serde_json::{Value as Json, json};

use super::ownership::LAST_APPLIED;
use super::secrets::{is_secret, mask};
use super::{Address, remove, text};
use crate::data::yaml;
use crate::wire::Diff;

/// These move without the content changing. `resourceVersion` does so even on some applies that change nothing.
const BOOKKEEPING: [&str; 7] = [
    "/status",
    "/metadata/creationTimestamp",
    "/metadata/generation",
    "/metadata/managedFields",
    "/metadata/resourceVersion",
    "/metadata/uid",
    LAST_APPLIED,
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Created,
    Configured,
    Unchanged,
    Deleted,
    Pruned,
}

pub struct Change {
    pub address: Address,
    pub verb: Verb,
    pub before: Option<Json>,
    pub after: Option<Json>,
    pub(super) is_confidential: bool,
}

impl Verb {
    pub fn word(self) -> &'static str {
        match self {
            Verb::Created => "created",
            Verb::Configured => "configured",
            Verb::Unchanged => "unchanged",
            Verb::Deleted => "deleted",
            Verb::Pruned => "pruned",
        }
    }
}

impl Change {
    pub(super) fn new(address: Address, before: Option<Json>, after: Option<Json>) -> Change {
        let verb = match (&before, &after) {
            (None, Some(_)) => Verb::Created,
            (Some(_), None) => Verb::Deleted,
            (Some(before), Some(after)) if content(before) != content(after) => Verb::Configured,
            _ => Verb::Unchanged,
        };
        Change { address, verb, before, after, is_confidential: false }
    }

    pub fn is_change(&self) -> bool {
        self.verb != Verb::Unchanged
    }

    /// Empty for an object that is not stored: a dry run's is thrown away.
    pub fn uid(&self, check: bool) -> &str {
        let stored = if check { self.before.as_ref() } else { self.after.as_ref().or(self.before.as_ref()) };
        stored.map_or("", |object| text(object, "/metadata/uid"))
    }

    pub fn diff(&self) -> Option<Diff> {
        if !self.is_change() {
            return None;
        }
        // What a pruned object held is unknown, and may have come from a vault.
        if self.verb == Verb::Pruned {
            return Some(Diff::Note(format!("pruned: {}", self.address)));
        }
        if self.is_confidential {
            return Some(Diff::Note(format!("diff skipped: {} holds a secret", self.address)));
        }
        let [mut before, mut after] = [&self.before, &self.after].map(|side| side.as_ref().map_or(Json::Null, content));
        if is_secret(&before) || is_secret(&after) {
            mask(&mut before, &mut after);
        }
        let header = Some(self.address.to_string());
        Some(Diff::Text {
            before_header: header.clone(),
            before: show(before),
            after_header: header,
            after: show(after),
        })
    }
}

fn content(object: &Json) -> Json {
    let mut content = object.clone();
    BOOKKEEPING.into_iter().for_each(|pointer| drop(remove(&mut content, pointer)));
    for pointer in ["/metadata/annotations", "/metadata/labels"] {
        if content.pointer(pointer) == Some(&json!({})) {
            remove(&mut content, pointer);
        }
    }
    content
}

fn show(content: Json) -> String {
    if content.is_null() {
        return String::new();
    }
    let style = yaml::Style { flow: Some(false), sort_keys: true, allow_unicode: true, ..yaml::Style::default() };
    yaml::dump(&content.into(), &style).unwrap_or_else(|error| format!("{error}\n"))
}
