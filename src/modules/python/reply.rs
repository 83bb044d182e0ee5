//! What a module printed, as an outcome.

use serde_json::Value as Json;

use crate::modules::framework::{Failure, Output, python_str};
use crate::wire::{Diff, Fields, Outcome};

/// The result starts on the first line that starts with a brace. What comes before it is noise.
pub fn read(output: &Output, wants_diffs: bool) -> Outcome {
    let noise: usize =
        output.stdout.split_inclusive('\n').take_while(|line| !line.trim_start().starts_with('{')).map(str::len).sum();
    let text = &output.stdout[noise..];
    let mut documents = serde_json::Deserializer::from_str(text).into_iter::<Fields>();
    let cause = match documents.next() {
        Some(Ok(fields)) => {
            let mut outcome = outcome_of(fields, wants_diffs);
            let junk = Some(text[documents.byte_offset()..].trim()).filter(|junk| !junk.is_empty());
            outcome.warnings.extend(junk.map(|junk| format!("Module invocation had junk after the JSON data: {junk}")));
            return outcome;
        }
        Some(Err(error)) => error.to_string(),
        None => "No start of json char found".into(),
    };
    let failure = Failure::new(format!("Module result deserialization failed: {cause}")).with("rc", output.code);
    failure.with("module_stdout", &*output.stdout).with("module_stderr", &*output.stderr).into()
}

/// Takes apart a result in Ansible's shape.
pub fn outcome_of(mut fields: Fields, wants_diffs: bool) -> Outcome {
    fields.retain(|name, _| name != "invocation" && !name.starts_with("_ansible_"));
    let mut flag = |name| fields.shift_remove(name).map(|value| is_truthy(&value));
    let (changed, skipped, failed) = (flag("changed"), flag("skipped"), flag("failed"));
    let failed = failed.unwrap_or_else(|| fields.get("rc").is_some_and(|code| *code != 0 && *code != "0"));
    if let Some(summary) = fields.get_mut("exception").filter(|summary| summary.is_object()) {
        let message = message_of(summary);
        *summary = message.clone().into();
        fields.entry("msg").or_insert(message.into());
    }
    let mut warnings = Vec::new();
    for kind in ["warnings", "deprecations"] {
        let Some(Json::Array(entries)) = fields.get_mut(kind) else { continue };
        warnings.extend(entries.iter().map(message_of));
        for entry in entries.iter_mut().filter(|entry| entry.get("event").is_some()) {
            let message = message_of(entry);
            *entry = if kind == "warnings" { message.into() } else { deprecation(message, entry) };
        }
    }
    let facts = fields.shift_remove("ansible_facts").and_then(|facts| serde_json::from_value(facts).ok());
    let diffs = match fields.get("diff").filter(|_| wants_diffs) {
        Some(Json::Array(several)) => several.iter().flat_map(diffs_of).collect(),
        one => one.into_iter().flat_map(diffs_of).collect(),
    };
    let (changed, skipped) = (changed == Some(true), skipped == Some(true));
    Outcome { changed, skipped, failed, fields, facts, diffs, warnings, ..Outcome::default() }
}

fn is_truthy(value: &Json) -> bool {
    !(value.is_null() || *value == false || *value == 0 || *value == "" || value.as_array().is_some_and(Vec::is_empty))
}

/// Since ansible-core 2.19 a message comes wrapped in an event.
fn message_of(entry: &Json) -> String {
    python_str(entry.pointer("/event/msg").or(entry.get("msg")).unwrap_or(entry)).to_string()
}

fn deprecation(message: String, summary: &Json) -> Json {
    let collection = summary.pointer("/deprecator/resolved_name").cloned().unwrap_or_default();
    let when = ["version", "date"].into_iter().filter_map(|key| Some((key, summary.get(key)?.clone())));
    [("msg", message.into()), ("collection_name", collection)].into_iter().chain(when).collect()
}

fn diffs_of(diff: &Json) -> impl Iterator<Item = Diff> {
    let header = |name| diff.get(name).and_then(Json::as_str).map(String::from);
    let text = |side: &Json| match side {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        other => format!("{other:#}\n"),
    };
    let sides = diff.get("before").zip(diff.get("after")).map(|sides| match sides {
        (Json::Object(before), Json::Object(after)) => {
            Diff::Properties { before: before.clone(), after: after.clone() }
        }
        (before, after) => Diff::Text {
            before_header: header("before_header"),
            before: text(before),
            after_header: header("after_header"),
            after: text(after),
        },
    });
    sides.into_iter().chain(header("prepared").map(Diff::Note))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_result_among_noise() {
        let cases = [
            ("motd\n {\"changed\": 1}\n", (true, false), ""),
            ("{\"rc\": 2}", (false, true), ""),
            ("{\"rc\": 2, \"failed\": false}", (false, false), ""),
            ("{}\nbye", (false, false), "Module invocation had junk after the JSON data: bye"),
            ("{\"warnings\": [{\"event\": {\"msg\": \"old\"}}]}", (false, false), "old"),
            ("no result", (false, true), ""),
            ("{\"cut\": ", (false, true), ""),
        ];
        for (stdout, status, warnings) in cases {
            let outcome = read(&Output { code: 0, stdout: stdout.into(), stderr: String::new() }, false);
            assert_eq!(
                ((outcome.changed, outcome.failed), &*outcome.warnings.concat()),
                (status, warnings),
                "{stdout}"
            );
        }
    }
}
