//! Ansible's `json` and `junit` callbacks, which keep every result and write one document when a playbook ends.

mod json;
mod junit;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::masking;
use crate::data::{self, Map, Value};
use crate::engine::{Event, Reporter, Status, TaskLabel, Verdict};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Json,
    Junit,
}

pub(super) struct Document {
    format: Format,
    playbook: RefCell<PathBuf>,
    plays: RefCell<Vec<Play>>,
}

struct Play {
    name: String,
    start: Timestamp,
    tasks: Vec<Task>,
    /// Where in `tasks` each has last begun.
    latest: HashMap<TaskLabel, usize>,
}

impl Play {
    fn begin(&mut self, label: &TaskLabel, start: Timestamp) -> usize {
        self.latest.insert(label.clone(), self.tasks.len());
        self.tasks.push(Task { label: label.clone(), start, results: Vec::new() });
        self.tasks.len() - 1
    }
}

struct Task {
    label: TaskLabel,
    start: Timestamp,
    results: Vec<HostResult>,
}

struct HostResult {
    host: String,
    status: Status,
    is_ignored: bool,
    end: Timestamp,
    values: Map,
}

impl Reporter for Document {
    fn report(&self, event: &Event) {
        let mut plays = self.plays.borrow_mut();
        let start = Timestamp::now();
        match (event, plays.last_mut()) {
            (Event::PlaybookStarted { path }, _) => drop(self.playbook.replace(path.into())),
            (Event::PlayStarted { name, .. }, _) => {
                plays.push(Play { name: (*name).into(), start, tasks: Vec::new(), latest: HashMap::new() })
            }
            (Event::TaskStarted { task, .. }, Some(play)) => _ = play.begin(task, start),
            (Event::TaskFinished { task, host, verdict }, Some(play)) => {
                let result = HostResult {
                    host: (*host).into(),
                    status: verdict.status(),
                    is_ignored: verdict.is_ignored,
                    end: start,
                    values: values(verdict),
                };
                let index = play.latest.get(*task).copied().unwrap_or_else(|| play.begin(task, start));
                play.tasks[index].results.push(result);
            }
            (Event::PlaybookFinished { stats }, _) if self.format == Format::Json => {
                json::print(&std::mem::take(&mut *plays), stats)
            }
            (Event::PlaybookFinished { .. }, _) => junit::write(&self.playbook.borrow(), &std::mem::take(&mut *plays)),
            _ => {}
        }
    }
}

fn values(verdict: &Verdict) -> Map {
    let mut values = masking::map(verdict.shown()).with("changed", verdict.result.changed);
    let flags = [("failed", verdict.result.failed), ("skipped", verdict.result.skipped)];
    values.extend(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| (name.into(), true.into())));
    values.extend(verdict.items.iter().map(|items| ("results".into(), items.iter().map(self::values).collect())));
    values
}

fn pretty(value: impl Into<Value>) -> String {
    let style = data::json::Style { indent: Some("    ".into()), sort_keys: true, ..Default::default() };
    data::json::dump(&value.into(), &style)
}

impl Document {
    pub fn new(format: Format) -> Document {
        Document { format, playbook: RefCell::default(), plays: RefCell::default() }
    }
}
