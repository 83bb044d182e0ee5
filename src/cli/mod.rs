//! The command line: which command runs, and with which exit code it ends.

mod adhoc;
mod destination;
mod doc;
mod exit;
mod install;
mod inventory;
mod listing;
mod manual;
mod options;
mod playbook;
mod questions;
mod session;
mod vault;

use std::ffi::OsString;

use clap::{CommandFactory, Parser};

use crate::data::on_warning;
use crate::os::{HELPER_FLAG, IS_MACOS};
use crate::report;
use exit::{Exit, Failure};

type Run = fn(Vec<OsString>) -> Result<Exit, Failure>;

struct Subcommand {
    name: &'static str,
    /// The Ansible command that it stands in for when started through a link of that name.
    link: Option<&'static str>,
    describe: fn() -> clap::Command,
    run: Run,
}

macro_rules! subcommands {
    ($($name:literal, $link:expr, $arguments:ty => $run:path;)*) => {
        &[$(Subcommand {
            name: $name,
            link: $link,
            describe: <$arguments>::command,
            run: |arguments| $run(<$arguments>::parse_from(arguments)),
        }),*]
    };
}

const SUBCOMMANDS: &[Subcommand] = subcommands! {
    "adhoc", Some("ansible"), adhoc::Arguments => adhoc::run;
    "doc", None, doc::Arguments => doc::run;
    "explain", None, questions::Explain => questions::explain;
    "inspect", None, questions::Inspect => questions::inspect;
    "install", None, install::Install => install::run;
    "inventory", Some("ansible-inventory"), inventory::Arguments => inventory::run;
    "vault", Some("ansible-vault"), vault::Arguments => vault::run;
};

pub fn main() -> ! {
    if IS_MACOS && std::env::args_os().nth(1).is_some_and(|first| first == HELPER_FLAG) {
        let served = crate::helper::main(std::env::args_os().nth(2));
        std::process::exit(if served.is_ok() { Exit::Success } else { Exit::Error } as i32)
    }
    on_warning(|warning| report::warning(&warning));
    let run = || {
        let (command, arguments) = choose(std::env::args_os().collect());
        // Ends the process from here, so that no time goes into freeing what the run built.
        std::process::exit(command(arguments).unwrap_or_else(Failure::report) as i32)
    };
    let _: Result<_, _> = std::thread::Builder::new()
        .stack_size(crate::data::limits::STACK_BYTES)
        .spawn::<_, ()>(run)
        .map(|thread| thread.join());
    std::process::exit(Exit::Bug as i32)
}

fn choose(mut arguments: Vec<OsString>) -> (Run, Vec<OsString>) {
    let program = options::PROGRAM.as_str();
    for Subcommand { name, link, run, .. } in SUBCOMMANDS {
        if Some(program) == *link {
            return (*run, arguments);
        }
        if program != "ansible-playbook" && arguments.get(1).is_some_and(|first| first == name) {
            arguments.splice(..2, [format!("runbook {name}").into()]);
            return (*run, arguments);
        }
    }
    (|arguments| playbook::run(Parser::parse_from(arguments)), arguments)
}

/// Every command in one tree, for the manual. Parsing builds only the one that it needs.
fn described() -> clap::Command {
    let subcommands = SUBCOMMANDS.iter().map(|subcommand| (subcommand.describe)().name(subcommand.name));
    let playbook = playbook::Arguments::command().name("runbook").after_help(None);
    // Each subcommand has flags of its own, and inherits none.
    let playbook = playbook.mut_args(|argument| argument.global(false));
    playbook.subcommands(subcommands).args_conflicts_with_subcommands(true).disable_help_subcommand(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_consistent_and_named_in_the_help() {
        described().debug_assert();
        let help = playbook::Arguments::command().render_help().to_string();
        let others = help.split_once("Other commands").unwrap().1;
        SUBCOMMANDS.iter().for_each(|subcommand| assert!(others.contains(subcommand.name), "{}", subcommand.name));
    }
}
