//! Refuses a text that minijinja cannot safely parse: it follows chains such as `a + b + ...` or `elif` by recursion.

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use super::literal::mask_backslashes;
use super::{Mode, SyntaxError};
use crate::template::runtime::limits;

const MAX_OPERATORS: usize = 50_000;
const MAX_BRANCHES: usize = 10_000;

/// `start` is where the text's body starts.
pub fn check(text: &str, start: usize, mode: Mode, config: &SyntaxConfig) -> Result<(), SyntaxError> {
    if text.len() <= MAX_OPERATORS {
        return Ok(());
    }
    let (masked, most) = (mask_backslashes(&text[start..]), limits::current().items / 2);
    let (mut operators, mut branches) = (0, 0);
    let tokens = tokenize(&masked, mode.is_expression(), config.clone()).map_while(Result::ok);
    for (count, (token, span)) in tokens.enumerate() {
        match token {
            Token::VariableStart | Token::BlockStart => operators = 0,
            Token::Ident("elif") => branches += 1,
            Token::Ident("not" | "and" | "or" | "if" | "is" | "in") => operators += 1,
            Token::Ident(_) | Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Float(_) => {}
            Token::Comma | Token::Colon | Token::BraceOpen | Token::BraceClose => {}
            _ => operators += 1,
        }
        let excess = if operators > MAX_OPERATORS {
            format!("one tag may hold at most {MAX_OPERATORS} operators and brackets")
        } else if branches > MAX_BRANCHES {
            format!("a template may have at most {MAX_BRANCHES} elif branches")
        } else if count > most {
            format!("a template may have at most {most} tokens")
        } else {
            continue;
        };
        return Err(SyntaxError::new(format!("Limit exceeded: {excess}"), start + span.start_offset as usize));
    }
    Ok(())
}
