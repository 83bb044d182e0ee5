//! Arguments written as one string: `dest=/etc/motd content="a b"`, or a command line with options among its words.

use crate::compat::text::{NO_ESCAPE, between_quotes, read_escape};
use crate::data::{Kind, Map, Result, Value};

/// The options that may stand in a command line. Any other `a=b` belongs to the command.
const COMMAND_OPTIONS: [&str; 8] =
    ["chdir", "creates", "executable", "removes", "stdin", "stdin_add_newline", "strip_empty_ends", "warn"];

const JINJA_BRACKETS: [(&str, &str); 3] = [("{{", "}}"), ("{%", "%}"), ("{#", "#}")];

/// The options in a string, and what is left of it. Both keep the string's marks and place.
pub fn parse_key_values(source: &Value, is_command: bool) -> Result<(Map, Option<Value>)> {
    let text = source.to_text();
    let part = |text: &str| Value { kind: Kind::Str(text.into()), ..*source };
    let words = split_words(&text).ok_or_else(|| {
        source.error("failed at splitting arguments, either an unbalanced jinja2 block or quotes").help(
            "every quote counts here, even in a shell comment, and so does '{#'; \
             text under a named parameter such as 'cmd:' is not split",
        )
    })?;
    let mut options = Map::new();
    let mut rest = String::new();
    let mut ends_in_option = false;
    for (word, gap) in words {
        let option = as_option(word).filter(|(key, _)| !is_command || COMMAND_OPTIONS.contains(&key.as_str()));
        ends_in_option = option.is_some();
        match option {
            Some((key, value)) => options.set(part(key.trim()), part(unquote(value.trim()))),
            None => push_word(&mut rest, word, gap),
        }
    }
    if ends_in_option && rest.ends_with(' ') {
        rest.pop();
    }
    Ok((options, (!rest.is_empty()).then(|| part(&rest))))
}

/// Each word with the blanks after it. Quotes and Jinja brackets hold a word together; `None` if one stays open.
fn split_words(text: &str) -> Option<Vec<(&str, &str)>> {
    let is_blank = |c| c == ' ' || c == '\n';
    let mut words = Vec::new();
    let mut rest = text.trim_start_matches(is_blank);
    while !rest.is_empty() {
        let mut nesting = Nesting::default();
        let mut length = 0;
        rest.split(is_blank).find(|piece| {
            length += piece.len() + 1;
            nesting.is_closed_after(piece)
        })?;
        let (word, after) = rest.split_at(length - 1);
        rest = after.trim_start_matches(is_blank);
        words.push((word, &after[..after.len() - rest.len()]));
    }
    Some(words)
}

#[derive(Default)]
struct Nesting {
    quote: Option<char>,
    brackets: [usize; 3],
}

impl Nesting {
    fn is_closed_after(&mut self, piece: &str) -> bool {
        for (at, mark) in piece.char_indices().filter(|&(_, c)| c == '"' || c == '\'') {
            match self.quote {
                _ if piece[..at].ends_with('\\') => {}
                None => self.quote = Some(mark),
                Some(open) if open == mark => self.quote = None,
                Some(_) => {}
            }
        }
        for (depth, (open, close)) in self.brackets.iter_mut().zip(JINJA_BRACKETS) {
            *depth = (*depth + piece.matches(open).count()).saturating_sub(piece.matches(close).count());
        }
        self.quote.is_none() && self.brackets == [0; 3]
    }
}

/// Keeps the layout as Ansible does: a lone backslash joins two lines, and an indent of exactly one space is lost.
fn push_word(text: &mut String, word: &str, gap: &str) {
    match gap.split_once('\n') {
        Some((_, indent)) if word == "\\" => text.push_str(indent.strip_prefix(' ').unwrap_or(indent)),
        _ => text.extend([word, if gap.ends_with("\n ") { &gap[..gap.len() - 1] } else { gap }]),
    }
}

fn as_option(word: &str) -> Option<(String, String)> {
    let word = decode_escapes(word);
    let (at, _) = word.match_indices('=').find(|&(at, _)| at > 0 && !word[..at].ends_with('\\'))?;
    Some((word[..at].into(), word[at + 1..].into()))
}

fn unquote(text: &str) -> &str {
    between_quotes(text).filter(|inside| !inside.ends_with('\\')).unwrap_or(text)
}

/// Python's backslash escapes, except the octal ones. One that it does not know stays as written.
fn decode_escapes(word: &str) -> String {
    let mut decoded = String::with_capacity(word.len());
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('\\') {
        let (c, length) =
            read_escape(after).filter(|_| !after.starts_with(|c: char| c.is_ascii_digit())).unwrap_or(NO_ESCAPE);
        decoded.push_str(before);
        decoded.push(c);
        rest = &after[length..];
    }
    decoded + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str, is_command: bool) -> String {
        let (options, rest) = parse_key_values(&Value::trusted(text, None), is_command).unwrap();
        format!("{} {}", Value::from(options), Value::from(rest).repr())
    }

    #[test]
    fn options_are_unquoted_and_unescaped() {
        for (text, expected) in [
            (r#"a="x y" b='say "hi"\tk=v' c=\x41\d"#, r#"{'a': 'x y', 'b': 'say "hi"\tk=v', 'c': 'A\\d'} None"#),
            (
                "a={{ b ~ ' c' }} d={% if e %}f{% endif %}",
                r#"{'a': "{{ b ~ ' c' }}", 'd': '{% if e %}f{% endif %}'} None"#,
            ),
            ("a=1\nb=\n", "{'a': '1', 'b': ''} None"),
            ("word a=1", "{'a': '1'} 'word'"),
            ("é=ü \\", "{'é': 'ü'} '\\\\'"),
        ] {
            assert_eq!(parsed(text, false), expected, "{text}");
        }
    }

    #[test]
    fn a_command_keeps_its_layout() {
        for (text, expected) in [
            ("echo a=b chdir=/x  'creates=y'   z", r#"{'chdir': '/x'} "echo a=b 'creates=y'   z""#),
            ("cat <<E\n  two\n one\na \\\nb\n\nE\n", r"{} 'cat <<E\n  two\none\na b\n\nE\n'"),
            ("echo 'a \\\n b'", r#"{} "echo 'a \\\n b'""#),
        ] {
            assert_eq!(parsed(text, true), expected, "{text}");
        }
    }

    #[test]
    fn an_open_quote_or_bracket_is_refused() {
        for text in ["# isn't\ntrue", "a={{ b", "echo ${#list}"] {
            assert!(parse_key_values(&text.into(), true).is_err(), "{text}");
        }
    }
}
