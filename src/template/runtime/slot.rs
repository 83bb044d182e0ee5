//! A member of a container, which is rendered only when it is read.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Context, Dict, Fault, List, Outcome, Text, Val, marks};
use crate::data::{Kind, Marks, Value};
use crate::template::is_template;

/// How the members of one container become values.
#[derive(Clone)]
pub struct Reader {
    /// Without one, nothing is a template.
    pub context: Option<Context>,
    /// The marks of the containers around them.
    pub inherited: Marks,
}

impl Reader {
    pub fn read(&self, value: &Value) -> Outcome<Val> {
        let marks = value.marks | self.inherited;
        marks::note(marks);
        let inner = || Reader { context: self.context.clone(), inherited: marks.inherited() };
        Ok(match (&value.kind, &self.context) {
            (Kind::Str(_), Some(context)) if is_template(value) => context.render(&value.clone().marked(marks))?,
            (Kind::Str(text), _) => {
                Val::Str(Text { text: text.clone(), marks: Some(marks), origin: value.origin, is_markup: false })
            }
            (Kind::Null, _) => Val::None,
            (Kind::Bool(value), _) => Val::Bool(*value),
            (Kind::Int(number), _) => Val::Int(*number),
            (Kind::BigInt(number), _) => Val::BigInt(number.clone()),
            (Kind::Float(number), _) => Val::Float(*number),
            (Kind::Bytes(bytes), _) => Val::Bytes(bytes.clone()),
            (Kind::Date(date), _) => Val::Date(*date),
            (Kind::DateTime(moment), _) => Val::DateTime(moment.clone()),
            (Kind::List(items), _) => Val::List(List::over(items.clone(), inner())),
            (Kind::Map(map), _) => Val::Dict(Dict::over(map.clone(), inner())),
            (Kind::Vaulted(vaulted), _) => match vaulted.reveal() {
                Ok(plain) => self.read(&plain.marked(marks.inherited() | Marks::VAULTED))?,
                Err(error) => Val::Fault(Fault::sealed(error.at(value.origin), vaulted.clone())),
            },
        })
    }

    pub fn slot(&self, value: &Value) -> Slot {
        Slot::Pending(Rc::new(Pending { value: value.clone(), reader: self.clone(), read: OnceCell::new() }))
    }
}

/// Whether two reads could differ or cost much, so that the first must be kept.
pub fn is_worth_keeping(value: &Value) -> bool {
    matches!(value.kind, Kind::List(_) | Kind::Map(_)) || is_template(value)
}

impl Val {
    /// Data that a filter or a lookup produced from what this render has read.
    pub fn from_data(value: &Value) -> Outcome<Val> {
        Reader { context: None, inherited: marks::seen() }.read(value)
    }
}

#[derive(Clone)]
pub enum Slot {
    Ready(Val),
    Pending(Rc<Pending>),
}

pub struct Pending {
    pub value: Value,
    pub reader: Reader,
    pub read: OnceCell<Val>,
}

impl Slot {
    pub fn get(&self) -> Outcome<Val> {
        let pending = match self {
            Slot::Ready(val) => return Ok(val.clone()),
            Slot::Pending(pending) => pending,
        };
        if let Some(val) = pending.read.get() {
            return Ok(val.clone());
        }
        let val = pending.reader.read(&pending.value)?;
        Ok(if is_worth_keeping(&pending.value) { pending.read.get_or_init(|| val).clone() } else { val })
    }

    /// The data behind a member that has not been rendered.
    pub fn unread(&self) -> Option<&Value> {
        match self {
            Slot::Pending(pending) if pending.read.get().is_none() => Some(&pending.value),
            _ => None,
        }
    }
}

impl From<Val> for Slot {
    fn from(val: Val) -> Slot {
        Slot::Ready(val)
    }
}
