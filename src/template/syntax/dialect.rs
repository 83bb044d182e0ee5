//! Delimiters and whitespace rules, from a module's parameters or a `#jinja2:` header.

use std::rc::Rc;

use minijinja::syntax::SyntaxConfig;

use super::SyntaxError;
use super::literal::{mask_backslashes, unescape};
use crate::compat::text::between_quotes;
use crate::data::Value;

pub const HEADER: &str = "#jinja2:";

#[derive(Clone, PartialEq, Eq)]
pub struct Dialect {
    block: [String; 2],
    variable: [String; 2],
    comment: [String; 2],
    line_statement_prefix: String,
    line_comment_prefix: String,
    trim_blocks: bool,
    lstrip_blocks: bool,
    keep_trailing_newline: bool,
    pub newline: String,
}

impl Default for Dialect {
    fn default() -> Dialect {
        Dialect {
            block: ["{%", "%}"].map(String::from),
            variable: ["{{", "}}"].map(String::from),
            comment: ["{#", "#}"].map(String::from),
            line_statement_prefix: String::new(),
            line_comment_prefix: String::new(),
            trim_blocks: true,
            lstrip_blocks: false,
            keep_trailing_newline: false,
            newline: "\n".into(),
        }
    }
}

impl Dialect {
    /// Changes one setting, by Jinja's name for it. Null leaves it as it is.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<(), String> {
        let text = || value.as_str().map(String::from).ok_or(format!("{name} must be a string"));
        let flag = || value.to_bool().ok_or(format!("{name} must be a boolean"));
        match name {
            _ if value.is_null() => {}
            "block_start_string" => self.block[0] = text()?,
            "block_end_string" => self.block[1] = text()?,
            "variable_start_string" => self.variable[0] = text()?,
            "variable_end_string" => self.variable[1] = text()?,
            "comment_start_string" => self.comment[0] = text()?,
            "comment_end_string" => self.comment[1] = text()?,
            "line_statement_prefix" => self.line_statement_prefix = text()?,
            "line_comment_prefix" => self.line_comment_prefix = text()?,
            "trim_blocks" => self.trim_blocks = flag()?,
            "lstrip_blocks" => self.lstrip_blocks = flag()?,
            "keep_trailing_newline" => self.keep_trailing_newline = flag()?,
            "newline_sequence" => match unescape(&text()?)? {
                newline if matches!(&*newline, "\n" | "\r" | "\r\n") => self.newline = newline,
                _ => return Err(r"newline_sequence needs to be one of: \n, \r or \r\n".into()),
            },
            _ => return Err(format!("Invalid '{HEADER}' override key '{name}'.")),
        }
        Ok(())
    }

    /// Whether a text could be a template.
    pub fn occurs_in(&self, text: &str) -> bool {
        after_header(text).is_some()
            || [&self.block, &self.variable, &self.comment].iter().any(|d| text.contains(&d[0]))
    }

    /// Whether a text starts and ends with delimiters.
    pub fn encloses(&self, text: &str) -> bool {
        let pairs = [&self.block, &self.variable, &self.comment];
        text.starts_with(HEADER)
            || pairs.iter().any(|d| text.starts_with(&d[0])) && pairs.iter().any(|d| text.ends_with(&d[1]))
    }

    /// The whitespace at the start of a `raw` block that minijinja trims and Jinja2 keeps. The block's text starts
    /// between `before` and `rest`.
    pub(super) fn lost_in_raw<'a>(&self, before: &str, rest: &'a str, is_empty: bool) -> Option<&'a str> {
        let tag = before.trim_end_matches(['\r', '\n']);
        let opener = tag.strip_suffix(&self.block[1])?.trim_end().strip_suffix("raw")?.trim_end();
        opener.trim_end_matches(['-', '+']).strip_suffix(&self.block[0])?;
        match rest.trim_start().strip_prefix(&self.block[0]).filter(|_| is_empty) {
            Some(closer) if closer.starts_with('-') => None,
            _ if tag.len() < before.len() => Some("\n"),
            closer => closer.map(|_| &rest[..rest.len() - rest.trim_start().len()]),
        }
    }

    /// Writes every line end in this dialect's way.
    pub(super) fn normalize_newlines(&self, text: &str) -> String {
        text.replace("\r\n", "\n").replace('\r', "\n").replace('\n', &self.newline)
    }

    /// The dialect that a text asks for, and where its body starts.
    pub(super) fn read_header(self: &Rc<Self>, text: &str) -> Result<(Rc<Dialect>, usize), SyntaxError> {
        let Some(rest) = after_header(text) else { return Ok((self.clone(), 0)) };
        let refuse = |message| SyntaxError::new(message, 0);
        let (line, body) =
            rest.split_once('\n').ok_or(refuse(format!("Missing newline after '{HEADER}' override.")))?;
        let mut dialect = Dialect::clone(self);
        for pair in line.split(',') {
            let no_colon = || refuse(format!("Missing key-value separator `:` in '{HEADER}' override pair '{pair}'."));
            let (name, value) = pair.split_once(':').ok_or_else(no_colon)?;
            header_value(value.trim()).and_then(|value| dialect.set(name.trim(), &value)).map_err(refuse)?;
        }
        Ok((dialect.into(), text.len() - body.len()))
    }

    pub(super) fn config(&self) -> Result<SyntaxConfig, String> {
        let mut builder = SyntaxConfig::builder();
        builder
            .block_delimiters(mask_backslashes(&self.block[0]), mask_backslashes(&self.block[1]))
            .variable_delimiters(mask_backslashes(&self.variable[0]), mask_backslashes(&self.variable[1]))
            .comment_delimiters(mask_backslashes(&self.comment[0]), mask_backslashes(&self.comment[1]))
            .line_statement_prefix(mask_backslashes(&self.line_statement_prefix))
            .line_comment_prefix(mask_backslashes(&self.line_comment_prefix))
            .trim_blocks(self.trim_blocks)
            .lstrip_blocks(self.lstrip_blocks)
            .keep_trailing_newline(self.keep_trailing_newline);
        builder.build().map_err(|_| "Block, variable and comment start strings must be different.".into())
    }
}

/// A Python literal.
fn header_value(text: &str) -> Result<Value, String> {
    match (text, between_quotes(text)) {
        ("True" | "False", _) => Ok((text == "True").into()),
        ("None", _) => Ok(Value::NULL),
        (_, Some(inside)) => unescape(inside).map(Value::from),
        _ => Err(format!("a '{HEADER}' value is True, False, None or a quoted string, not {text}")),
    }
}

/// What follows the header's opening word. A byte order mark goes with the line that it stands on.
fn after_header(text: &str) -> Option<&str> {
    text.trim_start_matches('\u{feff}').strip_prefix(HEADER)
}
