//! Questions for the user.

use std::io::{self, IsTerminal};

use super::console::{self, Stream};
use super::screen;
use crate::data::{Diagnostic, Result};
use crate::transport::Terminal;

/// Asks only when standard input is a terminal, so that a script is never left waiting.
pub struct Tty;

impl Terminal for Tty {
    fn ask(&self, prompt: &str, echo: bool) -> Option<String> {
        // A host writes the questions of keyboard-interactive authentication.
        let prompt = &*console::harmless(prompt);
        let ask = || if echo { read_line(prompt) } else { rpassword::prompt_password(prompt).ok() };
        io::stdin().is_terminal().then(|| screen::without_footer(ask)).flatten()
    }
}

/// For a password that the command line said to ask for. Without a terminal, it is a line of standard input.
pub fn ask_password(prompt: &str) -> Result<String> {
    let answer = rpassword::prompt_password(prompt).ok().or_else(|| read_line(prompt));
    answer.ok_or_else(|| Diagnostic::new(format!("no answer was given to '{}'", prompt.trim_end_matches([':', ' ']))))
}

pub fn read_line(prompt: &str) -> Option<String> {
    console::bytes(Stream::Err, prompt.as_bytes());
    io::stdin().lines().next()?.ok()
}
