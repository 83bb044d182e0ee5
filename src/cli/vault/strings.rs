//! `encrypt_string`: single values as `!vault` blocks.

use std::path::{Path, PathBuf};

use clap::Args;

use super::files::{read, tell_terminal};
use super::passwords::Sealer;
use crate::cli::destination::{Destination, Mode, STANDARD_STREAM};
use crate::cli::exit::Failure;
use crate::data::{Diagnostic, Result, warn};
use crate::report::{ask_password, read_line};

const INDENT: &str = "          ";

#[derive(Args)]
pub struct Strings {
    /// The values; without any, or for -, standard input is one
    texts: Vec<String>,
    /// The variable's name, once for each value
    #[arg(short, long = "name", value_name = "NAME")]
    names: Vec<String>,
    /// The variable's name for standard input
    #[arg(long, value_name = "NAME")]
    stdin_name: Option<String>,
    /// Ask for a name and a value
    #[arg(short, long)]
    prompt: bool,
    /// Show the value while it is typed
    #[arg(long)]
    show_input: bool,
    /// Write to this file
    #[arg(long, value_name = "FILE", default_value = STANDARD_STREAM, hide_default_value = true)]
    output: PathBuf,
}

/// A variable's name, if it has one, and its value.
type Entry = (Option<String>, Vec<u8>);

impl Strings {
    pub fn encrypt(&self, sealer: &Sealer) -> Result<(), Failure> {
        let mut yaml = String::new();
        for (name, text) in self.entries()? {
            if text.is_empty() {
                return Err(Failure::usage("The plaintext provided was empty, not encrypting"));
            }
            yaml.extend(name.map(|name| name + ": "));
            yaml.push_str("!vault |\n");
            yaml.extend(sealer.seal(&text)?.lines().flat_map(|line| [INDENT, line, "\n"]));
        }
        Destination::prepare(&self.output, Mode::Private)?.write(yaml.as_bytes())?;
        tell_terminal("Encryption successful");
        Ok(())
    }

    fn entries(&self) -> Result<Vec<Entry>, Failure> {
        let given: Vec<_> = self.texts.iter().filter(|text| *text != STANDARD_STREAM).collect();
        let reads_stdin =
            given.len() < self.texts.len() || self.stdin_name.is_some() || (given.is_empty() && !self.prompt);
        let mut entries = match (self.prompt, reads_stdin) {
            (true, true) => {
                return Err(Failure::usage("The --prompt option is not supported if also reading input from stdin"));
            }
            (true, false) => vec![self.ask()?],
            (false, true) => vec![(self.stdin_name.clone(), read(Path::new(STANDARD_STREAM))?)],
            (false, false) => Vec::new(),
        };
        if !self.names.is_empty() && self.names.len() != given.len() {
            let warning = Diagnostic::new("The number of --name options do not match the number of args.");
            warn(warning.help("--name goes with a value on the command line, --stdin-name with standard input"));
        }
        let mut names = self.names.iter().cloned();
        entries.extend(given.into_iter().map(|text| (names.next(), text.clone().into())));
        Ok(entries)
    }

    fn ask(&self) -> Result<Entry> {
        let name = read_line("Variable name (enter for no name): ").filter(|name| !name.is_empty());
        let text = if self.show_input {
            read_line("String to encrypt: ").unwrap_or_default()
        } else {
            ask_password("String to encrypt (hidden): ")?
        };
        Ok((name, text.into()))
    }
}
