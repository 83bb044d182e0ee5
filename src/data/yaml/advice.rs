//! Turns libyaml's complaints into ones that say what to change.

use super::Input;
use super::libyaml::SyntaxError;
use crate::data::Diagnostic;

const QUOTE_TEMPLATE: &str = r#"a value that starts with '{{' must be quoted as a whole: "{{ name }}""#;
const NO_TABS: &str = "YAML is indented with spaces; replace the tabs";
const QUOTE_COLON: &str = r#"a value that contains ': ' must be quoted: "like: this""#;
const BALANCE_QUOTES: &str =
    r#"a value that starts with a quote must end with it; put the whole value in the other kind: '"a" and "b"'"#;
const ALIGN: &str = "check the indentation: members of one list or mapping must start in the same column";

pub fn explain(error: &SyntaxError, input: &Input) -> Diagnostic {
    let (context, start) = error.context.as_ref().map_or(("", error.offset), |(text, start)| (text, *start));
    let problem = error.problem.as_str();
    // These are only noticed further down, often at the end of the file.
    let unclosed = match (context, problem) {
        ("while scanning a quoted scalar", _) => Some("this quote is never closed"),
        ("while scanning a simple key", _) => Some("a key needs ': ' after it; text that goes on must be indented"),
        (_, "did not find expected ',' or ']'") => Some("a ',' or the closing ']' of this list is missing"),
        (_, "did not find expected ',' or '}'") => Some("a ',' or the closing '}' of this mapping is missing"),
        _ => None,
    };
    let offset = if unclosed.is_some() { start } else { error.offset };
    let line = Line::around(input.text, offset);
    let message = if context.is_empty() { problem.into() } else { format!("{context}, {problem}") };
    let help = line.obvious_mistake().or(unclosed).or_else(|| likely_mistake(problem, &line, input.text));
    Diagnostic { help: help.map(Into::into), ..input.error(message, offset) }
}

/// `{{ name }}` is valid syntax: a mapping whose key is a mapping.
pub fn unusable_key(offset: usize, input: &Input) -> Diagnostic {
    let before = input.text[..input.text.floor_char_boundary(offset)].strip_suffix('{');
    let error = input.error("a list or a mapping cannot be a key", before.map_or(offset, str::len));
    if before.is_some() { error.help(QUOTE_TEMPLATE) } else { error }
}

fn likely_mistake(problem: &str, line: &Line, text: &str) -> Option<&'static str> {
    let misplaced = problem.starts_with("did not find expected") || problem.ends_with("not allowed in this context");
    Some(match problem {
        "found unknown escape character" | "did not find expected hexdecimal number" => {
            r"inside double quotes a backslash is written '\\'; inside single quotes it needs no escape"
        }
        "found character that cannot start any token" | "did not find expected alphabetic or numeric character" => {
            "quote a value that starts with one of % @ ` & *"
        }
        "control characters are not allowed" => r#"remove the character, or write it in double quotes as "\x1b""#,
        _ if !misplaced => return None,
        _ if line.follows_open_quote(text) => "a quote on an earlier line is probably not closed",
        _ if line.value().starts_with(['"', '\'']) && !line.at_start() && !line.at_first_colon() => BALANCE_QUOTES,
        _ if problem.starts_with("mapping values") && !line.at_first_colon() => QUOTE_COLON,
        _ if problem.starts_with("mapping values") => {
            "this line continues the value above it; check its indentation, and that the line above has ': '"
        }
        _ if line.value().starts_with(['[', '{']) && !line.at_start() => "quote a value that starts with '[' or '{'",
        _ => ALIGN,
    })
}

/// The line that a complaint points into.
struct Line<'a> {
    text: &'a str,
    start: usize,
    column: usize,
}

impl<'a> Line<'a> {
    fn around(text: &'a str, offset: usize) -> Line<'a> {
        let offset = text.floor_char_boundary(offset);
        let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
        Line { text: text[start..].lines().next().unwrap_or(""), start, column: offset - start }
    }

    /// What follows the indentation, the dashes and the key.
    fn value(&self) -> &'a str {
        let content = self.text.trim_start_matches([' ', '-']);
        let keyed = content.split_once(": ").filter(|_| !content.starts_with(['"', '\'', '{', '[']));
        keyed.map_or(content, |(_, value)| value).trim()
    }

    fn at_start(&self) -> bool {
        self.column <= self.text.len() - self.text.trim_start().len()
    }

    fn at_first_colon(&self) -> bool {
        self.text.find(": ").or(self.text.rfind(':')) == Some(self.column)
    }

    fn obvious_mistake(&self) -> Option<&'static str> {
        let content = self.text.trim_start_matches([' ', '-']);
        if content.starts_with('\t') {
            Some(NO_TABS)
        } else if content.starts_with('\u{a0}') {
            Some("this line is indented with no-break spaces; replace them with ordinary ones")
        } else if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| self.text.starts_with(marker)) {
            Some("this is an unresolved merge conflict")
        } else {
            (self.value().starts_with("{{") && !self.at_start()).then_some(QUOTE_TEMPLATE)
        }
    }

    /// Whether the nearest quote above this line opens a value and does not close it.
    fn follows_open_quote(&self, text: &str) -> bool {
        ['"', '\''].into_iter().any(|quote| {
            let above = text[..self.start].rfind(quote).map(|at| Line::around(text, at).value());
            self.text.contains(quote) && above.is_some_and(|value| value.rfind(quote) == Some(0))
        })
    }
}
