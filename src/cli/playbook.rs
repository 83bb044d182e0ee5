//! `runbook PLAYBOOK...`.

use std::rc::Rc;

use clap::Parser;

use super::exit::{Exit, Failure};
use super::listing::list;
use super::options::{PROGRAM, VERSION};
use super::session::{Extras, RunOptions, check_hosts, execute};
use crate::report::{self, Listing, console};

/// Runs Ansible playbooks on hosts, over SSH.
#[derive(Parser)]
#[command(name = &**PROGRAM, version = &**VERSION, infer_long_args = true, args_override_self = true, arg_required_else_help = true)]
#[command(
    after_help = "Other commands, each with its own --help: runbook adhoc, runbook doc, runbook inventory, runbook vault"
)]
pub struct Arguments {
    /// The playbooks, which run in this order
    #[arg(required = true, value_name = "PLAYBOOK")]
    playbooks: Vec<String>,
    /// Run only the tasks with these tags
    #[arg(short, long)]
    tags: Vec<String>,
    /// Leave out the tasks with these tags
    #[arg(long, value_name = "TAGS")]
    skip_tags: Vec<String>,
    /// Begin at the task with this name
    #[arg(long, value_name = "NAME")]
    start_at_task: Option<String>,
    /// Ask before each task
    #[arg(long)]
    step: bool,
    /// Run notified handlers even on hosts that have failed
    #[arg(long)]
    force_handlers: bool,
    /// Read the playbooks, report mistakes, and stop
    #[arg(long)]
    syntax_check: bool,
    /// List the tasks that would run, and stop
    #[arg(long)]
    list_tasks: bool,
    /// List the tags, and stop
    #[arg(long)]
    list_tags: bool,
    #[command(flatten)]
    run: RunOptions,
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let Arguments { playbooks, tags, skip_tags, start_at_task, step, syntax_check, run, .. } = arguments;
    let listing = Listing { hosts: run.list_hosts, tasks: arguments.list_tasks, tags: arguments.list_tags };
    let mut settings = run.settings()?;
    settings.force_handlers |= arguments.force_handlers;
    let settings = Rc::new(settings);
    // Listing tags shows those of `never` tasks too.
    let tags =
        if listing.tags && tags.is_empty() && settings.tags_run.is_empty() { vec!["all,never".into()] } else { tags };
    let extras = Extras { tags, skip_tags, start_at_task, step, connects: !syntax_check && !listing.is_wanted() };
    let reporter = report::for_playbooks(&settings, run.check)?;
    let engine = run.engine(settings, extras, reporter)?;
    check_hosts(&engine, "all")?;
    let playbooks =
        engine.reading(|reader| playbooks.iter().map(|name| reader.playbook(name)).collect::<Result<Vec<_>, _>>())?;
    if syntax_check {
        engine.check_syntax(&playbooks)?;
        playbooks.iter().for_each(|playbook| console::line(&format!("\nplaybook: {}", playbook.name)));
    } else if listing.is_wanted() {
        playbooks.iter().try_for_each(|playbook| list(&engine, playbook, listing))?;
    } else {
        return execute(&engine, &playbooks);
    }
    Ok(Exit::Success)
}
