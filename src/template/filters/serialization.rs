//! JSON and YAML.

use super::Family;
use crate::data::{Diagnostic, Value, json, warn, yaml};
use crate::template::python::methods::dict::pair;
use crate::template::registry::BUILTIN;
use crate::template::runtime::limits::Layout;
use crate::template::runtime::{Args, Outcome, Val, fail, limits};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("to_json", |val, args| to_json(&val, args, false)),
        ("to_nice_json", |val, args| to_json(&val, args, true)),
        ("tojson", to_json_for_html),
        ("from_json", from_json),
        ("to_yaml", |val, args| to_yaml(&val, args, false)),
        ("to_nice_yaml", |val, args| to_yaml(&val, args, true)),
        ("from_yaml", from_yaml),
        ("from_yaml_all", from_yaml_all),
    ],
};

fn indentation(indent: &Val) -> Outcome<Option<String>> {
    match indent {
        Val::None => Ok(None),
        Val::Str(text) => Ok(Some(text.to_string())),
        _ => limits::repeat(" ", indent.expect_int()?).map(Some),
    }
}

fn to_json(val: &Val, args: Args, nice: bool) -> Outcome<Val> {
    let [indent, sort_keys, ensure_ascii, separators, ..] = args.bind([
        "indent",
        "sort_keys",
        "ensure_ascii",
        "separators",
        // These change nothing for the values that a template can hold.
        "vault_to_text",
        "preprocess_unsafe",
        "allow_nan",
        "check_circular",
        "skipkeys",
    ])?;
    let separators = match separators.given().map(pair).transpose()? {
        _ if nice => Some((",".into(), ": ".into())),
        Some((comma, colon)) => Some((comma.expect_str()?.into(), colon.expect_str()?.into())),
        None => None,
    };
    let indent = indentation(&indent.or(nice.then_some(4i64)))?;
    let style = json::Style {
        indent,
        sort_keys: sort_keys.flag_or(nice)?,
        ensure_ascii: ensure_ascii.flag_or(true)?,
        separators,
    };
    json_text(val, &style).map(Val::from)
}

fn json_text(val: &Val, style: &json::Style) -> Outcome<String> {
    let separators = style.separators.as_ref().map_or(0, |(comma, colon)| comma.len().max(colon.len()));
    let layout = Layout { separators, indent: style.indent.as_ref().map_or(0, String::len) };
    Ok(json::dump(&val.to_data_for(layout)?, style))
}

fn to_json_for_html(val: Val, args: Args) -> Outcome<Val> {
    let [indent] = args.bind(["indent"])?;
    let style = json::Style { indent: indentation(&indent.or(Val::None))?, sort_keys: true, ..json::Style::default() };
    let escape = |text: String, c: char| text.replace(c, &format!(r"\u{:04x}", c as u32));
    Ok(super::html::markup("<>&'".chars().fold(json_text(&val, &style)?, escape)))
}

fn from_json(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    let val = if let Val::Bytes(bytes) = val { Val::from_bytes(bytes.to_vec()) } else { val };
    Val::from_data(&json::parse(val.expect_str()?)?)
}

fn to_yaml(val: &Val, args: Args, nice: bool) -> Outcome<Val> {
    let [indent, width, flow, quoting, sort_keys, start, end, canonical, vault] = args.bind([
        "indent",
        "width",
        "default_flow_style",
        "default_style",
        "sort_keys",
        "explicit_start",
        "explicit_end",
        "canonical",
        "vault_behavior",
    ])?;
    vault.choice(&["decrypt"])?;
    let size = |size: Option<i64>| size.map(|size| size.try_into().unwrap_or(i32::MAX as usize));
    let style = yaml::Style {
        indent: size(indent.optional_int()?.or(nice.then_some(4))),
        width: size(width.given().map(Val::expect_float).transpose()?.map(|width| width.min(i32::MAX.into()) as i64)),
        flow: Some(flow.or(nice.then_some(false)))
            .filter(|flow| !flow.is_none())
            .map(|flow| flow.truth())
            .transpose()?,
        scalar_style: quoting.text_or("")?.chars().next(),
        sort_keys: sort_keys.flag_or(true)?,
        allow_unicode: true,
        explicit_start: start.flag()?,
        explicit_end: end.flag()?,
        canonical: canonical.flag()?,
    };
    // libyaml indents by at most 9.
    let layout = Layout { indent: style.indent.map_or(2, |indent| indent.min(9)), ..Layout::default() };
    Ok(yaml::dump(&val.to_data_for(layout)?, &style)?.into())
}

/// Nothing for a value that is not text, which Ansible passes through.
fn documents(val: &Val) -> Outcome<Option<Vec<Value>>> {
    match val {
        Val::None => Ok(Some(Vec::new())),
        Val::Str(text) => Ok(Some(yaml::parse_data(text)?)),
        _ => {
            warn(Diagnostic::new(format!("A YAML filter ignored non-string input of type '{}'.", val.type_name())));
            Ok(None)
        }
    }
}

fn from_yaml(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    match documents(&val)?.as_deref() {
        None => Ok(val),
        Some([]) => Ok(Val::None),
        Some([document]) => Val::from_data(document),
        Some(_) => fail!("expected a single document in the stream, but found another"),
    }
}

fn from_yaml_all(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    documents(&val)?.map_or(Ok(val), |documents| Val::from_data(&documents.into()))
}
