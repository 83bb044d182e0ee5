//! Choices that a host has one of: its name, time zone, locales and default programs.

pub mod alternatives;
pub mod hostname;
pub mod locale_gen;
pub mod timezone;

use crate::modules::system::words;

/// Sets a variable in a file of `NAME=value` lines.
fn with_variable(text: &str, name: &str, value: &str) -> String {
    let mut own = Some(format!("{name}={value}"));
    let replace = |line: &str| match line.split_once('=') {
        Some((other, _)) if other.trim() == name => own.take(),
        _ => Some(line.into()),
    };
    let lines: Vec<_> = text.lines().filter_map(replace).collect();
    words::join_lines(lines.into_iter().chain(own))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_set_once() {
        assert_eq!(with_variable("#A=0\nA = 1\nAB=2\nA=3", "A", "4"), "#A=0\nA=4\nAB=2\n");
        assert_eq!(with_variable("B=1", "A", "4"), "B=1\nA=4\n");
    }
}
