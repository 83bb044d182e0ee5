//! The manual of the command line, from clap's own description of it: Markdown, manual pages and completions.

use std::path::Path;

use clap::{Arg, Command};
use clap_complete::Shell;
use itertools::Itertools;

use crate::data::{Diagnostic, Result};

const INTRODUCTION: &str = "# The command line

`runbook doc --commands` writes this page, and each command's `--help` shows its part. [Running playbooks](operating.md)
has the exit codes and explains the features. As in Ansible, a long flag may be shortened while it stays unambiguous.
";

pub fn completions(command: Command, shell: Shell) -> Vec<u8> {
    // clap's script for zsh would offer the subcommands after the first playbook, and only there.
    let mut command = match shell {
        Shell::Zsh => Command::new("runbook").args(command.get_arguments()),
        _ => command,
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "runbook", &mut script);
    script
}

/// `runbook.1`, and one such as `runbook-vault-edit.1` for each subcommand.
pub fn write_manual_pages(command: Command, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(command, folder))
        .map_err(|error| Diagnostic::new(format!("cannot write manual pages in {}: {error}", folder.display())))
}

pub fn markdown(mut command: Command) -> String {
    command.build();
    let mut page = INTRODUCTION.to_owned();
    add_section(&mut page, &command, &mut Vec::new());
    page
}

/// An option that an earlier section has explained is only named.
fn add_section(page: &mut String, command: &Command, explained: &mut Vec<String>) {
    let name = command.get_bin_name().unwrap_or(command.get_name());
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    let operands = command
        .get_positionals()
        .map(operand_name)
        .chain(command.is_subcommand_required_set().then(|| "COMMAND".into()));
    let operands: String = operands.map(|operand| format!(" {operand}")).collect();
    *page += &format!("\n## {name}\n\n{about}.\n\n    {name} [OPTIONS]{operands}\n");
    let arguments = command.get_arguments().filter(|argument| argument.get_help().is_some() && !argument.is_hide_set());
    let (known, new): (Vec<_>, Vec<_>) =
        arguments.partition(|argument| !argument.is_positional() && explained.contains(&row(argument)));
    if !new.is_empty() {
        *page += "\n| Argument | Meaning |\n|---|---|\n";
    }
    for row in new.into_iter().map(row) {
        *page += &row;
        explained.push(row);
    }
    if !known.is_empty() {
        let flags = known.iter().filter_map(|option| option.get_long()).map(|long| format!("`--{long}`")).join(", ");
        *page += &format!("\nAs above: {flags}.\n");
    }
    for subcommand in command.get_subcommands().filter(|subcommand| subcommand.get_name() != "help") {
        add_section(page, subcommand, explained);
    }
}

fn row(argument: &Arg) -> String {
    let long_names = argument.get_long_and_visible_aliases().into_iter().flatten().map(|long| format!("--{long}"));
    let flags = argument.get_short().map(|short| format!("-{short}")).into_iter().chain(long_names).join(", ");
    let value = if argument.get_action().takes_values() { value_name(argument) } else { String::new() };
    let choices = argument.get_possible_values().iter().map(|choice| format!("`{}`", choice.get_name())).join(", ");
    let choices = if value.is_empty() || choices.is_empty() { String::new() } else { format!(". One of {choices}") };
    let help = argument.get_help().map(ToString::to_string).unwrap_or_default();
    format!("| `{}` | {help}{choices} |\n", format!("{flags} {value}").trim())
}

fn operand_name(operand: &Arg) -> String {
    let is_repeated = operand.get_num_args().is_some_and(|count| count.max_values() > 1);
    let name = value_name(operand) + if is_repeated { "..." } else { "" };
    if operand.is_required_set() { name } else { format!("[{name}]") }
}

fn value_name(argument: &Arg) -> String {
    argument.get_value_names().into_iter().flatten().join(" ")
}
