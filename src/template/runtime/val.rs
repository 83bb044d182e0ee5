//! A value as a running template sees it.

use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use num_bigint::BigInt;

use super::{Dict, Fault, List, Outcome, Shared, fail, limits, marks};
use crate::data::vault::Vaulted;
use crate::data::{DateTime, Marks, Origin};
use crate::template::eval::Object;

#[derive(Clone, Default)]
pub enum Val {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    /// Only for what does not fit `Int`.
    BigInt(Arc<BigInt>),
    Float(f64),
    Str(Text),
    Bytes(Arc<[u8]>),
    Date(jiff::civil::Date),
    DateTime(Arc<DateTime>),
    Duration(jiff::SignedDuration),
    List(List),
    Tuple(Shared<[Val]>),
    Dict(Dict),
    Range(Range),
    Object(Shared<Object>),
    Omit,
    Fault(Fault),
}

#[derive(Clone)]
pub struct Text {
    pub text: Arc<str>,
    /// Known for a string that is passing through. One that was computed takes the marks of its render.
    pub marks: Option<Marks>,
    pub origin: Option<Origin>,
    /// Escaped for HTML already.
    pub is_markup: bool,
}

impl Text {
    pub fn computed(text: impl Into<Arc<str>>) -> Text {
        Text { text: text.into(), marks: None, origin: None, is_markup: false }
    }

    /// Text that stands in the template itself.
    pub fn literal(text: impl Into<Arc<str>>) -> Text {
        Text { marks: Some(Marks::NONE), ..Text::computed(text) }
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

#[derive(Clone, Copy)]
pub struct Range {
    pub start: i64,
    pub stop: i64,
    pub step: i64,
}

impl Range {
    pub fn count(self) -> usize {
        let (span, step) = (i128::from(self.stop) - i128::from(self.start), i128::from(self.step));
        ((span + step - step.signum()) / step).clamp(0, i64::MAX.into()) as usize
    }

    pub fn at(self, index: usize) -> i64 {
        self.start.wrapping_add(self.step.wrapping_mul(index as i64))
    }

    pub fn numbers(self) -> impl Iterator<Item = i64> {
        (0..self.count()).map(move |index| self.at(index))
    }
}

impl Val {
    pub fn tuple(items: impl IntoIterator<Item = Val>) -> Val {
        Val::Tuple(Shared::new(items.into_iter().collect::<Rc<[Val]>>()))
    }

    /// Lets an error wait as a value until something uses it.
    pub fn deferred(outcome: Outcome<Val>) -> Outcome<Val> {
        outcome.or_else(|fault| if fault.is_fatal() { Err(fault) } else { Ok(Val::Fault(fault)) })
    }

    /// The value, unless it is undefined or a deferred error.
    pub fn usable(self) -> Outcome<Val> {
        if let Val::Fault(fault) = self { Err(fault) } else { Ok(self) }
    }

    pub fn check(&self) -> Outcome<()> {
        if let Val::Fault(fault) = self { Err(fault.clone()) } else { Ok(()) }
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Val::Fault(fault) if fault.is_undefined())
    }

    /// The value of `x if false`.
    pub fn is_no_else(&self) -> bool {
        matches!(self.as_object(), Some(Object::NoElse))
    }

    /// Whether an error message must leave this value out.
    pub fn is_secret(&self) -> bool {
        let own = if let Val::Str(text) = self { text.marks } else { None };
        own.unwrap_or_else(marks::seen).contains(Marks::SECRET)
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Val::None)
    }

    /// A list or a tuple.
    pub fn is_sequence(&self) -> bool {
        matches!(self, Val::List(_) | Val::Tuple(_))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Val::Str(text) = self { Some(text) } else { None }
    }

