//! The modules that run on a host. To add one, write a file like `commands/ping.rs` and list it in its folder.

pub mod commands;
pub mod facts;
pub mod files;
pub mod framework;
pub mod host;
pub mod kubernetes;
pub mod network;
pub mod packages;
pub mod python;
pub mod system;
#[cfg(test)]
pub mod testing;

pub use framework::{Cancellation, Controller, Declaration, Effects, Parameter, ParameterType, PayloadSink};

use crate::wire::{Call, Outcome};
use framework::{Context, Failure, Module};

static FAMILIES: &[&[&Module]] =
    &[commands::MODULES, facts::MODULES, files::MODULES, network::MODULES, packages::MODULES, system::MODULES];

/// The host's halves of actions, which playbooks cannot name.
static HALVES: &[&Module] = &[
    &files::copy::receive::MODULE,
    &files::fetch::MODULE,
    &kubernetes::CONFIG,
    &kubernetes::MANIFESTS,
    &network::stream::MODULE,
    &files::synchronize::MODULE,
    &python::PYTHON,
    &python::PROGRAM,
    &python::PUT,
];

fn modules() -> impl Iterator<Item = &'static Module> {
    FAMILIES.iter().copied().flatten().copied()
}

/// The modules that a playbook can name. An action of the same name takes precedence.
pub fn declarations() -> impl Iterator<Item = &'static Declaration> {
    modules().map(|module| &module.declaration)
}

/// Runs one call to its end. Several may run at once, on threads of one process.
pub fn run(call: &Call, controller: &dyn Controller) -> Outcome {
    match modules().chain(HALVES.iter().copied()).find(|module| module.declaration.is_named(&call.module)) {
        Some(module) if crate::os::IS_MACOS && needs_linux(module) => {
            Failure::new(format!("the {} module needs Linux, and this machine runs macOS", call.module)).into()
        }
        Some(module) => Context::run(module, call, controller),
        None => Failure::new(format!("this helper has no module named {}", call.module)).into(),
    }
}

/// Most modules for packages and the system manage what only Linux has.
fn needs_linux(module: &Module) -> bool {
    const PORTABLE: [&str; 6] = ["authorized_key", "cron", "git", "known_hosts", "pip", "wait_for"];
    let name = module.declaration.name;
    packages::MODULES.iter().chain(system::MODULES).any(|it| it.declaration.name == name) && !PORTABLE.contains(&name)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_module_is_named_once_and_documented() {
        let mut names = HashSet::new();
        for declaration in declarations() {
            assert!(declaration.aliases.iter().chain([&declaration.name]).all(|name| names.insert(*name)));
            let mut parameters = HashSet::new();
            for parameter in declaration.parameters {
                let place = format!("{}.{}", declaration.name, parameter.name);
                assert!(parameter.names().all(|name| parameters.insert(name)), "{place} is declared twice");
                assert!(parameter.help.ends_with('.'), "{place} needs a sentence of help");
            }
        }
    }
}
