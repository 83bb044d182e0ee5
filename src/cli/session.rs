//! Setting up an engine from the flags that playbooks and ad hoc commands share, and running it to its end.

use std::rc::Rc;
use std::sync::Arc;

use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use super::exit::{Exit, Failure};
use super::options::{ConnectionOptions, InventoryOptions, OutputOptions, VaultOptions, passwords};
use crate::data::{Diagnostic, Result, path, secrets, warn};
use crate::engine::{Engine, Options, Reporter, ResumeOptions, listed_modules};
use crate::playbook::{Catalog, Collections, Playbook, TagFilter};
use crate::report::{Tty, console};
use crate::settings::Settings;
use crate::template::use_plugins;
use crate::vars::{RunInfo, Store};

/// What it takes to know a host's variables.
#[derive(Args)]
pub struct Inputs {
    /// Print secrets instead of masking them
    #[arg(long)]
    show_secrets: bool,
    /// Folders of the project's own modules, separated by colons
    #[arg(short = 'M', long, value_name = "PATH")]
    module_path: Vec<String>,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    pub inventory: InventoryOptions,
    #[command(flatten)]
    vault: VaultOptions,
}

/// What it takes, beyond that, to run tasks.
#[derive(Args)]
pub struct RunOptions {
    /// Change nothing; predict what would change
    #[arg(short = 'C', long, visible_alias = "dry-run")]
    pub check: bool,
    /// Show the differences in changed files
    #[arg(short = 'D', long)]
    diff: bool,
    /// How many hosts may run a command or make a change at once [default: 5]
    #[arg(short, long, value_parser = clap::value_parser!(u32).range(1..))]
    forks: Option<u32>,
    /// List the hosts that would be used, and stop
    #[arg(long)]
    pub list_hosts: bool,
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    connection: ConnectionOptions,
}

/// What only some commands can ask for.
#[derive(Default)]
pub struct Extras {
    pub check: bool,
    pub diff: bool,
    pub tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub start_at_task: Option<String>,
    pub step: bool,
    pub is_watched: bool,
    pub resume: Option<ResumeOptions>,
    pub tolerates_unknown_modules: bool,
    /// False for a command that only lists or checks, which needs no passwords.
    pub connects: bool,
}

impl RunOptions {
    pub fn settings(&self) -> Result<Settings, Failure> {
        let mut settings = self.inputs.settings()?;
        self.connection.apply(&mut settings);
        settings.forks = self.forks.map_or(settings.forks, |forks| forks as usize);
        Ok(settings)
    }

    pub fn engine(
        &self,
        settings: Rc<Settings>,
        extras: Extras,
        reporters: Vec<Box<dyn Reporter>>,
    ) -> Result<Engine, Failure> {
        self.inputs.engine(settings, Extras { check: self.check, diff: self.diff, ..extras }, reporters)
    }
}

impl Inputs {
    pub fn settings(&self) -> Result<Settings, Failure> {
        let mut settings = self.output.settings()?;
        settings.library.splice(..0, self.module_path.iter().flat_map(|paths| paths.split(':')).map(path::absolute));
        if self.show_secrets {
            secrets::show();
        }
        Ok(settings)
    }

    pub fn engine(
        &self,
        settings: Rc<Settings>,
        extras: Extras,
        reporters: Vec<Box<dyn Reporter>>,
    ) -> Result<Engine, Failure> {
        let (password, become_password) = if extras.connects { passwords(&settings)? } else { (None, None) };
        let templar = self.vault.templar(&settings)?;
        let collections =
            Collections::new(templar.loader().clone(), &settings.collections_path, settings.collections_scan_sys_path);
        let mut catalog = Catalog::new(listed_modules(), collections, &settings);
        catalog.tolerates_absence = extras.tolerates_unknown_modules;
        use_plugins(catalog.plugins.clone());
        let (inventory, extra_vars) = self.inventory.load(&templar, &settings)?;
        let run_tags = Some(tag_list(&settings.tags_run, &extras.tags)).filter(|tags| !tags.is_empty());
        let run = RunInfo {
            check: extras.check,
            diff: extras.diff || settings.diff_always,
            forks: settings.forks,
            verbosity: settings.verbosity,
            limit: self.inventory.limit.clone().filter(|limit| !limit.is_empty()),
            inventory_sources: self.inventory.sources(&settings),
            run_tags: run_tags.unwrap_or_else(|| vec!["all".into()]),
            skip_tags: tag_list(&settings.tags_skip, &extras.skip_tags),
        };
        let store = Store::new(inventory, templar, settings, extra_vars, &run)?;
        if self.inventory.flush_cache {
            let hosts: Vec<_> = store.inventory().hosts().chain(store.inventory().host("localhost")).collect();
            hosts.into_iter().for_each(|host| store.clear_facts(host));
        }
        let RunInfo { check, diff, run_tags, skip_tags, .. } = run;
        let Extras { start_at_task, step, is_watched, resume, .. } = extras;
        let tags = TagFilter { run: run_tags, skip: skip_tags };
        let options = Options { check, diff, tags, start_at_task, step, is_watched, resume, password, become_password };
        Ok(Engine::new(store, catalog, options, reporters, Arc::new(Tty))?)
    }
}

fn tag_list(configured: &[String], given: &[String]) -> Vec<String> {
    let tags = configured.iter().chain(given).flat_map(|tags| tags.split(',')).map(|tag| tag.trim().to_owned());
    tags.collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

/// Refuses a `--limit` that leaves nothing of an inventory that has hosts.
pub fn check_hosts(engine: &Engine, pattern: &str) -> Result<()> {
    let store = engine.store();
    if store.inventory().hosts().next().is_none() {
        if store.settings.localhost_warning && !["localhost", "127.0.0.1", "::1"].contains(&pattern) {
            warn(Diagnostic::new(
                "provided hosts list is empty, only localhost is available. Note that the implicit localhost does not match 'all'",
            ));
        }
    } else if store.inventory().select(&["all"])?.is_empty() && store.inventory().select(&["localhost"])?.is_empty() {
        return Err(Diagnostic::new(
            "Specified inventory, host pattern and/or --limit leaves us with no hosts to target.",
        ));
    }
    Ok(())
}

/// The line that `-v` starts with.
pub fn announce(settings: &Settings) {
    if settings.verbosity > 0 {
        let file = settings.config_file.as_ref().map(|file| format!("Using {} as config file", file.display()));
        console::verbose(file.as_deref().unwrap_or("No config file found; using defaults"));
    }
}

async fn keep_ticking(engine: &Engine) {
    loop {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        engine.tick();
    }
}

/// Ctrl-C ends the commands that are running, and then the run.
pub fn execute(engine: &Engine, playbooks: &[Playbook]) -> Result<Exit, Failure> {
    let no_start = |error: std::io::Error| Diagnostic::new(format!("cannot start: {error}"));
    let runtime = tokio::runtime::Runtime::new().map_err(no_start)?;
    let exit = runtime.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt()).map_err(no_start)?;
        let exit = tokio::select! {
            ending = engine.run(playbooks) => ending.map(Exit::from).map_err(Failure::from),
            () = keep_ticking(engine) => unreachable!("ticks do not end"),
            _ = interrupt.recv() => Err(Failure(Exit::Interrupted, Diagnostic::new("User interrupted execution"))),
        };
        engine.close().await;
        exit
    });
    // A question on the terminal may still be waiting for its answer.
    runtime.shutdown_background();
    exit
}
