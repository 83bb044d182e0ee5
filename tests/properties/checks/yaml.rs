//! YAML and JSON: what is read keeps its type and value when it is written and read again.

use runbook::data::yaml::{self, Style};
use runbook::data::{Loader, Source, Value, json};

use super::{parts, saved_on_windows};

/// Aliases can make a short text stand for more than is quick to write out.
const MOST_PARTS: usize = 5000;

pub fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let documents = yaml::parse_data(text).ok().map(Value::from);
    if documents.as_ref().is_some_and(|documents| parts(documents).nth(MOST_PARTS).is_some()) {
        return;
    }
    if let Some(other) = saved_on_windows(text) {
        let again = yaml::parse_data(&other).ok().map(Value::from);
        assert_eq!(again.as_ref().map(Value::repr), documents.as_ref().map(Value::repr));
    }
    for document in documents.iter().flat_map(Value::as_items) {
        assert!(!parts(document).any(Value::is_trusted), "data must never become a template");
        survives_yaml(document, input.len().is_multiple_of(2));
    }
    has_places(text);
    reads_json(text);
    is_a_string_once_written(text);
    let _ = yaml::parse_manifests(text, false);
}

fn survives_yaml(value: &Value, flow: bool) {
    let style = Style { flow: Some(flow), allow_unicode: true, ..Style::default() };
    let written = yaml::dump(value, &style).unwrap();
    let read = yaml::parse_data(&written).unwrap_or_else(|error| panic!("{error} in {written:?}"));
    assert_eq!(Value::from(read).repr(), format!("[{}]", value.repr()), "{written:?}");
}

/// However much it looks like a number, a date or a boolean.
fn is_a_string_once_written(text: &str) {
    survives_yaml(&vec![Value::from(text)].into(), false);
}

fn has_places(text: &str) {
    match Loader::default().parse(Source::register("vars.yml", text.into(), false)) {
        Ok(value) => assert!(value.is_null() || parts(&value).take(MOST_PARTS).all(|part| part.origin.is_some())),
        Err(error) => assert!(error.origin.is_some_and(|origin| origin.line_and_column().0 > 0), "{error}"),
    }
}

fn reads_json(text: &str) {
    let Ok(value) = json::parse(text) else {
        return assert!(serde_json::from_str::<serde_json::Value>(text).is_err(), "this is JSON");
    };
    let written = json::dump(&value, &json::Style::default());
    assert_eq!(json::parse(&written).unwrap().repr(), value.repr());
}
