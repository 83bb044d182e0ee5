//! `package`.

use super::{apt, dnf};
use crate::modules::facts::managers::package_manager;
use crate::modules::framework::{
    Arguments, Context, Declaration, Effects, Failure, Module, Parameter, Result, parameters,
};
use crate::wire::{Fields, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration {
        parameters: &Parameter::union::<{ Parameter::union_size(LISTS) }>(LISTS),
        ..Declaration::new::<Args>(
            "package",
            Effects::Converges,
            "Installs or removes packages with the host's package manager, which gets all the other parameters.",
        )
    },
    run,
};

pub static MANAGERS: [&Module; 2] = [&apt::MODULE, &dnf::MODULE];

const LISTS: &[&[Parameter]] = &[Args::PARAMETERS, apt::Args::PARAMETERS, dnf::Args::PARAMETERS];

parameters! {
    struct Args {
        /// The package manager's module. By default it is the variable `ansible_package_use`, or the host's own.
        r#use: String = "auto",
        /// Each manager's `module_defaults`, from a controller that has no facts to choose by.
        _defaults: Option<Fields>,
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let name = match args.r#use.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy.") {
        "auto" | "" => package_manager(&super::root(context)),
        name => name,
    };
    match MANAGERS.iter().find(|module| module.declaration.is_named(name)) {
        Some(module) => {
            let defaults = args._defaults.as_ref().and_then(|all| all.get(module.declaration.name)?.as_object());
            Ok(context.hand_over(module, Args::PARAMETERS, defaults.cloned().into_iter().flatten().collect()))
        }
        None => Err(Failure::new(format!("Could not find a matching action for the \"{name}\" package manager."))),
    }
}
