//! Keeping a user's text in its place, in a system file or on a command line.

use crate::modules::framework::{Failure, Result};

/// Refuses text that would add a line to a file. The text may be secret, so only the parameter is named.
pub fn one_line(parameter: &str, text: &str) -> Result<()> {
    refuse_if(text.contains(['\n', '\r', '\0']), parameter, "must not contain a line break")
}

/// Refuses text that a program would take for an option.
pub fn operand(parameter: &str, text: &str) -> Result<()> {
    refuse_if(text.is_empty(), parameter, "must not be empty")?;
    refuse_if(text.starts_with('-'), parameter, "must not start with '-'")?;
    one_line(parameter, text)
}

/// The same for a name that also becomes a file's name, or one word of a line.
pub fn plain_name(parameter: &str, text: &str) -> Result<()> {
    operand(parameter, text)?;
    refuse_if(text.contains(|c: char| c == '/' || c.is_whitespace()), parameter, "must not contain '/' or a space")
}

/// Refuses text that would spill into the next column of a table such as `/etc/passwd`.
pub fn column(parameter: &str, text: &str) -> Result<()> {
    one_line(parameter, text)?;
    refuse_if(text.contains(':'), parameter, "must not contain ':'")
}

fn refuse_if(is_wrong: bool, parameter: &str, rule: &str) -> Result<()> {
    if is_wrong { Err(Failure::new(format!("'{parameter}' {rule}"))) } else { Ok(()) }
}

/// Ends each line with a newline.
pub fn join_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().fold(String::new(), |text, line| text + line.as_ref() + "\n")
}

/// Fails with the name of the first parameter that was given, though it cannot be honoured `circumstance`.
pub fn unavailable(parameters: &[(&str, bool)], circumstance: &str) -> Result<()> {
    match parameters.iter().find(|(_, given)| *given) {
        Some((name, _)) => Err(Failure::new(format!("'{name}' can not be used {circumstance}"))),
        None => Ok(()),
    }
}
