//! The replacement templates of `re.sub`.

use super::translate::take_octal;
use super::{Error, Match, Regex};
use crate::compat::text::control_escape;

pub struct Replacement(Vec<Piece>);

enum Piece {
    Char(char),
    Group(usize),
}

impl Replacement {
    pub fn parse(template: &str, regex: &Regex) -> Result<Replacement, Error> {
        let mut pieces = Vec::new();
        let mut rest = template;
        while let Some(c) = rest.chars().next() {
            rest = &rest[c.len_utf8()..];
            pieces.push(if c == '\\' { escape(&mut rest, regex)? } else { Piece::Char(c) });
        }
        Ok(Replacement(pieces))
    }

    /// Fails rather than let `out` grow past `most` bytes.
    pub fn expand_into(&self, found: &Match, out: &mut String, most: usize) -> Result<(), Error> {
        for piece in &self.0 {
            let mut buffer = [0; 4];
            let text = match *piece {
                Piece::Char(c) => &*c.encode_utf8(&mut buffer),
                Piece::Group(index) => found.group(index).unwrap_or_default(),
            };
            if out.len() + text.len() > most {
                return Err(Error(format!("Limit exceeded: a computed text may be at most {} MiB long", most >> 20)));
            }
            out.push_str(text);
        }
        Ok(())
    }
}

/// Reads what follows a backslash.
fn escape(rest: &mut &str, regex: &Regex) -> Result<Piece, Error> {
    if let Some(c) = take_octal(rest, false) {
        return Ok(Piece::Char(c));
    }
    let (name, length) = match rest.chars().next() {
        None => return Err(Error("bad escape (end of pattern)".into())),
        Some('g') => {
            let name = rest.strip_prefix("g<").and_then(|tail| tail.split_once('>'));
            let (name, _) = name.ok_or_else(|| Error(r"expected \g<name>".into()))?;
            (name, name.len() + 3)
        }
        Some('1'..='9') => {
            let length = rest.bytes().take(2).take_while(u8::is_ascii_digit).count();
            (&rest[..length], length)
        }
        Some(c) => match control_escape(c) {
            Some(meant) => {
                *rest = &rest[1..];
                return Ok(Piece::Char(meant));
            }
            None if c.is_ascii_alphabetic() => return Err(Error(format!(r"bad escape \{c}"))),
            None => return Ok(Piece::Char('\\')),
        },
    };
    *rest = &rest[length..];
    match name.parse() {
        Ok(index) if index <= regex.group_count() => Ok(Piece::Group(index)),
        Ok(index) => Err(Error(format!("invalid group reference {index}"))),
        Err(_) => regex.group_index(name).map(Piece::Group).ok_or(Error(format!("unknown group name '{name}'"))),
    }
}
