//! Keeping the journal during a run, and replaying it under `--resume`.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::history::{History, OpenTask};
use super::journal::{Entry, Flag, Journal, Saved, TaskKey};
use super::saving::digest;
use crate::data::{Diagnostic, Map, Marks, Origin, Result, Value, secrets};
use crate::engine::play::round::{Finished, Round};
use crate::engine::task::looping::Job;
use crate::engine::{Engine, Status, Verdict};
use crate::inventory::HostId;
use crate::playbook::{Playbook, Task, visit_tasks};

#[derive(Default)]
pub struct ResumeOptions {
    pub journal: PathBuf,
    pub resume: bool,
    /// Tasks, by title, that the user has chosen to run again, and to take as done.
    pub rerun: Vec<String>,
    pub skip: Vec<String>,
}

pub(crate) struct Resumption {
    pub journal: Journal,
    options: ResumeOptions,
    history: RefCell<History>,
    /// How many tasks the journal holds for each host.
    counts: RefCell<HashMap<HostId, usize>>,
    /// The digests of the tasks as they are written now.
    current: RefCell<HashSet<String>>,
    /// The old digests that the journal has been told the new ones of.
    edited: RefCell<HashSet<String>>,
    /// Nothing has run yet, so an edited task can still refuse the whole run.
    is_strict: Cell<bool>,
    /// The task behind each withheld result, whose origin is that task's.
    withheld: RefCell<HashMap<Origin, String>>,
}

impl Resumption {
    pub fn new(options: ResumeOptions) -> Result<Resumption> {
        let path = options.journal.clone();
        let (journal, entries) = if options.resume { Journal::reopen(path)? } else { (Journal::new(path), Vec::new()) };
        let history = History::of(entries);
        let is_chosen = |title: &String| options.rerun.contains(title) || options.skip.contains(title);
        let open = history.hosts.iter().filter_map(|(host, past)| Some((host, past.open.as_ref()?)));
        if let Some((host, open)) = open
            .filter(|(_, open)| open.unanswered == Some(false) && !is_chosen(&open.task.title))
            .min_by_key(|(host, _)| *host)
        {
            let title = &open.task.title;
            return Err(Diagnostic::new(format!(
                "the task '{title}' was started on {host}, and its outcome is unknown"
            ))
            .help(choices(title)));
        }
        Ok(Resumption {
            is_strict: Cell::new(options.resume),
            history: history.into(),
            counts: RefCell::default(),
            current: RefCell::default(),
            edited: RefCell::default(),
            withheld: RefCell::default(),
            journal,
            options,
        })
    }

    pub fn begin(&self, playbooks: &[Playbook]) {
        if !self.options.resume {
            return;
        }
        let mut current = self.current.borrow_mut();
        for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
            let parts = play.sections.iter().chain([&play.gathering]);
            parts.for_each(|steps| visit_tasks(steps, &mut |task| current.extend([digest(&task.written)])));
            current.extend(play.level.play.handlers.borrow().iter().flatten().map(|handler| digest(&handler.written)));
        }
    }

    /// Whether a host has used up its past. The first time, the journal is told how much of that past counts.
    fn is_live(&self, host: HostId, name: &str) -> bool {
        let mut history = self.history.borrow_mut();
        let Some(past) = history.hosts.get_mut(name) else { return true };
        if past.finished.is_empty() && !std::mem::replace(&mut past.is_live, true) {
            self.journal.add(&Entry::Keep { host: name.into(), finished: self.count(host) });
        }
        past.is_live
    }

    fn count(&self, host: HostId) -> usize {
        self.counts.borrow().get(&host).copied().unwrap_or(0)
    }
}

fn choices(title: &str) -> String {
    let title = crate::compat::shell_words::quote(title);
    format!(
        "look at the host, then add --rerun-task {title} to run it again, or --skip-task {title} to take it as done"
    )
}

impl Round {
    pub fn key(&self) -> &TaskKey {
        self.key.get_or_init(|| TaskKey { title: self.task.written_title(), digest: digest(&self.task.written) })
    }
}

/// What the journal says to do with a task on a host.
pub(crate) enum Replay {
    Done(Box<Verdict>),
    /// Run it without recording it, as the journal holds later tasks of this host already.
    Again,
    /// Run it and record it. Some of it may have been done before.
    Live(Option<OpenTask>),
}

