//! The value of a variable, a keyword or a result. Clones share their contents.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::{BitOr, BitOrAssign};
use std::sync::Arc;

use foldhash::quality::FixedState;
use num_bigint::BigInt;

use super::vault::Vaulted;
use super::{Diagnostic, Map, Origin};

#[derive(Clone, Default)]
pub struct Value {
    pub kind: Kind,
    pub marks: Marks,
    /// Where it was written, if it came from a file.
    pub origin: Option<Origin>,
}

#[derive(Clone, Default)]
pub enum Kind {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// Only for what does not fit `Int`.
    BigInt(Arc<BigInt>),
    Float(f64),
    Str(Arc<str>),
    Bytes(Arc<[u8]>),
    Date(jiff::civil::Date),
    DateTime(Arc<DateTime>),
    List(Arc<Vec<Value>>),
    Map(Arc<Map>),
    /// A `!vault` string, which rendering decrypts.
    Vaulted(Arc<Vaulted>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DateTime {
    pub civil: jiff::civil::DateTime,
    pub offset: Option<jiff::tz::Offset>,
}

/// What must be known about a value wherever it travels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u8);

impl Marks {
    pub const NONE: Marks = Marks(0);
    /// A string written in the user's own files. No other string is ever rendered as a template.
    pub const TRUSTED: Marks = Marks(1);
    /// From a vault or a password, or computed from such a value.
    pub const SECRET: Marks = Marks(2);
    /// Stands for the result of a command that check mode did not run, or was computed from one.
    pub const PLACEHOLDER: Marks = Marks(4);
    /// From a task with `no_log`, or computed from such a value. It stays out of the journal.
    pub const UNLOGGED: Marks = Marks(8);
    /// Stands for a result that a resumed run does not have, because it stayed out of the journal.
    pub const WITHHELD: Marks = Marks(16);

    /// A string that was written as a `!vault` value, unchanged since.
    pub const VAULTED: Marks = Marks(32);

    pub fn contains(self, other: Marks) -> bool {
        self.0 & other.0 == other.0
    }

    /// The marks that pass on to whatever is computed from a value. Trust does not.
    pub fn inherited(self) -> Marks {
        Marks(self.0 & !(Self::TRUSTED.0 | Self::VAULTED.0))
    }
}

impl BitOr for Marks {
    type Output = Marks;

    fn bitor(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Marks) {
        self.0 |= other.0;
    }
}

impl Value {
    pub const NULL: Value = Value { kind: Kind::Null, marks: Marks::NONE, origin: None };

    /// Text that the user wrote, which may be a template.
    pub fn trusted(text: impl Into<Arc<str>>, origin: Option<Origin>) -> Value {
        Value { kind: Kind::Str(text.into()), marks: Marks::TRUSTED, origin }
    }

    pub fn marked(mut self, marks: Marks) -> Value {
        self.marks |= marks;
        self
    }

    pub fn at(mut self, origin: impl Into<Option<Origin>>) -> Value {
        self.origin = origin.into();
        self
    }

    pub fn is_trusted(&self) -> bool {
        self.marks.contains(Marks::TRUSTED)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Kind::Bool(value) = self.kind { Some(value) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Kind::Int(value) = self.kind { Some(value) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Kind::Str(text) = &self.kind { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Kind::List(items) = &self.kind { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Kind::Map(map) = &self.kind { Some(map) } else { None }
    }

    /// A member of a map.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// A list's items, nothing for null, and any other value by itself.
    pub fn as_items(&self) -> &[Value] {
        match &self.kind {
            Kind::Null => &[],
            Kind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The text of a string, or what Python's `str` prints.
    pub fn to_text(&self) -> Arc<str> {
        if let Kind::Str(text) = &self.kind { text.clone() } else { self.to_string().into() }
    }

    /// A boolean as Ansible reads parameters and keywords: also `yes`, `off`, 1 and 0.
    pub fn to_bool(&self) -> Option<bool> {
        match &self.kind {
            Kind::Bool(value) => Some(*value),
            Kind::Int(number @ (0 | 1)) => Some(*number == 1),
            Kind::Float(number @ (0.0 | 1.0)) => Some(*number == 1.0),
            Kind::Str(text) => crate::compat::boolean::parse(text),
            _ => None,
        }
    }

    /// Python's `bool`.
    pub fn is_truthy(&self) -> bool {
        match &self.kind {
            Kind::Null => false,
            Kind::Bool(value) => *value,
            Kind::Int(number) => *number != 0,
            Kind::Float(number) => *number != 0.0,
            Kind::Str(text) => !text.is_empty(),
            Kind::Bytes(bytes) => !bytes.is_empty(),
            Kind::List(items) => !items.is_empty(),
            Kind::Map(map) => !map.is_empty(),
            Kind::BigInt(_) | Kind::Date(_) | Kind::DateTime(_) | Kind::Vaulted(_) => true,
        }
    }

    /// Python's name for the type.
    pub fn type_name(&self) -> &'static str {
        match self.kind {
            Kind::Null => "NoneType",
            Kind::Bool(_) => "bool",
            Kind::Int(_) | Kind::BigInt(_) => "int",
            Kind::Float(_) => "float",
            Kind::Str(_) | Kind::Vaulted(_) => "str",
            Kind::Bytes(_) => "bytes",
            Kind::Date(_) => "date",
            Kind::DateTime(_) => "datetime",
            Kind::List(_) => "list",
            Kind::Map(_) => "dict",
        }
    }

    /// A complaint that points at this value.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self.origin)
    }

    /// Python counts `True`, `1` and `1.0` as one number, also as keys.
    fn as_whole_number(&self) -> Option<i64> {
        match self.kind {
            Kind::Bool(value) => Some(value.into()),
            Kind::Int(number) => Some(number),
            Kind::Float(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => Some(number as i64),
            _ => None,
        }
    }
}

/// Python's `==`, blind to marks and origins.
impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Str(a), Kind::Str(b)) => a == b,
            (Kind::Null, Kind::Null) => true,
            (Kind::BigInt(a), Kind::BigInt(b)) => a == b,
            (Kind::Float(a), Kind::Float(b)) => a == b,
            (Kind::Bytes(a), Kind::Bytes(b)) => a == b,
            (Kind::Date(a), Kind::Date(b)) => a == b,
            (Kind::DateTime(a), Kind::DateTime(b)) => a == b,
            (Kind::List(a), Kind::List(b)) => a == b,
            (Kind::Map(a), Kind::Map(b)) => a == b,
            (Kind::Vaulted(a), Kind::Vaulted(b)) => a.ciphertext() == b.ciphertext(),
            _ => self.as_whole_number().is_some_and(|number| other.as_whole_number() == Some(number)),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.kind {
            // Exactly as a `str` hashes, so that a map can be searched with one.
            Kind::Str(text) => text.hash(state),
            Kind::BigInt(number) => number.hash(state),
            Kind::Bytes(bytes) => bytes.hash(state),
            Kind::Date(date) => date.hash(state),
            Kind::DateTime(moment) => moment.hash(state),
            Kind::List(items) => items.hash(state),
            // A sum, because the order of entries makes no difference.
            Kind::Map(map) => {
                map.iter().map(|entry| FixedState::default().hash_one(entry)).fold(0, u64::wrapping_add).hash(state);
            }
            Kind::Float(number) if self.as_whole_number().is_none() => number.to_bits().hash(state),
            _ => self.as_whole_number().hash(state),
        }
    }
}

impl From<Kind> for Value {
    fn from(kind: Kind) -> Value {
        Value { kind, marks: Marks::NONE, origin: None }
    }
}

macro_rules! value_from {
    ($($from:ty => |$value:ident| $kind:expr,)*) => {
        $(impl From<$from> for Value {
            fn from($value: $from) -> Value {
                $kind.into()
            }
        })*
    };
}

value_from! {
    bool => |value| Kind::Bool(value),
    i32 => |number| Kind::Int(number.into()),
    i64 => |number| Kind::Int(number),
    usize => |number| Kind::Int(number as i64),
    BigInt => |number| i64::try_from(&number).map_or_else(|_| Kind::BigInt(number.into()), Kind::Int),
    f64 => |number| Kind::Float(number),
    &str => |text| Kind::Str(text.into()),
    String => |text| Kind::Str(text.into()),
    Arc<str> => |text| Kind::Str(text),
    Vec<Value> => |items| Kind::List(items.into()),
    Map => |map| Kind::Map(map.into()),
    Arc<Map> => |map| Kind::Map(map),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::NULL, Into::into)
    }
}

/// Collects a list.
impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Value {
        items.into_iter().map(Into::into).collect::<Vec<Value>>().into()
    }
}
