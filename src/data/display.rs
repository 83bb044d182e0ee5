//! Values as Python prints them: `Display` is `str`, and [`Value::repr`] is `repr`.

use std::fmt::{self, Write};

use jiff::civil;

use super::{DateTime, Kind, Marks, Value};
use crate::compat::text::{float_repr, str_repr};

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.kind {
            Kind::Str(text) => f.write_str(text),
            Kind::Date(date) => write!(f, "{date}"),
            Kind::DateTime(moment) => f.write_str(&moment.iso_format(' ')),
            _ => write_repr(f, self),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.marks.contains(Marks::SECRET) { f.write_str("<secret>") } else { write_repr(f, self) }
    }
}

impl Value {
    pub fn repr(&self) -> String {
        fmt::from_fn(|f| write_repr(f, self)).to_string()
    }
}

fn write_repr(f: &mut fmt::Formatter, value: &Value) -> fmt::Result {
    match &value.kind {
        Kind::Null => f.write_str("None"),
        Kind::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
        Kind::Int(number) => write!(f, "{number}"),
        Kind::BigInt(number) => write!(f, "{number}"),
        Kind::Float(number) => f.write_str(&float_repr(*number)),
        Kind::Str(text) => f.write_str(&str_repr(text)),
        Kind::Bytes(bytes) => write!(f, "b'{}'", bytes.escape_ascii().to_string().replace("\\\"", "\"")),
        Kind::Date(date) => write!(f, "datetime.date({}, {}, {})", date.year(), date.month(), date.day()),
        Kind::DateTime(moment) => write_datetime_repr(f, moment),
        Kind::Vaulted(_) => f.write_str("<vaulted>"),
        Kind::List(items) => {
            f.write_char('[')?;
            for (index, item) in items.iter().enumerate() {
                f.write_str(if index == 0 { "" } else { ", " })?;
                write_repr(f, item)?;
            }
            f.write_char(']')
        }
        Kind::Map(map) => {
            f.write_char('{')?;
            for (index, (key, item)) in map.iter().enumerate() {
                f.write_str(if index == 0 { "" } else { ", " })?;
                write_repr(f, key)?;
                f.write_str(": ")?;
                write_repr(f, item)?;
            }
            f.write_char('}')
        }
    }
}

fn write_datetime_repr(f: &mut fmt::Formatter, moment: &DateTime) -> fmt::Result {
    let at = moment.civil;
    write!(f, "datetime.datetime({}, {}, {}, {}, {}", at.year(), at.month(), at.day(), at.hour(), at.minute())?;
    match (at.second(), microseconds(at)) {
        (0, 0) => {}
        (second, 0) => write!(f, ", {second}")?,
        (second, fraction) => write!(f, ", {second}, {fraction}")?,
    }
    match moment.offset.map(|offset| offset.seconds()) {
        None => f.write_char(')'),
        Some(0) => f.write_str(", tzinfo=datetime.timezone.utc)"),
        Some(seconds) => write!(f, ", tzinfo=datetime.timezone(datetime.timedelta(seconds={seconds})))"),
    }
}

fn microseconds(at: civil::DateTime) -> i32 {
    at.subsec_nanosecond() / 1000
}

impl DateTime {
    /// Python's `isoformat`.
    pub fn iso_format(&self, separator: char) -> String {
        let mut text = format!("{}{separator}{}", self.civil.date(), self.civil.strftime("%H:%M:%S"));
        if microseconds(self.civil) != 0 {
            text += &format!(".{:06}", microseconds(self.civil));
        }
        if let Some(seconds) = self.offset.map(|offset| offset.seconds()) {
            let (sign, minutes) = (if seconds < 0 { '-' } else { '+' }, seconds.abs() / 60);
            text += &format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60);
        }
        text
    }
}
