//! `str` and `repr`.

use std::sync::Arc;

use super::time;
use crate::template::eval::Object;
use crate::template::runtime::{Outcome, Range, Val, limits};

impl Val {
    /// Python's `str`.
    pub fn to_text(&self) -> Outcome<Arc<str>> {
        Ok(match self {
            Val::Str(text) => text.text.clone(),
            Val::Date(_) | Val::DateTime(_) => self.to_data()?.to_text(),
            Val::Duration(duration) => time::duration_text(*duration).into(),
            _ if self.is_no_else() => "".into(),
            _ => self.repr()?.into(),
        })
    }

    pub fn repr(&self) -> Outcome<String> {
        Ok(match self {
            Val::List(list) => format!("[{}]", joined(list.members()?.iter().map(Val::repr))?),
            Val::Tuple(items) if items.len() == 1 => format!("({},)", joined(items.iter().map(Val::repr))?),
            Val::Tuple(items) => format!("({})", joined(items.iter().map(Val::repr))?),
            Val::Dict(dict) => {
                let entry = |(key, val): &(Val, Val)| Ok(format!("{}: {}", key.repr()?, val.repr()?));
                format!("{{{}}}", joined(dict.entries()?.iter().map(entry))?)
            }
            Val::Range(Range { start, stop, step: 1 }) => format!("range({start}, {stop})"),
            Val::Range(Range { start, stop, step }) => format!("range({start}, {stop}, {step})"),
            Val::Duration(duration) => time::duration_repr(*duration),
            Val::Object(object) => match &**object {
                Object::Namespace(fields) => format!("<Namespace {}>", Val::Dict(fields.clone()).repr()?),
                other => format!("<{}>", other.type_name()),
            },
            Val::Omit => "<<Omit>>".into(),
            _ => self.to_data()?.repr(),
        })
    }

    /// The bytes of a string, or of what any other value prints as.
    pub fn to_bytes(&self) -> Outcome<Arc<[u8]>> {
        if let Val::Bytes(bytes) = self { Ok(bytes.clone()) } else { self.to_text().map(Arc::from) }
    }

    /// Text if the bytes are UTF-8. Otherwise they stay as they are, so that none is lost.
    pub fn from_bytes(bytes: Vec<u8>) -> Val {
        String::from_utf8(bytes).map_or_else(|error| Val::Bytes(error.into_bytes().into()), Val::from)
    }
}

fn joined(members: impl Iterator<Item = Outcome<String>>) -> Outcome<String> {
    let _level = limits::descend()?;
    super::methods::string::join(", ", members)
}
