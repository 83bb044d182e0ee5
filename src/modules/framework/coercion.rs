//! The types that a parameter can have, and how far Ansible bends a value to fit each.

use serde_json::Value as Json;

use super::{Environment, HostPath, ParameterType};
use crate::compat::shell_words::{self, Comments};
use crate::compat::{boolean, text};
use crate::wire::Fields;

pub trait Argument: Sized {
    const KIND: ParameterType;
    const CHOICES: &[&str] = &[];
    const OPTIONAL: bool = false;

    fn convert(value: &Json, environment: &Environment) -> Result<Self, Mismatch>;
}

pub enum Mismatch {
    /// Why the value cannot be converted.
    Type(String),
    /// A word that is not among the choices.
    Choice(String),
}

impl Mismatch {
    /// The position of the value among the choices. YAML may have turned a choice such as `yes` into a boolean.
    pub fn choose(value: &Json, choices: &[&str]) -> Result<usize, Mismatch> {
        let word = python_str(value);
        let same_truth =
            |choice: &&str| matches!(&*word, "True" | "False") && boolean::parse(choice) == boolean::parse(&word);
        let position =
            choices.iter().position(|choice| *choice == word).or_else(|| choices.iter().position(same_truth));
        position.ok_or(Mismatch::Choice(word))
    }

    fn of_type(value: &Json, wanted: &str) -> Mismatch {
        Mismatch::Type(format!("<class '{}'> cannot be converted to a {wanted}", type_name(value)))
    }
}

impl<T: Argument> Argument for Option<T> {
    const KIND: ParameterType = T::KIND;
    const CHOICES: &[&str] = T::CHOICES;
    const OPTIONAL: bool = true;

    fn convert(value: &Json, environment: &Environment) -> Result<Self, Mismatch> {
        if value.is_null() { Ok(None) } else { T::convert(value, environment).map(Some) }
    }
}

impl Argument for Json {
    const KIND: ParameterType = ParameterType::Raw;

    fn convert(value: &Json, _: &Environment) -> Result<Self, Mismatch> {
        Ok(value.clone())
    }
}

impl Argument for String {
    const KIND: ParameterType = ParameterType::Str;

    fn convert(value: &Json, _: &Environment) -> Result<Self, Mismatch> {
        Ok(if value.is_null() { String::new() } else { python_str(value) })
    }
}

impl Argument for HostPath {
    const KIND: ParameterType = ParameterType::Path;

    fn convert(value: &Json, environment: &Environment) -> Result<Self, Mismatch> {
        Ok(environment.path(environment.expand(&String::convert(value, environment)?)))
    }
}

impl Argument for bool {
    const KIND: ParameterType = ParameterType::Bool;

    fn convert(value: &Json, _: &Environment) -> Result<Self, Mismatch> {
        let truth = match value {
            Json::Bool(truth) => Some(*truth),
            Json::String(word) => boolean::parse(word),
            Json::Number(number) => number.as_f64().filter(|it| [0.0, 1.0].contains(it)).map(|it| it == 1.0),
            _ => return Err(Mismatch::of_type(value, "bool")),
        };
        truth.ok_or_else(|| {
            let valid = "'yes', 'no', 'true', 'false', 'on', 'off', 'y', 'n', 't', 'f', 1, 0";
            let word = python_str(value);
            Mismatch::Type(format!("The value '{word}' is not a valid boolean. Valid booleans include: {valid}"))
        })
    }
}

impl Argument for i64 {
    const KIND: ParameterType = ParameterType::Int;

    fn convert(value: &Json, environment: &Environment) -> Result<Self, Mismatch> {
        let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < i64::MAX as f64;
        let exact = value.as_i64().or_else(|| value.as_str()?.trim().parse().ok());
        exact
            .or_else(|| f64::convert(value, environment).ok().filter(is_whole).map(|number| number as i64))
            .ok_or_else(|| Mismatch::Type(format!("\"{}\" cannot be converted to an int", python_repr(value))))
    }
}

impl Argument for f64 {
    const KIND: ParameterType = ParameterType::Float;

    fn convert(value: &Json, _: &Environment) -> Result<Self, Mismatch> {
        let number = match value {
            Json::Bool(truth) => Some(u8::from(*truth).into()),
            Json::String(digits) => digits.trim().parse().ok(),
            _ => value.as_f64(),
        };
        number.ok_or_else(|| Mismatch::of_type(value, "float"))
    }
}

impl<T: Argument> Argument for Vec<T> {
    const KIND: ParameterType = ParameterType::List;
    const CHOICES: &[&str] = T::CHOICES;

    fn convert(value: &Json, environment: &Environment) -> Result<Self, Mismatch> {
        let convert = |item: &Json| T::convert(item, environment);
        match value {
            Json::Array(items) => items.iter().map(convert).collect(),
            Json::String(items) => items.split(',').map(|item| convert(&item.into())).collect(),
            Json::Number(_) | Json::Bool(_) => Ok(vec![convert(&python_str(value).into())?]),
            Json::Null | Json::Object(_) => Err(Mismatch::of_type(value, "list")),
        }
    }
}

impl Argument for Fields {
    const KIND: ParameterType = ParameterType::Dict;

    fn convert(value: &Json, _: &Environment) -> Result<Self, Mismatch> {
        let fields = match value {
            Json::Object(fields) => Some(fields.clone()),
            Json::String(json) if json.starts_with('{') => serde_json::from_str(json).ok(),
            Json::String(pairs) => key_value_pairs(pairs),
            _ => return Err(Mismatch::of_type(value, "dict")),
        };
        fields.ok_or_else(|| Mismatch::Type("dictionary requested, could not parse JSON or key=value".into()))
    }
}

/// `a=1, b="x y"`: commas and spaces separate pairs, unless quoted or escaped.
fn key_value_pairs(text: &str) -> Option<Fields> {
    let (mut quote, mut escaped) = (None, false);
    let spaced = text.chars().map(|c| {
        let separates = c == ',' && quote.is_none() && !escaped;
        if !escaped && matches!(c, '"' | '\'') && quote.is_none_or(|open| open == c) {
            quote = quote.xor(Some(c));
        }
        escaped = !escaped && c == '\\';
        if separates { ' ' } else { c }
    });
    let words = shell_words::split(&spaced.collect::<String>(), Comments::Keep).ok().filter(|it| !it.is_empty())?;
    words.iter().map(|word| word.split_once('=').map(|(key, value)| (key.into(), value.into()))).collect()
}

/// Python's `str`.
pub fn python_str(value: &Json) -> String {
    value.as_str().map_or_else(|| python_repr(value), String::from)
}

fn python_repr(value: &Json) -> String {
    match value {
        Json::Null => "None".into(),
        Json::Bool(truth) => if *truth { "True" } else { "False" }.into(),
        Json::Number(number) => {
            number.as_f64().filter(|_| number.is_f64()).map_or(number.to_string(), text::float_repr)
        }
        Json::String(string) => text::str_repr(string),
        Json::Array(items) => format!("[{}]", items.iter().map(python_repr).collect::<Vec<_>>().join(", ")),
        Json::Object(fields) => {
            let entries = fields.iter().map(|(key, item)| format!("{}: {}", text::str_repr(key), python_repr(item)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}

pub(super) fn type_name(value: &Json) -> &'static str {
    match value {
        Json::Null => "NoneType",
        Json::Bool(_) => "bool",
        Json::Number(number) if number.is_f64() => "float",
        Json::Number(_) => "int",
        Json::String(_) => "str",
        Json::Array(_) => "list",
        Json::Object(_) => "dict",
    }
}
