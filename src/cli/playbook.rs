//! `runbook PLAYBOOK...`.

use std::path::PathBuf;
use std::rc::Rc;

use clap::Parser;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::SUBCOMMANDS;
use super::exit::{Exit, Failure};
use super::listing::list;
use super::options::{PROGRAM, VERSION};
use super::session::{Extras, RunOptions, announce, check_hosts, execute};
use crate::compat::shell_words::quote;
use crate::data::path;
use crate::engine::ResumeOptions;
use crate::playbook::LoadError;
use crate::report::{self, Listing, Wishes, console};

/// Runs Ansible playbooks on hosts, over SSH.
#[derive(Parser)]
#[command(name = &**PROGRAM, version = &**VERSION, infer_long_args = true, args_override_self = true, arg_required_else_help = true)]
#[command(
    after_help = "Other commands, each with its own --help: runbook adhoc, doc, explain, inspect, install, inventory and vault"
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
    /// Go on from where the same command stopped
    #[arg(long, conflicts_with = "check")]
    resume: bool,
    /// With --resume, run this task again although its outcome or its result is not known
    #[arg(long, value_name = "NAME", requires = "resume")]
    rerun_task: Vec<String>,
    /// With --resume, take such a task as done
    #[arg(long, value_name = "NAME", requires = "resume")]
    skip_task: Vec<String>,
    /// Print commands' output line by line, as it comes
    #[arg(long)]
    live: bool,
    /// List the slowest tasks at the end
    #[arg(long)]
    profile: bool,
    /// Print text, or one JSON event on each line
    #[arg(long, value_name = "FORMAT", value_parser = ["text", "json"], default_value = "text")]
    output: String,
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
    let connects = !syntax_check && !listing.is_wanted();
    if !connects {
        // They only give hosts variables, which no listing or check reads.
        settings.vars_plugins.clear();
    }
    let settings = Rc::new(settings);
    // Listing tags shows those of `never` tasks too.
    let tags =
        if listing.tags && tags.is_empty() && settings.tags_run.is_empty() { vec!["all,never".into()] } else { tags };
    let wishes =
        Wishes { check: run.check, json: arguments.output == "json", live: arguments.live, profile: arguments.profile };
    if !wishes.json {
        announce(&settings);
    }
    let identity = format!("{:?}", (&playbooks, &tags, &skip_tags, run.inputs.inventory.identity(&settings)));
    let resume = (connects && !run.check).then(|| ResumeOptions {
        journal: journal_path(&identity),
        resume: arguments.resume,
        rerun: arguments.rerun_task,
        skip: arguments.skip_task,
    });
    let is_watched = wishes.live || console::can_redraw();
    let extras = Extras { tags, skip_tags, start_at_task, step, is_watched, resume, connects, ..Extras::default() };
    // The inventory is read first, and may use the plugins beside a playbook.
    playbooks
        .iter()
        .filter_map(|name| Some(std::path::absolute(name).ok()?.parent()?.to_owned()))
        .for_each(|folder| crate::clients::python::add_project(&folder));
    let engine = run.engine(settings.clone(), extras, report::for_playbooks(&settings, wishes))?;
    check_hosts(&engine, "all")?;
    let read = |name: &String| engine.reading(|reader| reader.playbook(name)).map_err(|error| with_advice(error, name));
    let playbooks = playbooks.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    if syntax_check {
        engine.check_syntax(&playbooks)?;
        playbooks.iter().for_each(|playbook| console::line(&format!("\nplaybook: {}", playbook.name)));
    } else if listing.is_wanted() {
        playbooks.iter().try_for_each(|playbook| list(&engine, playbook, listing))?;
    } else {
        let exit = execute(&engine, &playbooks).unwrap_or_else(Failure::report);
        // A resumed run that was refused has said itself what to do.
        let is_refused = arguments.resume && exit == Exit::Error;
        let (unhandled, can_resume) = engine.wind_up(exit == Exit::Success);
        report::unfinished(&unhandled, (can_resume && !is_refused).then(|| resume_command(&run)).as_deref());
        return Ok(exit);
    }
    Ok(Exit::Success)
}

/// A word that names no playbook may have been meant as a command.
fn with_advice(error: LoadError, name: &str) -> LoadError {
    match error {
        LoadError::Missing(error) if !name.contains(['.', '/']) && !path::absolute(name).exists() => {
            let commands = SUBCOMMANDS.iter().map(|subcommand| subcommand.name).join(", ");
            LoadError::Missing(error.help(format!("runbook's commands are {commands}; --help lists its flags")))
        }
        error => error,
    }
}

/// Each command, in each folder, has a journal of its own.
fn journal_path(identity: &str) -> PathBuf {
    let state = std::env::var("XDG_STATE_HOME").ok().filter(|folder| !folder.is_empty());
    let digest = Sha256::digest(format!("{}\0{identity}", path::absolute(".").display()));
    path::absolute(state.as_deref().unwrap_or("~/.local/state"))
        .join(format!("runbook/{}.jsonl", hex::encode(&digest[..16])))
}

fn resume_command(run: &RunOptions) -> String {
    let words: Vec<_> = std::env::args_os().map(|word| quote(&word.to_string_lossy())).collect();
    match words.iter().any(|word| word == "--resume") {
        true => "the same command again".into(),
        false if run.inputs.inventory.has_inline_vars() => "the same command with --resume".into(),
        false => format!("{} --resume", words.join(" ")),
    }
}
