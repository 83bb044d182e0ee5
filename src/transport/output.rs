//! Bounds the lines in a command's output. Each becomes a value of its own, some fifty times the size of a line break.

use super::TransportError;
use crate::compat::text::is_line_break;
use crate::wire::Outcome;

const MAX_LINES: usize = 4_000_000;

pub fn check_outcome(outcome: &Outcome) -> Result<(), TransportError> {
    ["stdout", "stderr"].into_iter().filter_map(|name| outcome.fields.get(name)?.as_str()).try_for_each(check)
}

pub fn check(text: &str) -> Result<(), TransportError> {
    let ends_line = |(at, _): &(usize, &str)| !text[*at..].starts_with("\r\n");
    if text.len() > MAX_LINES && text.match_indices(is_line_break).filter(ends_line).nth(MAX_LINES).is_some() {
        let message = format!("the command ran, but printed more than {MAX_LINES} lines; send its output to a file");
        return Err(TransportError::Failed(message));
    }
    Ok(())
}
