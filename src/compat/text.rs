//! Text as Python splits and prints it.

/// `str.splitlines`: more characters than `\n` end a line.
pub fn split_lines(text: &str, keep_ends: bool) -> Vec<&str> {
    lines(text, keep_ends).collect()
}

/// The same, one at a time.
pub fn lines(mut rest: &str, keep_ends: bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let at = rest.find(is_line_break).unwrap_or(rest.len());
        let end = if rest[at..].starts_with("\r\n") { at + 2 } else { rest.ceil_char_boundary(at + 1) };
        let line = &rest[..if keep_ends { end } else { at }];
        rest = &rest[end..];
        (end > 0).then_some(line)
    })
}

pub fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// What stands between a pair of quotes.
pub fn between_quotes(text: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

/// The character that a backslash and a letter stand for.
pub fn control_escape(letter: char) -> Option<char> {
    "abfnrtv\\".find(letter).map(|at| b"\x07\x08\x0c\n\r\t\x0b\\"[at].into())
}

/// An escape that stands for nothing leaves its backslash, and takes none of what follows.
pub const NO_ESCAPE: (char, usize) = ('\\', 0);

/// Reads what follows a backslash in a string literal: the character meant, and the bytes taken. None for a bad number.
pub fn read_escape(text: &str) -> Option<(char, usize)> {
    let number = |digits: &str, radix| {
        let code = digits.chars().try_fold(0, |code, digit| Some(code * radix + digit.to_digit(radix)?));
        char::from_u32(code?)
    };
    let hexadecimal = |count: usize| Some((number(text.get(1..=count)?, 16)?, count + 1));
    match text.chars().next() {
        Some('x') => hexadecimal(2),
        Some('u') => hexadecimal(4),
        Some('U') => hexadecimal(8),
        Some('0'..='7') => {
            let count = text.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
            Some((number(&text[..count], 8)?, count))
        }
        Some(quote @ ('\'' | '"')) => Some((quote, 1)),
        letter => Some(letter.and_then(control_escape).map_or(NO_ESCAPE, |meant| (meant, 1))),
    }
}

/// The backslash escapes of a `bytes` literal. One that is not known stays as it is.
pub fn unescape_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let (meant, length) = read_escape(after).filter(|_| !after.starts_with(['u', 'U'])).unwrap_or(NO_ESCAPE);
        bytes.extend(before.bytes().chain([meant as u8]));
        rest = &after[length..];
    }
    bytes.extend(rest.bytes());
    bytes
}

/// `repr(float)`: the shortest digits that read back, with an exponent below 1e-4 and from 1e16.
pub fn float_repr(number: f64) -> String {
    if number.is_nan() {
        return "nan".into();
    }
    let shortest = format!("{number:?}");
    match shortest.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(exponent) => format!("{digits}e-{exponent:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
        None => shortest,
    }
}

/// `repr(str)`.
pub fn str_repr(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut out = String::with_capacity(text.len() + 2);
    out.push(quote);
    for c in text.chars() {
        match c {
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            c if c == quote => out.extend(['\\', c]),
            '\0'..='\x1f' | '\x7f'..='\u{a0}' | '\u{ad}' => out.push_str(&format!("\\x{:02x}", c as u32)),
            '\u{1680}'
            | '\u{2000}'..='\u{200f}'
            | '\u{2028}'..='\u{202f}'
            | '\u{205f}'..='\u{206f}'
            | '\u{3000}'
            | '\u{e000}'..='\u{f8ff}'
            | '\u{feff}' => out.push_str(&format!("\\u{:04x}", c as u32)),
            c => out.push(c),
        }
    }
    out.push(quote);
    out
}

/// `os.path.expandvars`: replaces `$NAME` and `${NAME}`. What is unknown stays as it is.
pub fn expand_variables(text: &str, variable: &dyn Fn(&str) -> Option<String>) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        let (name, length) = match after.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
            Some((name, _)) => (name, name.len() + 2),
            None => {
                let end = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
                (&after[..end], end)
            }
        };
        expanded.push_str(before);
        expanded.push_str(&variable(name).unwrap_or_else(|| format!("${}", &after[..length])));
        rest = &after[length..];
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_end_as_in_python() {
        assert_eq!(split_lines(" a\r\nb\rc\x0cd\0e \n\n", false), [" a", "b", "c", "d\0e ", ""]);
        assert_eq!(split_lines("a\r\nb", true), ["a\r\n", "b"]);
    }

    #[test]
    fn escapes_become_bytes() {
        assert_eq!(unescape_bytes(r"a\n\303\xa9\\n\q\"), b"a\n\xc3\xa9\\n\\q\\");
        assert_eq!(["x+1", "u00e9", "UFFFFFFFF"].map(read_escape), [None, Some(('é', 5)), None]);
    }

    #[test]
    fn floats_print_as_in_python() {
        let printed = [1.0, 0.0001, 1.5e-7, 1e16, 1e15, f64::NEG_INFINITY].map(float_repr);
        assert_eq!(printed, ["1.0", "0.0001", "1.5e-07", "1e+16", "1000000000000000.0", "-inf"]);
    }

    #[test]
    fn strings_choose_their_quotes() {
        assert_eq!(str_repr("it's\n"), r#""it's\n""#);
        assert_eq!(str_repr("'\"é\x01"), r#"'\'"é\x01'"#);
    }
}
