//! Rewrites a Python pattern where fancy-regex would read it differently.

use super::Error;
use crate::compat::text::control_escape;

/// What `$` becomes outside multi-line mode.
#[derive(Clone, Copy, PartialEq)]
pub enum Dollar {
    AtEnd,
    AlsoBeforeFinalNewline,
}

#[derive(Clone, Copy)]
struct Modes {
    multiline: bool,
    verbose: bool,
    ascii: bool,
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    modes: Modes,
    outer_modes: Vec<Modes>,
}

pub fn translate(pattern: &str, multiline: bool, dollar: Dollar) -> Result<String, Error> {
    let modes = Modes { multiline, verbose: false, ascii: false };
    let mut t = Translator { rest: pattern, out: String::new(), modes, outer_modes: Vec::new() };
    while let Some(c) = t.next() {
        match c {
            '\\' => t.escape(false)?,
            '[' => t.class()?,
            '(' => t.open_group(),
            ')' => {
                t.modes = t.outer_modes.pop().ok_or(Error("unbalanced parenthesis".into()))?;
                t.out.push(')');
            }
            '{' => t.brace(),
            '}' | ']' => t.literal(c),
            '$' if !t.modes.multiline && dollar == Dollar::AlsoBeforeFinalNewline => t.out.push_str(r"(?=\n?\z)"),
            '#' if t.modes.verbose => t.skip_past('\n'),
            c if t.modes.verbose && c.is_ascii_whitespace() => {}
            c => t.out.push(c),
        }
    }
    Ok(t.out)
}

impl Translator<'_> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn skip_past(&mut self, end: char) {
        self.rest = self.rest.split_once(end).map_or("", |(_, tail)| tail);
    }

    fn literal(&mut self, c: char) {
        if c.is_alphanumeric() { self.out.push(c) } else { self.out.push_str(&format!(r"\x{{{:x}}}", c as u32)) }
    }

    fn escape(&mut self, in_class: bool) -> Result<(), Error> {
        if let Some(c) = take_octal(&mut self.rest, in_class) {
            self.literal(c);
            return Ok(());
        }
        match self.next().ok_or(Error("bad escape (end of pattern)".into()))? {
            'Z' if !in_class => self.out.push_str(r"\z"),
            c @ ('A' | 'b' | 'B') if !in_class => self.out.extend(['\\', c]),
            'd' if self.modes.ascii => self.out.push_str("[0-9]"),
            'w' if self.modes.ascii => self.out.push_str("[0-9A-Za-z_]"),
            c @ ('d' | 'D' | 's' | 'S' | 'w' | 'W' | 'x' | 'u' | 'U' | '1'..='9') => self.out.extend(['\\', c]),
            c => match control_escape(c) {
                None if c.is_ascii_alphabetic() => return Err(Error(format!(r"bad escape \{c}"))),
                meant => self.literal(meant.unwrap_or(c)),
            },
        }
        Ok(())
    }

    /// Python has no nested classes and no set operations, so their signs are escaped.
    fn class(&mut self) -> Result<(), Error> {
        self.out.push('[');
        if self.rest.starts_with('^') {
            let caret = self.next();
            self.out.extend(caret);
        }
        let (mut first, mut may_start_range, mut in_range) = (true, false, false);
        loop {
            let c = self.next().ok_or(Error("unterminated character set".into()))?;
            let is_set = c == '\\' && self.rest.starts_with(['d', 'D', 's', 'S', 'w', 'W']);
            match c {
                ']' if !first => break,
                '-' if may_start_range && !self.rest.starts_with(']') => {
                    self.out.push('-');
                    (may_start_range, in_range) = (false, true);
                    continue;
                }
                '\\' => self.escape(true)?,
                c => self.literal(c),
            }
            (first, may_start_range, in_range) = (false, !in_range && !is_set, false);
        }
        self.out.push(']');
        Ok(())
    }

    /// A brace that opens no repetition is an ordinary character.
    fn brace(&mut self) {
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let Some((inside, tail)) = self.rest.split_once('}') else { return self.literal('{') };
        let (low, high) = inside.split_once(',').unwrap_or((inside, ""));
        if inside.is_empty() || !is_number(low) || !is_number(high) {
            return self.literal('{');
        }
        self.out.push_str(&format!("{{{}{inside}}}", if low.is_empty() { "0" } else { "" }));
        self.rest = tail;
    }

    fn open_group(&mut self) {
        if self.rest.starts_with("?#") {
            return self.skip_past(')');
        }
        let tail = self.rest.strip_prefix('?').unwrap_or_default();
        let (letters, tail) = tail.split_at(tail.find(|c| !"aiLmsux-".contains(c)).unwrap_or(0));
        if letters.is_empty() || !tail.starts_with([':', ')']) {
            self.outer_modes.push(self.modes);
            return self.out.push('(');
        }
        let scoped = tail.starts_with(':');
        if scoped {
            self.outer_modes.push(self.modes);
        }
        let (on, off) = letters.split_once('-').unwrap_or((letters, ""));
        let modes = &mut self.modes;
        for (letter, mode) in [('m', &mut modes.multiline), ('x', &mut modes.verbose), ('a', &mut modes.ascii)] {
            *mode = (*mode || on.contains(letter)) && !off.contains(letter);
        }
        let kept = letters.replace(['a', 'L', 'u', 'x'], "");
        let kept = kept.trim_end_matches('-');
        if scoped || !kept.is_empty() {
            self.out.push_str(&format!("(?{kept}{}", &tail[..1]));
        }
        self.rest = &tail[1..];
    }
}

/// Digits after a backslash are octal if they start with 0 or are three. Others may name a group.
pub fn take_octal(rest: &mut &str, always: bool) -> Option<char> {
    let length = rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
    if !(always || length == 3 || rest.starts_with('0')) {
        return None;
    }
    let c = u8::from_str_radix(&rest[..length], 8).ok()?.into();
    *rest = &rest[length..];
    Some(c)
}
