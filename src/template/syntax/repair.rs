//! Rewrites the few forms that Jinja2 accepts and minijinja does not. Only a text that failed to parse comes here.

use std::borrow::Cow;

use minijinja::machinery::{Span, Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use super::Mode;
use super::literal::mask_backslashes;

/// The text to parse, and the way back to offsets in what was written.
pub struct Repaired<'a> {
    pub text: Cow<'a, str>,
    start: usize,
    /// The offsets of inserted characters.
    inserted: Vec<usize>,
}

impl Repaired<'_> {
    pub fn unchanged(text: &str, start: usize) -> Repaired<'_> {
        Repaired { text: text[start..].into(), start, inserted: Vec::new() }
    }

    pub fn original_offset(&self, offset: usize) -> usize {
        self.start + offset - self.inserted.partition_point(|&inserted| inserted < offset)
    }
}

enum Edit {
    /// Replaces one ASCII character by a space.
    Blank,
    Insert(char),
}

type Tokens<'a> = [(Token<'a>, Span)];

pub fn repair(text: &str, start: usize, mode: Mode, config: &SyntaxConfig) -> Option<Repaired<'static>> {
    let source = &text[start..];
    let masked = mask_backslashes(source);
    let tokens: Vec<_> = tokenize(&masked, mode.is_expression(), config.clone()).collect::<Result<_, _>>().ok()?;
    let mut edits = Vec::new();
    for index in 0..tokens.len() {
        plan(&tokens, index, &mut edits);
    }
    edits.sort_by_key(|&(offset, _)| offset);
    let (mut text, mut inserted, mut copied) = (String::new(), Vec::new(), 0);
    for (offset, edit) in &edits {
        text.push_str(source.get(copied..*offset as usize)?);
        copied = *offset as usize;
        match *edit {
            Edit::Blank => {
                text.push(' ');
                copied += 1;
            }
            Edit::Insert(c) => {
                inserted.push(text.len());
                text.push(c);
            }
        }
    }
    (!edits.is_empty()).then(|| Repaired { text: (text + &source[copied..]).into(), start, inserted })
}

fn plan(tokens: &Tokens, index: usize, edits: &mut Vec<(u32, Edit)>) {
    let (token, span) = &tokens[index];
    let before = |distance| index.checked_sub(distance).map(|index| &tokens[index].0);
    let after = &tokens[index + 1..];
    match token {
        // `+1`
        Token::Plus if !before(1).is_some_and(ends_operand) => edits.push((span.start_offset, Edit::Blank)),
        // `{% if x: %}`
        Token::Colon if matches!(after, [(Token::BlockEnd, _), ..]) => edits.push((span.start_offset, Edit::Blank)),
        // `{{ a, b }}`
        Token::VariableStart => bracket_tuple(after, |_| false, edits),
        // `table[a, b]`
        Token::BracketOpen if before(1).is_some_and(ends_operand) => bracket_tuple(after, |_| false, edits),
        // `{% for x in a, b %}`
        Token::Ident("for") if matches!(before(1), Some(Token::BlockStart)) => {
            if let Some(keyword) = after.iter().position(|(token, _)| matches!(token, Token::Ident("in"))) {
                bracket_tuple(&after[keyword + 1..], |token| matches!(token, Token::Ident("if" | "recursive")), edits);
            }
        }
        // `x is defined + 1`, where minijinja takes the sign for the start of an argument
        Token::Ident(_)
            if matches!(after, [(Token::Plus, _), ..])
                && matches!(
                    (before(2), before(1)),
                    (_, Some(Token::Ident("is"))) | (Some(Token::Ident("is")), Some(Token::Ident("not")))
                ) =>
        {
            edits.extend(['(', ')'].map(|c| (span.end_offset, Edit::Insert(c))));
        }
        _ => {}
    }
}

fn ends_operand(token: &Token) -> bool {
    match token {
        Token::Ident(word) => !matches!(*word, "and" | "or" | "not" | "in" | "if" | "elif" | "else"),
        Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Int128(_) | Token::Float(_) => true,
        _ => matches!(token, Token::BracketClose | Token::ParenClose | Token::BraceClose),
    }
}

/// Puts parentheses around the expression that `tokens` start with, if it is a bare tuple.
fn bracket_tuple(tokens: &Tokens, ends: fn(&Token) -> bool, edits: &mut Vec<(u32, Edit)>) {
    let (mut depth, mut is_tuple) = (0, false);
    for (index, (token, _)) in tokens.iter().enumerate() {
        match token {
            Token::BracketOpen | Token::ParenOpen | Token::BraceOpen => depth += 1,
            Token::BracketClose | Token::ParenClose | Token::BraceClose if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            Token::Comma => is_tuple = true,
            _ if ends(token) || matches!(token, Token::BracketClose | Token::VariableEnd | Token::BlockEnd) => {
                if is_tuple {
                    edits.push((tokens[0].1.start_offset, Edit::Insert('(')));
                    edits.push((tokens[index - 1].1.end_offset, Edit::Insert(')')));
                }
                return;
            }
            _ => {}
        }
    }
}
