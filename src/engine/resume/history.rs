//! What an earlier run got done on each host, worked out from its journal.

use std::collections::{HashMap, HashSet, VecDeque};

use super::journal::{Entry, Saved, TaskKey};

#[derive(Default)]
pub(crate) struct History {
    pub hosts: HashMap<String, Past>,
}

#[derive(Default)]
pub(crate) struct Past {
    /// In order. Replaying takes them from the front.
    pub finished: VecDeque<Record>,
    /// The task that the host was in the middle of.
    pub open: Option<OpenTask>,
    /// It failed, or was lost.
    pub was_stopped: bool,
    /// The resumed run has gone past all that it finished.
    pub is_live: bool,
    /// The tasks whose withheld results a later task has asked for.
    pub wanted: Vec<String>,
    restarts: Vec<usize>,
}

pub(crate) struct Record {
    pub task: TaskKey,
    pub results: Vec<Saved>,
    pub looped: bool,
    stops_host: bool,
    /// What was known of it while it ran, in case it has to be run again.
    progress: Option<OpenTask>,
}

#[derive(Clone)]
pub(crate) struct OpenTask {
    pub task: TaskKey,
    /// The items that succeeded, each under its digest.
    pub items: Vec<(String, Saved)>,
    /// A call was sent and no answer was recorded. True if sending it again does no harm.
    pub unanswered: Option<bool>,
}

impl History {
    pub fn of(entries: Vec<Entry>) -> History {
        let mut history = History::default();
        for entry in entries {
            match entry {
                Entry::Sent { host, task, repeatable } => history.past(host).open(task).unanswered = Some(repeatable),
                Entry::Item { host, task, item, result } => {
                    let open = history.past(host).open(task);
                    open.unanswered = None;
                    open.items.push((item, result));
                }
                Entry::Finished { host, task, results, looped, stops_host } => {
                    let past = history.past(host);
                    let progress = past.open.take().map(|open| OpenTask { unanswered: None, ..open });
                    past.finished.push_back(Record { task, results, looped, stops_host, progress });
                }
                Entry::RestartAt { host, finished } => history.past(host).restarts.push(finished),
                Entry::CancelRestart { host } => drop(history.past(host).restarts.pop()),
                Entry::Wanted { host, title } => history.past(host).wanted.push(title),
                Entry::Edited { old, new } => {
                    let records = history.hosts.values_mut().flat_map(|past| &mut past.finished);
                    records
                        .filter(|record| record.task.digest == old)
                        .for_each(|record| record.task.digest.clone_from(&new));
                }
                Entry::Keep { host, finished } => history.past(host).keep(finished),
            }
        }
        for past in history.hosts.values_mut() {
            past.was_stopped |= past.open.is_some();
            past.keep(past.resume_point());
        }
        history
    }

    fn past(&mut self, host: String) -> &mut Past {
        self.hosts.entry(host).or_default()
    }
}

impl Past {
    fn open(&mut self, task: TaskKey) -> &mut OpenTask {
        let same = self.open.take().filter(|open| open.task.title == task.title);
        self.open.insert(same.unwrap_or(OpenTask { task, items: Vec::new(), unanswered: None }))
    }

    /// At the task that stopped the host, or at the start of a block whose `rescue` or `always` it did not get out of.
    fn resume_point(&self) -> usize {
        let failure = self.finished.iter().position(|record| record.stops_host);
        self.restarts.iter().copied().chain(failure).min().unwrap_or(self.finished.len())
    }

    fn keep(&mut self, count: usize) {
        if count < self.finished.len() {
            self.was_stopped = true;
            let is_block = self.restarts.iter().any(|start| *start <= count);
            let progress = self.finished.drain(count..).next().and_then(|record| record.progress).filter(|_| !is_block);
            self.open = self.open.take().filter(|open| open.unanswered == Some(false)).or(progress);
        }
        self.restarts.clear();
    }

    /// Where a task's record is. Tasks may have been edited, added or removed, but none of the `unchanged` is passed over.
    pub fn position_of(&self, task: &TaskKey, unchanged: &HashSet<String>) -> Option<usize> {
        let next = self.finished.front()?;
        if next.task.digest == task.digest {
            return Some(0);
        }
        let gone = self.finished.iter().take_while(|record| !unchanged.contains(&record.task.digest)).count();
        let mut reachable = self.finished.iter().take(gone + 1);
        reachable
            .clone()
            .position(|record| record.task.digest == task.digest)
            .or_else(|| reachable.by_ref().take(gone).position(|record| record.task.title == task.title))
    }
}