    /// The encrypted form of a `!vault` value that no password opened.
    pub fn unopened(&self) -> Option<&str> {
        if let Val::Fault(fault) = self { fault.unopened().map(Vaulted::ciphertext) } else { None }
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Val::Object(object) = self { Some(object) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        match *self {
            Val::Int(number) => Some(number),
            Val::Bool(value) => Some(value.into()),
            _ => None,
        }
    }

    pub fn expect_str(&self) -> Outcome<&str> {
        self.as_str().ok_or_else(|| self.mismatch("a string"))
    }

    pub fn expect_int(&self) -> Outcome<i64> {
        self.as_int().ok_or_else(|| self.mismatch("an integer"))
    }

    pub fn expect_dict(&self) -> Outcome<&Dict> {
        if let Val::Dict(dict) = self { Ok(dict) } else { Err(self.mismatch("a dictionary")) }
    }

    pub fn mismatch(&self, expected: &str) -> Fault {
        self.check().err().unwrap_or_else(|| Fault::new(format!("expected {expected}, got '{}'", self.type_name())))
    }

    /// Python's `bool`.
    pub fn truth(&self) -> Outcome<bool> {
        Ok(match self {
            Val::None => false,
            Val::Bool(value) => *value,
            Val::Int(number) => *number != 0,
            Val::Float(number) => *number != 0.0,
            Val::Str(text) => !text.is_empty(),
            Val::Duration(duration) => !duration.is_zero(),
            Val::Bytes(_) | Val::List(_) | Val::Tuple(_) | Val::Dict(_) | Val::Range(_) => self.length()? != 0,
            Val::Object(_) => !self.is_no_else(),
            Val::BigInt(_) | Val::Date(_) | Val::DateTime(_) | Val::Omit => true,
            Val::Fault(fault) => return Err(fault.clone()),
        })
    }

    /// Python's `len`.
    pub fn length(&self) -> Outcome<usize> {
        Ok(match self {
            Val::Str(text) => text.chars().count(),
            Val::Bytes(bytes) => bytes.len(),
            Val::List(list) => list.len(),
            Val::Tuple(items) => items.len(),
            Val::Dict(dict) => dict.len(),
            Val::Range(range) => range.count(),
            Val::Fault(fault) => return Err(fault.clone()),
            _ if self.is_no_else() => 0,
            _ => fail!("object of type '{}' has no len()", self.type_name()),
        })
    }

    pub fn is_iterable(&self) -> bool {
        self.is_sequence() || matches!(self, Val::Str(_) | Val::Bytes(_) | Val::Dict(_) | Val::Range(_))
    }

    /// What a `for` loop visits, undefined members included.
    pub fn members(&self) -> Outcome<Vec<Val>> {
        if matches!(self, Val::Str(_) | Val::Bytes(_) | Val::Range(_)) {
            limits::check_items(self.length()?)?;
        }
        let members: Vec<Val> = match self {
            Val::Str(text) => text.split_inclusive(|_| true).map(Val::from).collect(),
            Val::Bytes(bytes) => bytes.iter().map(|&byte| Val::Int(byte.into())).collect(),
            Val::List(list) => list.members()?,
            Val::Tuple(items) => items.to_vec(),
            Val::Dict(dict) => dict.keys(),
            Val::Range(range) => range.numbers().map(Val::Int).collect(),
            Val::Fault(fault) => return Err(fault.clone()),
            _ if self.is_no_else() => Vec::new(),
            _ => fail!("'{}' object is not iterable", self.type_name()),
        };
        limits::spend(members.len() * limits::MEMBER).map(|()| members)
    }

    /// The members, all of which must be usable.
    pub fn items(&self) -> Outcome<Vec<Val>> {
        let items = self.members()?;
        items.iter().try_for_each(Val::check)?;
        Ok(items)
    }

    /// Python's name for the type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Val::None => "NoneType",
            Val::Bool(_) => "bool",
            Val::Int(_) | Val::BigInt(_) => "int",
            Val::Float(_) => "float",
            Val::Str(text) if text.is_markup => "Markup",
            Val::Str(_) => "str",
            Val::Bytes(_) => "bytes",
            Val::Date(_) => "date",
            Val::DateTime(_) => "datetime",
            Val::Duration(_) => "timedelta",
            Val::List(_) => "list",
            Val::Tuple(_) => "tuple",
            Val::Dict(dict) => dict.type_name(),
            Val::Range(_) => "range",
            Val::Object(object) => object.type_name(),
            Val::Omit => "_OmitType",
            Val::Fault(fault) if fault.is_undefined() => "UndefinedMarker",
            Val::Fault(_) => "CapturedExceptionMarker",
        }
    }
}

macro_rules! val_from {
    ($($from:ty => |$value:ident| $val:expr,)*) => {
        $(impl From<$from> for Val {
            fn from($value: $from) -> Val {
                $val
            }
        })*
    };
}

val_from! {
    bool => |value| Val::Bool(value),
    i64 => |number| Val::Int(number),
    usize => |number| Val::Int(number as i64),
    BigInt => |number| i64::try_from(&number).map_or_else(|_| Val::BigInt(number.into()), Val::Int),
    f64 => |number| Val::Float(number),
    &str => |text| Val::Str(Text::computed(text)),
    String => |text| Val::Str(Text::computed(text)),
    Arc<str> => |text| Val::Str(Text::computed(text)),
    DateTime => |moment| Val::DateTime(moment.into()),
    Vec<Val> => |items| items.into_iter().collect(),
    Dict => |dict| Val::Dict(dict),
    Object => |object| Val::Object(Shared::new(object)),
}

impl<T: Into<Val>> From<Option<T>> for Val {
    fn from(value: Option<T>) -> Val {
        value.map_or(Val::None, Into::into)
    }
}

/// Collects a list.
impl<T: Into<Val>> FromIterator<T> for Val {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Val {
        Val::List(List::of(items.into_iter().map(|item| item.into().into()).collect()))
    }
}
