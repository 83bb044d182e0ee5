//! String literals. minijinja's escapes are not Python's, so it never sees a backslash and they are read here.

use crate::compat::regex::control_escape;

/// Hides every backslash, and any quote that one escapes, and keeps all offsets.
pub fn mask_backslashes(text: &str) -> String {
    // Not part of any token, so a backslash outside a string is still an error.
    text.replace(r"\\", "``").replace(r"\'", "``").replace("\\\"", "``").replace('\\', "`")
}

/// The insides of adjacent quoted strings.
pub fn quoted_parts(mut source: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    while let Some(start) = source.find(['\'', '"']) {
        let (quote, rest) = source[start..].split_at(1);
        let mut escaped = false;
        let end = rest.find(|c| {
            let closes = !escaped && quote.starts_with(c);
            escaped = !escaped && c == '\\';
            closes
        });
        let Some(end) = end else { break };
        parts.push(&rest[..end]);
        source = &rest[end + 1..];
    }
    parts
}

/// Applies Python's escapes. An unknown one keeps its backslash.
pub fn unescape(mut text: &str) -> Result<String, String> {
    let mut out = String::with_capacity(text.len());
    while let Some((before, rest)) = text.split_once('\\') {
        out.push_str(before);
        let code = |digits: Option<&str>, radix| {
            let code = digits.and_then(|digits| u32::from_str_radix(digits, radix).ok());
            code.and_then(char::from_u32).ok_or_else(|| format!(r"truncated or invalid \{} escape", &rest[..1]))
        };
        let (meant, length) = match rest.chars().next() {
            Some('\n') => (None, 1),
            Some(quote @ ('\'' | '"')) => (Some(quote), 1),
            Some('0'..='7') => {
                let length = rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
                (Some(code(rest.get(..length), 8)?), length)
            }
            Some('x') => (Some(code(rest.get(1..3), 16)?), 3),
            Some('u') => (Some(code(rest.get(1..5), 16)?), 5),
            Some('U') => (Some(code(rest.get(1..9), 16)?), 9),
            Some('N') => return Err(r"the \N escape is not supported".into()),
            letter => letter.and_then(control_escape).map_or((Some('\\'), 0), |meant| (Some(meant), 1)),
        };
        out.extend(meant);
        text = &rest[length..];
    }
    Ok(out + text)
}
