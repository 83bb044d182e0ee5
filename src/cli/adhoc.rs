//! `runbook adhoc PATTERN -m MODULE -a ARGS`.

use std::path::PathBuf;
use std::rc::Rc;

use clap::Parser;

use super::exit::{Exit, Failure};
use super::options::{PROGRAM, VERSION};
use super::session::{Extras, RunOptions, announce, check_hosts, execute};
use crate::data::{Diagnostic, Map, Source, Value, path, warn};
use crate::playbook::is_command;
use crate::report::{MinimalReport, console};
use crate::settings::short_name;

/// Runs one module on the hosts that a pattern selects.
#[derive(Parser)]
#[command(name = &**PROGRAM, version = &**VERSION, infer_long_args = true, args_override_self = true, arg_required_else_help = true)]
pub struct Arguments {
    /// The hosts
    pattern: String,
    /// The module [default: command]
    #[arg(short, long, value_name = "MODULE")]
    module_name: Option<String>,
    /// Its arguments, as key=value or JSON
    #[arg(short, long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    args: String,
    /// Run in the background, for at most this long
    #[arg(short = 'B', long, value_name = "SECONDS")]
    background: Option<i64>,
    /// How often to poll a background job; 0 leaves it running
    #[arg(short = 'P', long, value_name = "SECONDS")]
    poll: Option<i64>,
    /// Fail the task after this long
    #[arg(long, value_name = "SECONDS")]
    task_timeout: Option<i64>,
    /// Print one line for each host
    #[arg(short, long)]
    one_line: bool,
    /// Also write each host's result to a file in this folder
    #[arg(short, long, value_name = "FOLDER")]
    tree: Option<PathBuf>,
    /// The folder whose group_vars, roles and files count as a playbook's would
    #[arg(long, value_name = "FOLDER")]
    playbook_dir: Option<String>,
    #[command(flatten)]
    run: RunOptions,
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let Arguments { pattern, args, one_line, tree, run, .. } = arguments;
    let settings = Rc::new(run.settings()?);
    announce(&settings);
    let module = arguments.module_name.unwrap_or_else(|| settings.module_name.clone());
    let one_line = one_line || (settings.bin_ansible_callbacks && short_name(&settings.stdout_callback) == "oneline");
    let report = MinimalReport { settings: settings.clone(), one_line, tree };
    let engine = run.engine(
        settings.clone(),
        Extras { connects: !run.list_hosts, ..Extras::default() },
        vec![Box::new(report)],
    )?;
    check_hosts(&engine, &pattern)?;
    let hosts = engine.store().inventory().select(&[&pattern])?;
    if hosts.is_empty() {
        warn(Diagnostic::new("No hosts matched, nothing to do"));
    }
    if run.list_hosts {
        console::line(&format!("  hosts ({}):", hosts.len()));
        hosts.iter().for_each(|host| console::line(&format!("    {}", engine.store().name(*host))));
        return Ok(Exit::Success);
    }
    if is_command(&module) && args.is_empty() {
        let error = Diagnostic::new(format!("No argument passed to {module} module"));
        let is_playbook = pattern.ends_with(".yml") || pattern.ends_with(".yaml");
        return Err(Failure(
            Exit::BadOptions,
            if is_playbook { error.help("to run a playbook, leave out 'adhoc'") } else { error },
        ));
    }
    let source = Source::register("<arguments>", args, false);
    let as_json = source.text().starts_with('{').then(|| engine.store().templar.loader().parse(source).ok()).flatten();
    let task = Map::new()
        .with(module, as_json.unwrap_or_else(|| Value::trusted(source.text(), Some(source.at(0)))))
        .with("timeout", arguments.task_timeout);
    let task = match arguments.background {
        Some(seconds) => task.with("async", seconds).with("poll", arguments.poll),
        None => task,
    };
    let play = Map::new().with("hosts", pattern).with("gather_facts", false).with("tasks", vec![Value::from(task)]);
    let directory = arguments.playbook_dir.as_deref().map(path::absolute).or(settings.playbook_dir.clone());
    let playbook =
        engine.reading(|reader| reader.single_play(&play.into(), &directory.unwrap_or_else(|| path::absolute("."))))?;
    execute(&engine, &[playbook])
}
