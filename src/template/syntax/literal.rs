//! String literals. minijinja's escapes are not Python's, so it never sees a backslash and they are read here.

use crate::compat::text::read_escape;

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
        let (meant, length) = match (rest.chars().next(), read_escape(rest)) {
            (Some('\n'), _) => (None, 1),
            (Some('N'), _) => return Err(r"the \N escape is not supported".into()),
            (_, Some((meant, length))) => (Some(meant), length),
            (_, None) => return Err(format!(r"truncated or invalid \{} escape", &rest[..1])),
        };
        out.extend(meant);
        text = &rest[length..];
    }
    Ok(out + text)
}
