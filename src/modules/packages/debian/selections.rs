//! `dpkg_selections`.

use super::status::Status;
use crate::modules::framework::{Context, Declaration, Effects, Failure, Module, Result, choices, parameters};
use crate::modules::host::wildcard::Wildcard;
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "dpkg_selections",
        Effects::Converges,
        "Puts a Debian package on hold, or takes it off.",
    ),
    run,
};

choices! {
    enum Selection { Install = "install", Hold = "hold", Deinstall = "deinstall", Purge = "purge" }
}

parameters! {
    struct Args {
        /// The package. It may have wildcards.
        name: String,
        /// What dpkg should do with it from now on.
        selection: Selection,
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let Args { name, selection } = context.arguments()?;
    let (status, wanted) = (Status::read(&super::super::root(context))?, selection.to_string());
    let (pattern, architecture) = name.split_once(':').unwrap_or((&name, ""));
    let wildcard = Wildcard::new(pattern);
    let fits = |found: &str| architecture.is_empty() || architecture == found;
    let packages: Vec<_> =
        status.packages().filter(|it| wildcard.matches(&it.name) && fits(&it.architecture)).collect();
    let wrong: Vec<_> = packages.iter().copied().filter(|package| package.selection != wanted).collect();
    let Some(first) = wrong.first().or(packages.first()) else {
        return Err(Failure::new(format!("Failed to find package '{name}' to perform selection '{selection}'.")));
    };
    if !wrong.is_empty() && !context.check {
        let lines: String = wrong.iter().map(|it| format!("{}:{} {wanted}\n", it.name, it.architecture)).collect();
        super::tool(context, "dpkg")?.arg("--set-selections").stdin(lines.as_bytes()).succeed()?;
    }
    Ok(Outcome::new(!wrong.is_empty()).with("before", &*first.selection).with("after", wanted))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::scratch_system;

    #[test]
    fn a_known_package_is_held() {
        let mut scratch = scratch_system::new();
        let held = scratch.converge("dpkg_selections", json!({"name": "dpkg", "selection": "hold"}));
        assert_eq!([&held.fields["before"], &held.fields["after"]], ["install", "hold"]);
        let message = scratch.fail("dpkg_selections", json!({"name": "x", "selection": "hold"}));
        assert_eq!(message, "Failed to find package 'x' to perform selection 'hold'.");
    }
}
