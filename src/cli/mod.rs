//! The command line: which command runs, and with which exit code it ends.

mod adhoc;
mod destination;
mod doc;
mod exit;
mod install;
mod inventory;
mod listing;
mod options;
mod playbook;
mod questions;
mod session;
mod vault;

use std::ffi::OsString;

use clap::Parser;

use crate::data::on_warning;
use crate::report;
use exit::{Exit, Failure};

type Command = fn(Vec<OsString>) -> Result<Exit, Failure>;

/// Each subcommand, and the Ansible command that it stands in for when started through a link of that name.
const SUBCOMMANDS: &[(&str, Option<&str>, Command)] = &[
    ("adhoc", Some("ansible"), |arguments| adhoc::run(Parser::parse_from(arguments))),
    ("doc", None, |arguments| doc::run(Parser::parse_from(arguments))),
    ("explain", None, |arguments| questions::explain(Parser::parse_from(arguments))),
    ("inspect", None, |arguments| questions::inspect(Parser::parse_from(arguments))),
    ("install", None, |arguments| install::run(Parser::parse_from(arguments))),
    ("inventory", Some("ansible-inventory"), |arguments| inventory::run(Parser::parse_from(arguments))),
    ("vault", Some("ansible-vault"), |arguments| vault::run(Parser::parse_from(arguments))),
];

pub fn main() -> ! {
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

fn choose(mut arguments: Vec<OsString>) -> (Command, Vec<OsString>) {
    let program = options::PROGRAM.as_str();
    for (name, link, command) in SUBCOMMANDS {
        if Some(program) == *link {
            return (*command, arguments);
        }
        if program != "ansible-playbook" && arguments.get(1).is_some_and(|first| first == name) {
            arguments.splice(..2, [format!("runbook {name}").into()]);
            return (*command, arguments);
        }
    }
    (|arguments| playbook::run(Parser::parse_from(arguments)), arguments)
}
