//! Keeping secret values out of diffs, and out of the server's messages, which may quote what was sent.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Json;

use crate::data::{Kind, Marks, Value};

const MASK: &str = "***";
/// A shorter value is masked only as a whole word, or no message could be read.
const SHORTEST_FRAGMENT: usize = 6;
/// The keys whose values say which object a message is about.
const NAMING_KEYS: [&str; 4] = ["apiVersion", "kind", "name", "namespace"];

pub fn is_secret(object: &Json) -> bool {
    object["kind"] == "Secret" && object["apiVersion"] == "v1"
}

/// The texts that no message may hold.
#[derive(Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Notes what came from a vault, and tells whether anything did.
    pub(super) fn learn_marked(&mut self, value: &Value) -> bool {
        self.learn_within(value, false, false)
    }

    fn learn_within(&mut self, value: &Value, inherited: bool, is_name: bool) -> bool {
        let is_marked = inherited || value.marks.contains(Marks::SECRET);
        let members: Vec<_> = match &value.kind {
            Kind::List(items) => items.iter().map(|item| (false, item)).collect(),
            Kind::Map(map) => map.iter().map(|(key, item)| (NAMING_KEYS.contains(&&*key.to_text()), item)).collect(),
            Kind::Null | Kind::Bool(_) => Vec::new(),
            _ if is_marked && !(is_name && inherited) => {
                self.learn(&value.to_text());
                Vec::new()
            }
            _ => Vec::new(),
        };
        let mut holds_secret = is_marked;
        for (is_name, member) in members {
            holds_secret |= self.learn_within(member, is_marked, is_name);
        }
        holds_secret
    }

    /// Notes a Secret's values, encoded and plain.
    pub(super) fn learn_data(&mut self, secret: &Json) {
        for encoded in secret["data"].as_object().into_iter().flat_map(|data| data.values()).filter_map(Json::as_str) {
            self.learn(encoded);
            self.learn(&String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded).unwrap_or_default()));
        }
    }

    fn learn(&mut self, secret: &str) {
        let quoted = Json::from(secret).to_string();
        let forms = [secret.trim(), &quoted[1..quoted.len() - 1]];
        self.0.extend(forms.into_iter().filter(|form| !form.is_empty()).map(String::from));
    }

    pub fn scrub(&self, message: &str) -> String {
        let mut present: Vec<_> = self.0.iter().filter(|secret| message.contains(secret.as_str())).collect();
        present.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        present.into_iter().fold(message.into(), |message, secret| mask_in(&message, secret))
    }
}

fn mask_in(message: &str, secret: &str) -> String {
    let (mut masked, mut done) = (String::new(), 0);
    for (start, _) in message.match_indices(secret) {
        let end = start + secret.len();
        let is_within_word =
            message[..start].ends_with(char::is_alphanumeric) || message[end..].starts_with(char::is_alphanumeric);
        if secret.len() >= SHORTEST_FRAGMENT || !is_within_word {
            masked.extend([&message[done..start], MASK]);
            done = end;
        }
    }
    masked + &message[done..]
}

/// Hides the values of two versions of a Secret, but not which of them differ. Other tools keep whole copies in
/// annotations, so those are hidden too.
pub(super) fn mask(before: &mut Json, after: &mut Json) {
    for section in ["/data", "/metadata/annotations"] {
        let entries = |side: &Json| side.pointer(section).and_then(Json::as_object).cloned().unwrap_or_default();
        let (old, new) = (entries(before), entries(after));
        for (side, other, label) in [(&mut *before, &new, "before"), (&mut *after, &old, "after")] {
            for (key, value) in side.pointer_mut(section).and_then(Json::as_object_mut).into_iter().flatten() {
                let differs = other.get(key).is_some_and(|other| other != value);
                *value = if differs { format!("{MASK} ({label})") } else { MASK.into() }.into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn messages_lose_every_form_of_a_value() {
        let mut secrets = Secrets::default();
        let encoded = BASE64_STANDARD.encode("two\n\"lines\"");
        secrets.learn_data(&json!({"data": {"long": encoded, "short": BASE64_STANDARD.encode("a"), "none": ""}}));
        let message = format!(r#"bad value "two\n\"lines\"", or x{encoded}, and 'a'"#);
        assert_eq!(secrets.scrub(&message), r#"bad value "***", or x***, and '***'"#);
    }

    #[test]
    fn a_masked_secret_still_shows_which_keys_changed() {
        let mut before = json!({"data": {"same": "1", "edited": "2", "gone": "3"}});
        let mut after = json!({"data": {"same": "1", "edited": "4"}});
        mask(&mut before, &mut after);
        assert_eq!(before, json!({"data": {"same": "***", "edited": "*** (before)", "gone": "***"}}));
        assert_eq!(after, json!({"data": {"same": "***", "edited": "*** (after)"}}));
    }
}
