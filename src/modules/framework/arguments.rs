//! From the arguments that a task gave to a module's typed struct, with Ansible's messages for what is wrong.

use serde_json::Value as Json;

use super::coercion::type_name;
use super::declaration::sorted_list;
use super::{Argument, Declaration, Environment, Failure, Mismatch, Parameter, ParameterType, Result};
use crate::compat::shell_words::{self, Comments};
use crate::wire::Fields;

/// What `parameters!` implements.
pub trait Arguments: Sized {
    const PARAMETERS: &[Parameter];

    /// Takes this struct's parameters and overlooks any other.
    fn read(given: &Given) -> Result<Self>;
}

/// A task's arguments, and the environment that paths among them are expanded in.
pub struct Given<'a> {
    pub fields: &'a Fields,
    pub environment: &'a Environment,
}

impl Given<'_> {
    /// Checks the arguments against the whole declaration, and reads those of `A`.
    pub fn parse<A: Arguments>(&self, declaration: &Declaration) -> Result<A> {
        let required = declaration.parameters.iter().filter(|parameter| parameter.required);
        let missing = sorted_list(required.filter(|parameter| self.get(parameter).is_none()).map(|it| it.name));
        if !missing.is_empty() {
            return Err(Failure::new(format!("missing required arguments: {missing}")));
        }
        let arguments = A::read(self)?;
        match declaration.unsupported(self.fields.keys().map(String::as_str)) {
            Some(complaint) => Err(Failure::new(complaint)),
            None => Ok(arguments),
        }
    }

    /// An alias wins over the name, and a later alias over an earlier one.
    fn get(&self, parameter: &Parameter) -> Option<&Json> {
        parameter.names().rev().find_map(|name| self.fields.get(name))
    }

    pub fn read<T: Argument>(&self, parameter: &Parameter) -> Result<T> {
        let default = parameter.default.map_or(Json::Null, Json::from);
        let value = self.get(parameter).unwrap_or(&default);
        T::convert(value, self.environment).map_err(|mismatch| Failure::new(complaint(parameter, value, mismatch)))
    }

    /// A warning for each parameter that was given under two names.
    pub fn repeats(&self, declaration: &Declaration) -> impl Iterator<Item = String> {
        declaration.parameters.iter().flat_map(|parameter| {
            let repeats = parameter.names().filter(|name| self.fields.contains_key(*name)).skip(1);
            repeats.map(|alias| format!("Both option {} and its alias {alias} are set.", parameter.name))
        })
    }
}

fn complaint(parameter: &Parameter, value: &Json, mismatch: Mismatch) -> String {
    let (name, choices) = (parameter.name, parameter.choices.join(", "));
    match mismatch {
        Mismatch::Choice(word) if parameter.kind == ParameterType::List => {
            format!("value of {name} must be one or more of: {choices}. Got no match for: {word}")
        }
        Mismatch::Choice(word) => format!("value of {name} must be one of: {choices}, got: {word}"),
        Mismatch::Type(reason) => {
            let (found, wanted) = (type_name(value), format!("{:?}", parameter.kind).to_lowercase());
            format!("argument '{name}' is of type {found} and we were unable to convert to {wanted}: {reason}")
        }
    }
}

/// Takes each parameter's name, and whether it was given.
pub fn at_most_one(parameters: &[(&str, bool)]) -> Result<()> {
    if parameters.iter().filter(|(_, given)| *given).count() <= 1 {
        return Ok(());
    }
    Err(Failure::new(format!("parameters are mutually exclusive: {}", names(parameters, "|"))))
}

/// Takes each parameter's name, and whether it was given.
pub fn at_least_one(parameters: &[(&str, bool)]) -> Result<()> {
    if parameters.iter().any(|(_, given)| *given) {
        return Ok(());
    }
    Err(Failure::new(format!("one of the following is required: {}", names(parameters, ", "))))
}

/// A parameter's text, split as a shell would split it.
pub fn split_words(parameter: &str, text: &str) -> Result<Vec<String>> {
    shell_words::split(text, Comments::Keep).map_err(|error| Failure::new(format!("{parameter}: {error}")))
}

fn names(parameters: &[(&str, bool)], separator: &str) -> String {
    parameters.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(separator)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::{Effects, choices, parameters};
    use super::*;

    choices! {
        enum Answer { Yes = "yes", No = "no", Safe = "safe" }
    }

    parameters! {
        struct Shared {
            /// Shared.
            r#use: Option<Answer>,
        }
    }

    parameters! {
        struct Args {
            /// First line,
            /// second line.
            name | "pkg": Vec<String>,
            /// A count.
            count: i64 = "3",
            /// A flag.
            flag: bool = "no",
            /// A map.
            headers: Option<Fields>,
        }
        + shared: Shared
    }

    static DECLARATION: Declaration = Declaration::new::<Args>("sample", Effects::None, "");

    fn parse(args: Json) -> Result<Args, String> {
        let fields = serde_json::from_value(args).unwrap();
        let given = Given { fields: &fields, environment: &Environment::default() };
        given.parse(&DECLARATION).map_err(|failure| failure.to_string())
    }

    #[test]
    fn coerces_as_ansible_does() {
        let args = parse(json!({"pkg": "a,b", "flag": "On", "use": true, "headers": "a=1, b='x y'"})).unwrap();
        assert_eq!((args.name, args.count, args.flag), (vec!["a".into(), "b".into()], 3, true));
        assert_eq!(args.shared.r#use, Some(Answer::Yes));
        assert_eq!(Json::from(args.headers), json!({"a": "1", "b": "x y"}));
        let args = parse(json!({"name": [1, 2.0, true, ["x"]], "count": "4.0", "headers": null})).unwrap();
        assert_eq!((args.name.join(" "), args.count, args.headers), ("1 2.0 True ['x']".into(), 4, None));
        assert_eq!(DECLARATION.parameters[0].help, "First line, second line.");
    }

    #[test]
    fn says_what_is_wrong() {
        let cases = [
            (json!({}), "missing required arguments: name"),
            (json!({"name": "a", "use": "x"}), "value of use must be one of: yes, no, safe, got: x"),
            (
                json!({"name": "a", "count": 1.5}),
                "argument 'count' is of type float and we were unable to convert to int: \"1.5\" cannot be converted to an int",
            ),
            (
                json!({"name": "a", "z": 1, "b": 2}),
                "Unsupported parameters for (sample) module: b, z. Supported parameters include: count, flag, headers, name, use (pkg).",
            ),
        ];
        for (args, expected) in cases {
            assert_eq!(parse(args).err().as_deref(), Some(expected));
        }
    }
}
