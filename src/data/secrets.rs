//! The secrets that this run has learned, so that they can be found again in text that carries no mark.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::{Kind, Marks, Value, json};
use crate::wire::lock;

pub const MASK: &str = "********";

/// Shorter text turns up by chance too often to be searched for.
const SHORTEST: usize = 8;

#[derive(Default)]
struct Known {
    noted: HashSet<String>,
    /// Every spelling of every secret, by its first bytes.
    spellings: HashMap<[u8; SHORTEST], Vec<String>, foldhash::fast::RandomState>,
}

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
static SHOWN: AtomicBool = AtomicBool::new(false);

/// `--show-secrets`.
pub fn show() {
    SHOWN.store(true, Ordering::Relaxed);
}

pub fn are_shown() -> bool {
    SHOWN.load(Ordering::Relaxed)
}

/// Each line counts by itself too, since output is often handled line by line.
pub fn note(secret: &str) {
    let mut known = lock(&KNOWN);
    if known.noted.contains(secret) {
        return;
    }
    known.noted.insert(secret.into());
    let parts = secret.lines().map(str::trim).chain([secret.trim()]).filter(|part| part.chars().count() >= SHORTEST);
    for spelling in parts.flat_map(spellings) {
        let Some(start) = spelling.as_bytes().first_chunk() else { continue };
        let same_start = known.spellings.entry(*start).or_default();
        if !same_start.contains(&spelling) {
            same_start.push(spelling);
        }
    }
}

/// Every string in a value that came out of a vault. Keys are no secrets.
pub fn note_all(value: &Value) {
    match &value.kind {
        Kind::List(items) => items.iter().for_each(note_all),
        Kind::Map(map) => map.values().for_each(note_all),
        Kind::Str(_) | Kind::Int(_) | Kind::BigInt(_) => note(&value.to_text()),
        _ => {}
    }
}

/// As it is, as JSON escapes it, and as base64 spells it at each of the three offsets that it can lie at.
fn spellings(secret: &str) -> Vec<String> {
    let escaped = [true, false].map(|ensure_ascii| {
        let quoted = json::dump(&secret.into(), &json::Style { ensure_ascii, ..json::Style::default() });
        quoted[1..quoted.len() - 1].to_owned()
    });
    let encoded = [(0, 0), (1, 2), (2, 3)].map(|(offset, shared_with_before)| {
        let padded = [&[0; 2][..offset], secret.as_bytes()].concat();
        STANDARD_NO_PAD.encode(&padded)[shared_with_before..padded.len() * 4 / 3].to_owned()
    });
    [secret.to_owned()].into_iter().chain(escaped).chain(encoded).collect()
}

/// Where secrets are in a text, in order, with those that touch joined.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let known = lock(&KNOWN);
    let mut found: Vec<Range<usize>> = Vec::new();
    if known.spellings.is_empty() {
        return found;
    }
    for (start, window) in text.as_bytes().array_windows::<SHORTEST>().enumerate() {
        let candidates = known.spellings.get(window).into_iter().flatten();
        let longest = candidates
            .filter(|spelling| text.as_bytes()[start..].starts_with(spelling.as_bytes()))
            .map(String::len)
            .max();
        match (longest, found.last_mut()) {
            (None, _) => {}
            (Some(length), Some(last)) if last.end >= start => last.end = last.end.max(start + length),
            (Some(length), _) => found.push(start..start + length),
        }
    }
    found
}

/// A text without the secrets that it quotes, unless they are to be shown.
pub fn mask(text: &str) -> Cow<'_, str> {
    let found = if are_shown() { Vec::new() } else { find(text) };
    if found.is_empty() {
        return text.into();
    }
    let mut masked = String::new();
    let mut done = 0;
    for secret in found {
        masked.extend([&text[done..secret.start], MASK]);
        done = secret.end;
    }
    (masked + &text[done..]).into()
}

/// A play's or a task's name for printing. What the user wrote is no secret; only a template can bring one in.
pub fn printable_name(written: &Value, rendered: &Value) -> String {
    let (written, text) = (written.to_text(), rendered.to_text());
    match mask(&text) {
        Cow::Owned(masked) if text != written => masked,
        _ if rendered.marks.contains(Marks::SECRET) && !are_shown() => written.to_string(),
        _ => text.to_string(),
    }
}

/// Whether any part of a value is marked as a secret or quotes one.
pub fn are_in(value: &Value) -> bool {
    value.marks.contains(Marks::SECRET)
        || match &value.kind {
            Kind::Str(text) => !find(text).is_empty(),
            Kind::List(items) => items.iter().any(are_in),
            Kind::Map(map) => map.values().any(are_in),
            _ => false,
        }
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::STANDARD;

    use super::*;

    #[test]
    fn a_secret_is_found_in_each_spelling() {
        note("tr0ub\"ador-é\nsecond-line-of-it");
        note("short");
        assert_eq!(find("x second-line-of-it y"), [Range { start: 2, end: 19 }]);
        assert_eq!(find(r#"{"a": "tr0ub\"ador-\u00e9"}"#).len(), 1);
        for prefix in ["", "u", "u:", "me:"] {
            assert_eq!(find(&STANDARD.encode(format!("{prefix}second-line-of-it!"))).len(), 1, "{prefix}");
        }
        assert!(find("a short second-line").is_empty());
    }
}
