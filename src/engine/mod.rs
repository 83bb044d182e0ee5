//! Runs plays. One walk goes down a play's tree with a set of hosts; a strategy only decides which hosts walk together.

mod dry_run;
mod event;
mod inspection;
mod play;
mod resume;
mod stats;
mod task;
mod verdict;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::Semaphore;

pub use dry_run::forecast::{Forecast, Plan};
pub use event::{AsyncState, Event, Reporter, TaskLabel};
pub use inspection::{Explanation, Inspection};
pub use play::plan::{PlayPlan, listed_modules};
pub use play::run::{Ending, Unhandled};
pub use resume::replay::ResumeOptions;
pub use stats::{Counts, Stats};
pub use verdict::{Status, Verdict};

use crate::actions::{ACTIONS, Action, Shared};
use crate::data::{Diagnostic, Result};
use crate::inventory::HostId;
use crate::playbook::{Catalog, Level, LoadError, Reader, TagFilter};
use crate::settings::Settings;
use crate::template::{Scope, Templar};
use crate::transport::{Connections, Password, Terminal};
use crate::vars::{Place, Store, Subject, TaskVars};

/// What the command line chose, beyond the settings that it overrides.
pub struct Options {
    pub check: bool,
    pub diff: bool,
    pub tags: TagFilter,
    pub start_at_task: Option<String>,
    pub step: bool,
    /// Someone watches commands' output as it comes.
    pub is_watched: bool,
    /// None keeps no journal.
    pub resume: Option<ResumeOptions>,
    pub password: Option<Password>,
    pub become_password: Option<Password>,
}

/// Why a whole run stops at once.
#[derive(Debug, thiserror::Error)]
pub enum Abort {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Run(#[from] Diagnostic),
}

pub struct Engine {
    store: Rc<Store>,
    catalog: Catalog,
    options: Options,
    reporters: Vec<Box<dyn Reporter>>,
    terminal: Arc<dyn Terminal>,
    connections: Connections,
    actions: HashMap<&'static str, &'static Action>,
    shared: Shared,
    /// Held by each host that runs a command or makes a change.
    forks: Semaphore,
    stats: RefCell<Stats>,
    failed: RefCell<HashSet<HostId>>,
    unreachable: RefCell<HashSet<HostId>>,
    /// `--start-at-task` has not been reached yet.
    is_seeking: Cell<bool>,
    is_stepping: Cell<bool>,
    dry_run: Option<dry_run::forecast::DryRun>,
    lookahead: task::lookahead::Lookahead,
    setters: play::setters::Setters,
    resumption: Option<resume::replay::Resumption>,
    unhandled: RefCell<Unhandled>,
}

impl Engine {
    pub fn new(
        store: Store,
        catalog: Catalog,
        mut options: Options,
        reporters: Vec<Box<dyn Reporter>>,
        terminal: Arc<dyn Terminal>,
    ) -> Result<Engine> {
        Ok(Engine {
            dry_run: options.check.then(Default::default),
            lookahead: Default::default(),
            setters: Default::default(),
            resumption: options.resume.take().map(resume::replay::Resumption::new).transpose()?,
            unhandled: RefCell::default(),
            connections: Connections::new(terminal.clone()),
            actions: ACTIONS.iter().map(|action| (action.declaration.name, *action)).collect(),
            shared: Shared::default(),
            forks: Semaphore::new(store.settings.forks.min(Semaphore::MAX_PERMITS)),
            stats: RefCell::default(),
            failed: RefCell::default(),
            unreachable: RefCell::default(),
            is_seeking: Cell::new(options.start_at_task.is_some()),
            is_stepping: Cell::new(options.step),
            store: Rc::new(store),
            catalog,
            options,
            reporters,
            terminal,
        })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Lends out what loading needs, before the run or for an include.
    pub fn reading<T>(&self, read: impl FnOnce(&Reader) -> T) -> T {
        let scope_at = |level: &Rc<Level>| self.hostless_scope(level);
        read(&Reader {
            templar: self.templar(),
            catalog: &self.catalog,
            settings: self.settings(),
            scope_at: &scope_at,
        })
    }

    /// Delivers pending cancellations and hangs up.
    pub async fn close(&self) {
        self.connections.close().await;
    }

    /// Lets a progress display redraw itself.
    pub fn tick(&self) {
        self.emit(Event::Tick);
    }

    fn hostless_scope(&self, level: &Rc<Level>) -> Result<Scope> {
        Ok(TaskVars::new(&self.store, &Rc::new(Place::new(level, None, None)), Subject::Nobody)?)
    }

    fn templar(&self) -> &Templar {
        &self.store.templar
    }

    fn settings(&self) -> &Settings {
        &self.store.settings
    }

    fn emit(&self, event: Event) {
        self.reporters.iter().for_each(|reporter| reporter.report(&event));
    }

    /// Asks on the terminal without holding up the hosts that are at work.
    async fn ask(&self, prompt: String, echo: bool) -> Option<String> {
        self.drop_answers();
        let terminal = self.terminal.clone();
        tokio::task::spawn_blocking(move || terminal.ask(&prompt, echo)).await.ok().flatten()
    }
}
