//! Values in an INI inventory: a Python literal if the text is one, and the text itself if not.

use num_bigint::BigInt;

use crate::compat::text::read_escape;
use crate::data::limits::{MAX_DIGITS, MAX_NESTING};
use crate::data::{Kind, Map, Marks, Origin, Value};

pub fn read(text: &str, origin: Origin, marks: Marks) -> Value {
    let mut reader = Reader { rest: text, origin, marks };
    let literal = reader.tuple(0).filter(|_| reader.at_end());
    literal.unwrap_or_else(|| reader.place(text.into()))
}

struct Reader<'a> {
    rest: &'a str,
    origin: Origin,
    marks: Marks,
}

impl<'a> Reader<'a> {
    fn place(&self, value: Value) -> Value {
        let trust = if matches!(value.kind, Kind::Str(_)) { Marks::TRUSTED } else { Marks::NONE };
        value.marked(self.marks | trust).at(self.origin)
    }

    fn at_end(&mut self) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.is_empty() || self.rest.starts_with('#')
    }

    fn take(&mut self, punctuation: char) -> bool {
        self.rest.trim_start().strip_prefix(punctuation).map(|rest| self.rest = rest).is_some()
    }

    /// One value, or a list if there are commas.
    fn tuple(&mut self, depth: usize) -> Option<Value> {
        let first = self.value(depth)?;
        if !self.take(',') {
            return Some(first);
        }
        let mut items = vec![first];
        self.members(|this| this.value(depth).map(|item| items.push(item)))?;
        Some(self.place(items.into()))
    }

    /// Up to a closing bracket or the end. A comma may follow the last.
    fn members(&mut self, mut member: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        while !self.at_end() && !self.rest.starts_with([')', ']', '}']) {
            member(self)?;
            if !self.take(',') {
                break;
            }
        }
        Some(())
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        let value = if depth > MAX_NESTING {
            return None;
        } else if self.take('(') {
            if self.take(')') { Vec::new().into() } else { self.tuple(depth + 1).filter(|_| self.take(')'))? }
        } else if self.take('[') {
            let mut items = Vec::new();
            self.members(|this| this.value(depth + 1).map(|item| items.push(item)))?;
            self.take(']').then(|| items.into())?
        } else if self.take('{') {
            self.dict_or_set(depth + 1).filter(|_| self.take('}'))?
        } else if self.string_opening().is_some() {
            let mut text = String::new();
            while let Some((raw, quoted)) = self.string_opening() {
                self.rest = read_string(quoted, raw, &mut text)?;
            }
            text.into()
        } else {
            self.word()?
        };
        Some(self.place(value))
    }

    fn dict_or_set(&mut self, depth: usize) -> Option<Value> {
        let mut map = Map::new();
        let mut is_dict = None;
        self.members(|this| {
            // `{{ 1 }}` is a template, not a set of sets.
            let key = this.value(depth).filter(|key| !matches!(key.kind, Kind::List(_) | Kind::Map(_)))?;
            let has_value = this.take(':');
            map.set(key, if has_value { this.value(depth)? } else { Value::NULL });
            (*is_dict.get_or_insert(has_value) == has_value).then_some(())
        })?;
        Some(if is_dict == Some(false) { map.keys().cloned().collect() } else { map.into() })
    }

    /// Whether the string that starts here is raw, and the text from its quote on.
    fn string_opening(&self) -> Option<(bool, &'a str)> {
        let rest = self.rest.trim_start();
        let quoted = rest.trim_start_matches(['r', 'R', 'b', 'B', 'u', 'U']);
        let prefix = rest[..rest.len() - quoted.len()].to_ascii_lowercase();
        let fits = quoted.starts_with(['"', '\'']) && matches!(&*prefix, "" | "r" | "b" | "u" | "br" | "rb");
        fits.then_some((prefix.contains('r'), quoted))
    }

    fn word(&mut self) -> Option<Value> {
        let negative = self.take('-');
        let signed = negative || self.take('+');
        let rest = self.rest.trim_start();
        let word;
        (word, self.rest) = rest.split_at(rest.find([' ', '\t', ',', ':', ')', ']', '}', '#']).unwrap_or(rest.len()));
        match word {
            "True" | "False" if !signed => Some((word == "True").into()),
            "None" if !signed => Some(Value::NULL),
            _ => read_number(&word.to_ascii_lowercase(), negative),
        }
    }
}

fn read_number(word: &str, negative: bool) -> Option<Value> {
    let (radix, body) = [(16, "0x"), (8, "0o"), (2, "0b")]
        .into_iter()
        .find_map(|(radix, prefix)| Some((radix, word.strip_prefix(prefix)?)))
        .map_or((10, word), |(radix, body)| (radix, body.strip_prefix('_').unwrap_or(body)));
    let is_digit = |c: char| c.is_digit(radix);
    let between_digits = |(at, _)| body[..at].ends_with(is_digit) && body[at + 1..].starts_with(is_digit);
    if !body.starts_with(|c| is_digit(c) || c == '.') || !body.match_indices('_').all(between_digits) {
        return None;
    }
    let digits = body.replace('_', "");
    if radix == 10 && digits.contains(['.', 'e']) {
        return digits.parse::<f64>().ok().map(|number| if negative { -number } else { number }.into());
    }
    let leading_zero = radix == 10 && digits.starts_with('0') && digits.contains(|c| c != '0');
    if leading_zero || digits.len() > MAX_DIGITS {
        return None;
    }
    BigInt::parse_bytes(digits.as_bytes(), radix).map(|number| if negative { -number } else { number }.into())
}

/// Adds the string's content to `text`, and returns what follows it.
fn read_string<'a>(quoted: &'a str, raw: bool, text: &mut String) -> Option<&'a str> {
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| quoted.starts_with(quote))?;
    let mut chars = quoted[quote.len()..].chars();
    while !chars.as_str().starts_with(quote) {
        match chars.next()? {
            '\\' if raw => text.extend(['\\', chars.next()?]),
            '\\' => {
                let (meant, length) = read_escape(chars.as_str())?;
                text.push(meant);
                chars = chars.as_str()[length..].chars();
            }
            c => text.push(c),
        }
    }
    chars.as_str().strip_prefix(quote)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Source;

    #[test]
    fn reads_what_python_would() {
        let origin = Source::register("hosts", String::new(), false).at(0);
        for (text, expected) in [
            (
                "[5, -1_000, 0x1f, 0o17, 00, 1.10, 1e3, .5, True, None]",
                "[5, -1000, 31, 15, 0, 1.1, 1000.0, 0.5, True, None]",
            ),
            ("{'a': (1,), 2: {3}, 'c': {}}", "{'a': [1], 2: [3], 'c': {}}"),
            ("80,443", "[80, 443]"),
            ("22 # ssh", "22"),
            (r#"'a\tb\d' r"\n" '''\x41\101'''"#, r"'a\tb\\d\\nAA'"),
        ] {
            assert_eq!(read(text, origin, Marks::NONE).repr(), expected);
        }
        for text in
            ["", "true", "0644", "10.0.0.1", "1_", "1-2", "a,b", "[a]", "{{ 1 }}", "'open", "22 ; x", "1:2", "inf"]
        {
            let value = read(text, origin, Marks::NONE);
            assert!(value.as_str() == Some(text) && value.is_trusted(), "{text}");
        }
    }
}