impl Job<'_> {
    pub fn replay(&self) -> Replay {
        let Some(resumption) = self.engine.resumed() else { return Replay::Live(None) };
        let (key, options) = (self.round.key(), &resumption.options);
        let is_live = resumption.is_live(self.host, &self.host_name);
        let mut history = resumption.history.borrow_mut();
        let Some(past) = history.hosts.get_mut(&*self.host_name) else { return Replay::Live(None) };
        if is_live {
            return Replay::Live(past.open.take_if(|open| open.task.title == key.title));
        }
        let Some(position) = past.position_of(key, &resumption.current.borrow()) else { return Replay::Again };
        *resumption.counts.borrow_mut().entry(self.host).or_default() += position + 1;
        let record = past.finished.drain(..=position).next_back().expect("the position is within the records");
        let has = |flag| record.results.iter().any(|saved| saved.flags.contains(&flag));
        if record.task.digest != key.digest && resumption.edited.borrow_mut().insert(record.task.digest.clone()) {
            resumption.journal.add(&Entry::Edited { old: record.task.digest.clone(), new: key.digest.clone() });
        }
        let is_wanted = past.was_stopped || past.wanted.contains(&key.title);
        if has(Flag::Recomputed) || (has(Flag::Withheld) && is_wanted && options.rerun.contains(&key.title)) {
            return Replay::Again;
        }
        let mut parts: Vec<_> = record.results.iter().map(|saved| self.restore(saved)).collect();
        let mut verdict = if record.looped { Verdict::of_loop(parts) } else { parts.pop().unwrap_or_default() };
        verdict.is_withheld = has(Flag::Withheld) && !options.skip.contains(&key.title);
        verdict.is_replayed = true;
        resumption
            .withheld
            .borrow_mut()
            .extend(self.task.origin.filter(|_| verdict.is_withheld).map(|origin| (origin, key.title.clone())));
        Replay::Done(verdict.into())
    }

    fn restore(&self, saved: &Saved) -> Verdict {
        let mut verdict = self.engine.restore(saved);
        if saved.notify.contains(&None) {
            verdict.notify = self.notifications().unwrap_or(verdict.notify);
        }
        verdict
    }

    /// What the interrupted task already knows of an item, or of itself when it has no loop.
    pub fn replay_item(&self, item: Option<&Value>) -> Option<Verdict> {
        let resumption = self.engine.resumption.as_ref()?;
        let mut open = self.open.borrow_mut();
        let open = open.as_mut()?;
        let wanted = item.map(|item| self.item_key(item));
        if let Some(position) = open.items.iter().position(|(done, _)| Some(done) == wanted.as_ref()) {
            return Some(Verdict { is_replayed: true, ..self.restore(&open.items.remove(position).1) });
        }
        let is_taken_as_done = open.unanswered == Some(false) && resumption.options.skip.contains(&open.task.title);
        open.unanswered.take_if(|_| is_taken_as_done)?;
        let mut verdict =
            Verdict::of(crate::actions::TaskResult::of(Map::new().with("msg", "taken as done by --skip-task")));
        verdict.result.changed = true;
        verdict.notify = self.notifications().unwrap_or_default();
        Some(verdict)
    }

    /// Secret items all have the same key, and so match by their order, since a digest could be tried against guesses.
    fn item_key(&self, item: &Value) -> String {
        if self.is_no_log() || secrets::are_in(item) { String::new() } else { digest(item) }
    }

    /// A module that was cut off may have made its change, and its handlers must not be lost.
    pub fn may_have_changed_before(&self) -> bool {
        self.open.borrow().as_ref().is_some_and(|open| open.unanswered == Some(true))
    }

    /// Comes before a call that can change the host.
    pub fn record_sending(&self, repeatable: bool) {
        let Some(resumption) = self.engine.resumption.as_ref().filter(|_| self.is_recorded.get()) else { return };
        if !repeatable || self.task.level.values(crate::playbook::Keyword::Notify).next().is_some() {
            resumption.journal.add(&Entry::Sent {
                host: self.host_name.to_string(),
                task: self.round.key().clone(),
                repeatable,
            });
            resumption.journal.flush();
        }
    }

    pub fn record_item(&self, item: &Value, verdict: &Verdict) {
        let Some(resumption) = self.engine.resumption.as_ref().filter(|_| self.is_recorded.get()) else { return };
        if !verdict.is_replayed
            && (verdict.status() == Status::Changed || (verdict.status() == Status::Ok && self.round.label.is_command))
        {
            let (host, task) = (self.host_name.to_string(), self.round.key().clone());
            let result = self.engine.save(self.task, verdict);
            if !result.flags.contains(&Flag::Recomputed) {
                resumption.journal.add(&Entry::Item { host, task, item: self.item_key(item), result });
                resumption.journal.flush();
            }
        }
    }

    pub fn record(&self, finished: &Finished) {
        let Some(resumption) = self.engine.resumption.as_ref().filter(|_| self.is_recorded.get()) else { return };
        let verdict = &finished.verdict;
        let stops_host = !verdict.is_ignored
            && (verdict.status() == Status::Unreachable || (verdict.result.failed && !self.round.is_rescuable));
        // With no answer, the task stays open.
        if stops_host && verdict.parts().iter().any(|part| part.is_outcome_unknown) {
            return;
        }
        let results = verdict.parts().iter().map(|part| self.engine.save(self.task, part)).collect();
        let (host, task) = (self.host_name.to_string(), self.round.key().clone());
        resumption.journal.add(&Entry::Finished { host, task, results, looped: verdict.items.is_some(), stops_host });
        *resumption.counts.borrow_mut().entry(self.host).or_default() += 1;
        if self.fork.borrow().is_some() {
            resumption.journal.flush();
        }
    }

    /// A task that has read a result which the journal left out must not go on as if it had it.
    pub fn refuse_withheld(&self) -> Result<()> {
        let Some(resumption) = self.engine.resumed().filter(|_| self.vars.reads.include(Marks::WITHHELD)) else {
            return Ok(());
        };
        let title = self
            .vars
            .reads
            .stand_in()
            .and_then(|origin| resumption.withheld.borrow().get(&origin).cloned())
            .unwrap_or_default();
        for host in self.vars.reads.other_host().into_iter().chain([self.host]) {
            resumption
                .journal
                .add(&Entry::Wanted { host: self.engine.store.name(host).to_string(), title: title.clone() });
        }
        let error = Diagnostic::new(format!(
            "this needs the result of the task '{title}', which was secret and so was not recorded"
        ));
        Err(error.at(self.task.origin).help(choices(&title)))
    }
}

