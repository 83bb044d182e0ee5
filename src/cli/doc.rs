//! `runbook doc [MODULE]`.

use std::collections::BTreeMap;

use clap::Parser;

use super::exit::{Exit, Failure};
use crate::data::Diagnostic;
use crate::engine::listed_modules;
use crate::report::console::{self, Stream};
use crate::report::reference;
use crate::settings::short_name;

/// Lists the modules, or shows one's parameters.
#[derive(Parser)]
pub struct Arguments {
    /// The module to show
    module: Option<String>,
    /// Print the whole reference as Markdown
    #[arg(long, conflicts_with = "module")]
    markdown: bool,
}

pub fn run(Arguments { module, markdown }: Arguments) -> Result<Exit, Failure> {
    // As in the catalog, an action hides the host-side module that it calls.
    let by_name: BTreeMap<_, _> =
        listed_modules().map(|module| (module.declaration.name, module.declaration)).collect();
    let modules: Vec<_> = by_name.values().copied().collect();
    let text = match module.as_deref().map(short_name) {
        None if markdown => reference::markdown(&modules),
        None => reference::index(&modules),
        Some(name) => reference::text(modules.iter().find(|module| module.is_named(name)).ok_or_else(|| {
            Diagnostic::new(format!("there is no native module named '{name}'")).suggest(name, by_name.into_keys())
        })?),
    };
    console::bytes(Stream::Out, text.as_bytes());
    Ok(Exit::Success)
}
