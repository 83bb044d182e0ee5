//! Counts the values in a message without building them. One byte on the wire can become a hundred in memory.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

pub const MAX_VALUES: usize = 8_000_000;

/// Holds the count so far.
pub struct Census<'a>(pub &'a mut usize);

impl<'de> DeserializeSeed<'de> for Census<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        *self.0 += 1;
        if *self.0 > MAX_VALUES {
            return Err(D::Error::custom(format!("a message holds more than {MAX_VALUES} values")));
        }
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($method:ident($($kind:ty)?)),+) => {
        $(fn $method<E>(self $(, _: $kind)?) -> Result<(), E> { Ok(()) })+
    };
}

impl<'de> Visitor<'de> for Census<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("plain data")
    }

    accept!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str),
        visit_bytes(&[u8])
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Census(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_key_seed(Census(self.0))?.is_some() {
            entries.next_value_seed(Census(self.0))?;
        }
        Ok(())
    }
}
