//! `runbook doc`: the reference of the modules and of the command line.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Parser;
use clap_complete::Shell;

use super::exit::{Exit, Failure};
use super::{described, manual};
use crate::data::{Diagnostic, Result};
use crate::engine::listed_modules;
use crate::report::console::{self, Stream};
use crate::report::reference;
use crate::settings::short_name;

/// Lists the modules, shows one's parameters, or writes the manual and completions.
#[derive(Parser)]
#[command(infer_long_args = true)]
#[group(multiple = false)]
pub struct Arguments {
    /// The module to show
    module: Option<String>,
    /// Print the reference of all modules as Markdown
    #[arg(long)]
    markdown: bool,
    /// Print the reference of the command line as Markdown
    #[arg(long)]
    commands: bool,
    /// Print a shell's completion script
    #[arg(long, value_name = "SHELL")]
    completions: Option<Shell>,
    /// Write the manual pages in this folder
    #[arg(long, value_name = "FOLDER")]
    man: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let text = match arguments {
        Arguments { man: Some(folder), .. } => {
            manual::write_manual_pages(described(), &folder)?;
            return Ok(Exit::Success);
        }
        Arguments { completions: Some(shell), .. } => manual::completions(described(), shell),
        Arguments { commands: true, .. } => manual::markdown(described()).into(),
        Arguments { module, markdown, .. } => about_modules(module.as_deref(), markdown)?.into(),
    };
    console::bytes(Stream::Out, &text);
    Ok(Exit::Success)
}

fn about_modules(module: Option<&str>, markdown: bool) -> Result<String> {
    // As in the catalog, an action hides the host-side module that it calls.
    let by_name: BTreeMap<_, _> =
        listed_modules().map(|module| (module.declaration.name, module.declaration)).collect();
    let modules: Vec<_> = by_name.values().copied().collect();
    Ok(match module.map(short_name) {
        None if markdown => reference::markdown(&modules),
        None => reference::index(&modules),
        Some(name) => reference::text(modules.iter().find(|module| module.is_named(name)).ok_or_else(|| {
            Diagnostic::new(format!("there is no native module named '{name}'")).suggest(name, by_name.into_keys())
        })?),
    })
}
