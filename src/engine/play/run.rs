//! Playbooks, their plays and the plays' batches, one after another.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::batch::{Batch, BatchEnd};
use super::preflight::Purpose;
use crate::data::{Diagnostic, Value, warn};
use crate::engine::resume::journal::Journal;
use crate::engine::{Abort, Engine, Event};
use crate::playbook::{Play, Playbook};

/// How a run ended, if nothing aborted it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Succeeded,
    HostsFailed,
    HostsUnreachable,
}

/// Handlers that were notified and did not run, each with its hosts.
pub type Unhandled = BTreeMap<String, Vec<Arc<str>>>;

impl Engine {
    /// Closes the journal. For a run that did not succeed, says what it left undone and whether it can be resumed.
    pub fn wind_up(&self, has_succeeded: bool) -> (Unhandled, bool) {
        let journal = self.resumption.as_ref().map(|resumption| &resumption.journal);
        if has_succeeded {
            journal.into_iter().for_each(Journal::remove);
            return Default::default();
        }
        journal.into_iter().for_each(Journal::flush);
        (self.unhandled.take(), journal.is_some_and(Journal::is_usable))
    }

    pub async fn run(&self, playbooks: &[Playbook]) -> Result<Ending, Abort> {
        self.find_mistakes(playbooks, Purpose::Running)?;
        self.setters.find_in(playbooks);
        self.resumption.iter().for_each(|resumption| resumption.begin(playbooks));
        for playbook in playbooks {
            let ending = self.run_playbook(playbook).await?;
            self.dry_run.iter().for_each(|dry_run| self.emit(Event::Planned(&dry_run.plan.take())));
            self.write_retry_file(playbook);
            self.emit(Event::PlaybookFinished { stats: &self.stats.borrow() });
            if ending != Ending::Succeeded {
                return Ok(ending);
            }
        }
        if let (true, Some(name)) = (self.is_seeking.get(), &self.options.start_at_task) {
            let warning = Diagnostic::new(format!("No matching task \"{name}\" found."));
            warn(warning.help("--start-at-task can only follow static includes"));
        }
        Ok(Ending::Succeeded)
    }

    async fn run_playbook(&self, playbook: &Playbook) -> Result<Ending, Abort> {
        self.emit(Event::PlaybookStarted { path: &playbook.path });
        self.emit(Event::Detail(&format!("{} plays in {}", playbook.plays.len(), playbook.name)));
        for play in &playbook.plays {
            match self.run_play(play).await? {
                BatchEnd::TooManyFailed => return Ok(Ending::HostsFailed),
                BatchEnd::AllFailed => break,
                BatchEnd::Completed | BatchEnd::PlayEnded => {}
            }
        }
        Ok(match (self.unreachable.borrow().is_empty(), self.failed.borrow().is_empty()) {
            (false, _) => Ending::HostsUnreachable,
            (true, false) => Ending::HostsFailed,
            (true, true) => Ending::Succeeded,
        })
    }

    async fn run_play(&self, play: &Play) -> Result<BatchEnd, Abort> {
        self.ask_for_variables(play).await?;
        let plan = self.plan(play)?;
        let title = plan.title.trim();
        if plan.batches.is_empty() {
            self.emit(Event::PlayStarted { name: title, check: plan.check });
            self.emit(Event::NoHostsMatched);
        }
        let all_names: Value = plan.hosts.iter().map(|host| self.store.name(*host)).collect();
        let shared = &play.level.play;
        let as_loaded = shared.extent();
        for hosts in &plan.batches {
            self.emit(Event::PlayStarted { name: title, check: plan.check });
            let end = Batch::new(self, play, &plan, hosts, all_names.clone()).run().await?;
            if end != BatchEnd::Completed {
                return Ok(end);
            }
            // What one batch included is not the next one's.
            shared.shrink_to(as_loaded);
        }
        Ok(BatchEnd::Completed)
    }

    fn write_retry_file(&self, playbook: &Playbook) {
        if !self.settings().retry_files_enabled {
            return;
        }
        let (failed, unreachable) = (self.failed.borrow(), self.unreachable.borrow());
        let mut lines: Vec<_> =
            failed.union(&unreachable).map(|host| format!("{}\n", self.store.name(*host))).collect();
        lines.sort();
        let beside = playbook.path.with_extension("retry");
        let (Some(folder), Some(name), false) = (beside.parent(), beside.file_name(), lines.is_empty()) else { return };
        let folder = self.settings().retry_files_save_path.as_deref().unwrap_or(folder);
        let path = folder.join(name);
        match std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, lines.concat())) {
            Ok(()) => self.emit(Event::Notice(&format!("\tto retry, use: --limit @{}", path.display()))),
            Err(error) => warn(Diagnostic::new(format!("cannot write the retry file {}: {error}", path.display()))),
        }
    }
}
