//! The keywords that tune how a task runs: where each may stand, and how its value is read.

use super::Level;
use crate::data::{Kind, Result, Value};
use crate::template::{Scope, Templar, is_template};

/// From the narrowest to the widest: a keyword that plays accept is accepted on blocks and tasks too.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Reach {
    Task,
    Block,
    Play,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Bool,
    Int,
    Number,
    Conditions,
    Other,
}

macro_rules! keywords {
    ($($variant:ident $name:literal $reach:ident $shape:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Keyword {
            $($variant,)*
        }

        const TABLE: &[(Keyword, &str, Reach, Shape)] = &[$((Keyword::$variant, $name, Reach::$reach, Shape::$shape),)*];
    };
}

keywords! {
    AnyErrorsFatal "any_errors_fatal" Play Bool,
    Become "become" Play Bool,
    BecomeExe "become_exe" Play Other,
    BecomeFlags "become_flags" Play Other,
    BecomeMethod "become_method" Play Other,
    BecomeUser "become_user" Play Other,
    CheckMode "check_mode" Play Bool,
    Collections "collections" Play Other,
    Connection "connection" Play Other,
    Debugger "debugger" Play Other,
    Diff "diff" Play Bool,
    Environment "environment" Play Other,
    IgnoreErrors "ignore_errors" Play Bool,
    IgnoreUnreachable "ignore_unreachable" Play Bool,
    ModuleDefaults "module_defaults" Play Other,
    NoLog "no_log" Play Bool,
    Port "port" Play Int,
    RemoteUser "remote_user" Play Other,
    RunOnce "run_once" Play Bool,
    Tags "tags" Play Other,
    Throttle "throttle" Play Int,
    Timeout "timeout" Play Int,
    DelegateFacts "delegate_facts" Block Bool,
    DelegateTo "delegate_to" Block Other,
    Notify "notify" Block Other,
    When "when" Block Conditions,
    Async "async" Task Int,
    ChangedWhen "changed_when" Task Conditions,
    Delay "delay" Task Number,
    FailedWhen "failed_when" Task Conditions,
    Poll "poll" Task Int,
    Retries "retries" Task Int,
    Until "until" Task Conditions,
}

impl Keyword {
    pub(super) fn find(name: &str, place: Reach) -> Option<Keyword> {
        TABLE.iter().find(|entry| entry.1 == name && entry.2 >= place).map(|entry| entry.0)
    }

    pub(super) fn names(place: Reach) -> impl Iterator<Item = &'static str> {
        TABLE.iter().filter(move |entry| entry.2 >= place).map(|entry| entry.1)
    }

    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// Whether its conditions are about the task's own result.
    pub fn reads_result(self) -> bool {
        matches!(self, Keyword::ChangedWhen | Keyword::FailedWhen | Keyword::Until)
    }

    pub(super) fn is_inherited(self) -> bool {
        TABLE[self as usize].2 > Reach::Task
    }

    /// Finds what is wrong with a value without rendering it.
    pub fn check(self, value: &Value, templar: &Templar) -> Result<()> {
        match TABLE[self as usize].3 {
            Shape::Conditions => value.as_items().iter().try_for_each(|condition| templar.check_condition(condition)),
            _ if is_template(value) => templar.check(value),
            Shape::Bool => to_bool(self.name(), value).map(drop),
            Shape::Int => to_int(self.name(), value).map(drop),
            Shape::Number => to_number(self.name(), value).map(drop),
            Shape::Other => Ok(()),
        }
    }
}

/// Reads the keywords in force at a level, for one host.
#[derive(Clone, Copy)]
pub struct Keywords<'a> {
    pub level: &'a Level,
    pub templar: &'a Templar,
    pub scope: &'a Scope,
}

impl Keywords<'_> {
    /// The innermost value that does not render as `omit`.
    pub fn value(&self, keyword: Keyword) -> Result<Option<Value>> {
        for value in self.level.values(keyword) {
            if let Some(rendered) = self.render(keyword.name(), value)? {
                return Ok(Some(rendered));
            }
        }
        Ok(None)
    }

    pub fn bool(&self, keyword: Keyword) -> Result<Option<bool>> {
        self.read(keyword, to_bool)
    }

    pub fn int(&self, keyword: Keyword) -> Result<Option<i64>> {
        self.read(keyword, to_int)
    }

    pub fn number(&self, keyword: Keyword) -> Result<Option<f64>> {
        self.read(keyword, to_number)
    }

    /// Renders the value of something that reads like a keyword, such as `serial` or `loop_control.pause`.
    pub fn render(&self, name: &str, value: &Value) -> Result<Option<Value>> {
        let rendered = self.templar.render(value, self.scope);
        let rendered = rendered.map_err(|error| error.context(format!("Error processing keyword '{name}'")))?;
        Ok(rendered.map(|rendered| rendered.at(value.origin)))
    }

    pub fn bool_of(&self, name: &str, value: Option<&Value>) -> Result<Option<bool>> {
        self.value_of(name, value)?.map(|value| to_bool(name, &value)).transpose()
    }

    pub fn number_of(&self, name: &str, value: Option<&Value>) -> Result<Option<f64>> {
        self.value_of(name, value)?.map(|value| to_number(name, &value)).transpose()
    }

    /// The same, where null and `omit` both mean that it is not set.
    pub fn value_of(&self, name: &str, value: Option<&Value>) -> Result<Option<Value>> {
        let Some(value) = value else { return Ok(None) };
        Ok(self.render(name, value)?.filter(|value| !value.is_null()))
    }

    fn read<T>(&self, keyword: Keyword, convert: impl Fn(&str, &Value) -> Result<T>) -> Result<Option<T>> {
        let value = self.value(keyword)?.filter(|value| !value.is_null());
        value.map(|value| convert(keyword.name(), &value)).transpose()
    }
}

fn to_bool(name: &str, value: &Value) -> Result<bool> {
    value.to_bool().ok_or_else(|| wrong_type(name, value, "bool").help("write true or false"))
}

fn to_int(name: &str, value: &Value) -> Result<i64> {
    let whole = to_number(name, value).ok().filter(|number| number.fract() == 0.0);
    whole.map(|number| number as i64).ok_or_else(|| wrong_type(name, value, "int").help("write a whole number"))
}

fn to_number(name: &str, value: &Value) -> Result<f64> {
    let number = match &value.kind {
        Kind::Bool(flag) => Some(f64::from(*flag)),
        Kind::Int(number) => Some(*number as f64),
        Kind::Float(number) => Some(*number),
        Kind::Str(text) => text.trim().parse().ok(),
        _ => None,
    };
    number.filter(|number| number.is_finite()).ok_or_else(|| wrong_type(name, value, "float").help("write a number"))
}

fn wrong_type(name: &str, value: &Value, wanted: &str) -> crate::data::Diagnostic {
    value.error(format!("Error processing keyword '{name}': The value {value:?} could not be converted to '{wanted}'."))
}