impl Engine {
    fn resumed(&self) -> Option<&Resumption> {
        self.resumption.as_ref().filter(|resumption| resumption.options.resume)
    }

    /// Whether the host is still going through what it did in an earlier run.
    pub(crate) fn is_replaying(&self, host: HostId) -> bool {
        let has_past = |resumption: &Resumption| {
            resumption.history.borrow().hosts.get(&*self.store.name(host)).is_some_and(|past| !past.finished.is_empty())
        };
        self.resumed().is_some_and(has_past)
    }

    pub(crate) fn has_record(&self, host: HostId, round: &Round) -> bool {
        let Some(resumption) = self.resumed() else { return false };
        let history = resumption.history.borrow();
        let past = history.hosts.get(&*self.store.name(host));
        past.is_some_and(|past| past.position_of(round.key(), &resumption.current.borrow()).is_some())
    }

    /// Until the first task runs again, the hosts that have work left must meet exactly the tasks that they finished.
    pub(crate) fn refuse_changed_past(&self, round: &Round, hosts: &[HostId]) -> Result<()> {
        let Some(resumption) = self.resumed().filter(|resumption| resumption.is_strict.get()) else { return Ok(()) };
        let history = resumption.history.borrow();
        let any_stopped = history.hosts.values().any(|past| past.was_stopped);
        let mut changed = None;
        for name in hosts.iter().map(|host| self.store.name(*host)) {
            let Some((past, next)) = history.hosts.get(&*name).and_then(|past| Some((past, past.finished.front()?)))
            else {
                resumption.is_strict.set(false);
                return Ok(());
            };
            if next.task.digest != round.key().digest && (past.was_stopped || !any_stopped) {
                changed = Some(changed_since(&round.task, &next.task, &name));
            }
        }
        changed.map_or(Ok(()), Err)
    }

    /// How far each host has come, for `restart_at`.
    pub(crate) fn positions(&self, hosts: &[HostId]) -> HashMap<HostId, usize> {
        self.resumption
            .iter()
            .flat_map(|resumption| hosts.iter().map(|host| (*host, resumption.count(*host))))
            .collect()
    }

    /// With a position, a resumed run takes the host back to it. With none, that is cancelled.
    pub(crate) fn restart_at(&self, host: HostId, position: Option<usize>) {
        let name = self.store.name(host).to_string();
        let Some(resumption) = self.resumption.as_ref().filter(|resumption| resumption.is_live(host, &name)) else {
            return;
        };
        let host = name;
        resumption.journal.add(&match position {
            Some(finished) => Entry::RestartAt { host, finished },
            None => Entry::CancelRestart { host },
        });
    }
}

fn changed_since(task: &Task, recorded: &TaskKey, host: &str) -> Diagnostic {
    let message = format!(
        "cannot resume, because the playbook has changed here: {host} finished another '{}' at this point",
        recorded.title
    );
    Diagnostic::new(message)
        .at(task.origin)
        .help("only the failed task and later ones may change; undo the edit, or run without --resume")
}
