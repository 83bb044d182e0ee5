//! One call to Python, line by line, with the questions that Python asks on the way.

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::codec::Codec;
use crate::data::{Diagnostic, Map, Marks, Result, Value, secrets, warn};
use crate::template::{Scope, Templar};

/// The variables that a plugin can read.
#[derive(Clone, Copy)]
pub struct Reach<'a> {
    pub templar: &'a Templar,
    pub scope: &'a Scope,
}

pub struct Conversation<'a> {
    reach: Option<Reach<'a>>,
    codec: Codec,
}

pub struct Raised {
    pub diagnostic: Diagnostic,
    pub is_unreachable: bool,
}

/// What a line from Python asks of the caller.
pub enum Heard {
    End(Result<Value, Raised>),
    /// Send this line.
    Reply(String),
    /// One that is not about variables, with its arguments.
    Question(String, Value),
    Notice(String),
    Nothing,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Message {
    Return(Json),
    Raise {
        message: String,
        undefined: bool,
        unreachable: bool,
    },
    Call(String, Json),
    Warning(String),
    Notice(String),
    Trace(String),
    /// What Python has just taken out of a vault.
    Secret(String),
}

impl<'a> Conversation<'a> {
    pub fn new(reach: Option<Reach<'a>>) -> Self {
        Conversation { reach, codec: Codec::default() }
    }

    /// For plugins that read the user's own files, and never what a host returned.
    pub fn trusting() -> Self {
        Conversation { reach: None, codec: Codec { believes_trust: true, ..Codec::default() } }
    }

    /// The marks of all that the plugin has been given.
    pub fn marks(&self) -> Marks {
        self.codec.marks
    }

    pub(super) fn call(&mut self, operation: &str, arguments: Map) -> String {
        format!("{}\n", json!({"call": [operation, self.codec.encode(&arguments.into())]}))
    }

    pub fn answer(&mut self, answer: Result<Value, Raised>) -> String {
        let message = match answer {
            Ok(value) => json!({"return": self.codec.encode(&value)}),
            Err(raised) => {
                json!({"raise": {"message": raised.diagnostic.message, "unreachable": raised.is_unreachable}})
            }
        };
        format!("{message}\n")
    }

    pub(super) fn hear(&mut self, line: &str) -> Result<Heard> {
        let garbled = |cause: String| Diagnostic::new(format!("cannot read what the plugin returned: {cause}"));
        let decode = |json| self.codec.decode(&json).ok_or_else(|| garbled("a value is out of range".into()));
        match serde_json::from_str(line).map_err(|error| garbled(error.to_string()))? {
            Message::Return(value) => return Ok(Heard::End(Ok(decode(value)?))),
            Message::Raise { message, undefined, unreachable } => {
                let diagnostic = Diagnostic { undefined, ..Diagnostic::new(message) };
                return Ok(Heard::End(Err(Raised { diagnostic, is_unreachable: unreachable })));
            }
            Message::Call(name, arguments) => {
                let arguments = decode(arguments)?;
                return Ok(match self.about_variables(&name, &arguments) {
                    Some(answer) => Heard::Reply(self.answer(Ok(answer))),
                    None => Heard::Question(name, arguments),
                });
            }
            Message::Notice(text) => return Ok(Heard::Notice(text)),
            Message::Warning(text) => warn(Diagnostic::new(text)),
            Message::Trace(text) => tracing::debug!("python: {text}"),
            Message::Secret(text) => {
                secrets::note(&text);
                self.codec.encode(&Value::from(text).marked(Marks::SECRET));
            }
        }
        Ok(Heard::Nothing)
    }

    fn about_variables(&self, question: &str, arguments: &Value) -> Option<Value> {
        let own = self.reach.map(|reach| reach.scope.clone());
        let scope = match arguments.get("host").and_then(Value::as_str) {
            Some(host) => own.and_then(|scope| scope.of_host(host)),
            None => own,
        };
        Some(match question {
            "has_host" => scope.is_some().into(),
            "host_names" => scope.map_or(Vec::new().into(), |scope| scope.host_names()),
            "variable_names" => scope.iter().flat_map(|scope| scope.names()).collect(),
            "variable" => {
                let name = arguments.get("variable")?;
                let read = |(reach, scope): (Reach, Scope)| {
                    let written = scope.get(name.as_str()?)?;
                    // One that cannot be rendered fails only if the plugin goes on to use it, as in Ansible.
                    Some((name.clone(), reach.templar.render(&written, &scope).unwrap_or(Some(written))?))
                };
                self.reach.zip(scope).and_then(read).into_iter().collect::<Map>().into()
            }
            _ => return None,
        })
    }
}
