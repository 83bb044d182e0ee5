//! The programs that change accounts, and what they print.

use std::fmt::Display;

use crate::modules::framework::{Context, Failure, Result};
use crate::modules::host::text_file::TextFile;
use crate::modules::system::{save, words};
use crate::wire::Outcome;

#[derive(Clone, Copy, PartialEq)]
pub enum Toolkit {
    /// `useradd` and its family.
    Shadow,
    /// `luseradd` and its family, which overlook accounts in a directory.
    Libuser,
    /// `adduser` and `addgroup`, with nothing to modify an account.
    BusyBox,
}

impl Toolkit {
    pub fn choose(context: &Context, local: bool) -> Toolkit {
        let has = |tool| context.environment.find_program(tool).is_some();
        if !has("useradd") && has("busybox") {
            Toolkit::BusyBox
        } else if local {
            Toolkit::Libuser
        } else {
            Toolkit::Shadow
        }
    }
}

/// A command's options.
#[derive(Default)]
pub struct Flags(Vec<String>);

impl Flags {
    pub fn flag(mut self, flag: &str, is_set: bool) -> Flags {
        self.0.extend(is_set.then(|| flag.into()));
        self
    }

    pub fn value(mut self, flag: &str, value: Option<impl Display>) -> Flags {
        self.0.extend(value.into_iter().flat_map(|value| [flag.into(), value.to_string()]));
        self
    }

    /// Overrides a setting of `login.defs`.
    pub fn setting(self, name: &str, value: Option<impl Display>) -> Flags {
        self.value("-K", value.map(|value| format!("{name}={value}")))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Works on one account. Not for check mode.
pub struct Tools<'a> {
    pub context: &'a Context<'a>,
    pub kit: Toolkit,
    pub name: &'a str,
    stdout: String,
    stderr: String,
}

impl<'a> Tools<'a> {
    pub fn new(context: &'a Context<'a>, name: &'a str, local: bool) -> Result<Tools<'a>> {
        words::operand("name", name)?;
        words::column("name", name)?;
        Ok(Tools { context, kit: Toolkit::choose(context, local), name, stdout: String::new(), stderr: String::new() })
    }

    /// Runs a tool with the account's name last.
    pub fn run(&mut self, tool: &str, flags: Flags) -> Result<()> {
        let words: Vec<_> = flags.0.iter().map(String::as_str).chain([self.name]).collect();
        self.run_with(tool, &words, "")
    }

    pub fn run_with(&mut self, tool: &str, words: &[&str], input: &str) -> Result<()> {
        let output = self.context.tool(tool)?.args(words).stdin(input.as_bytes()).run()?;
        if output.code != 0 {
            return Err(Failure::new(output.stderr).with("name", self.name).with("rc", output.code));
        }
        self.stdout += &output.stdout;
        self.stderr += &output.stderr;
        Ok(())
    }

    /// Replaces columns of the account's line in `/etc/passwd` or `/etc/group`, where no tool can.
    pub fn edit_columns(&self, database: &str, columns: &[Option<String>]) -> Result<()> {
        let path = self.context.environment.path(format!("/etc/{database}"));
        let file = TextFile::read(&path)?;
        self.context.accounts.forget();
        save(self.context, &file, &with_columns(file.text(), self.name, columns)).map(drop)
    }

    pub fn report(self, mut outcome: Outcome) -> Outcome {
        for (stream, text) in [("stdout", self.stdout), ("stderr", self.stderr)] {
            if !text.is_empty() {
                outcome.set(stream, text);
            }
        }
        outcome
    }
}

/// The columns start after the name and the password.
fn with_columns(table: &str, name: &str, columns: &[Option<String>]) -> String {
    words::join_lines(table.lines().map(|line| {
        let mut row: Vec<_> = line.split(':').collect();
        if row[0] == name {
            for (old, new) in row.iter_mut().skip(2).zip(columns) {
                *old = new.as_deref().unwrap_or(old);
            }
        }
        row.join(":")
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_only_the_named_line() {
        let edited = with_columns("ab:x:1:1:A\na:x:2:2:B", "a", &[None, Some("7".into())]);
        assert_eq!(edited, "ab:x:1:1:A\na:x:2:7:B\n");
    }
}
