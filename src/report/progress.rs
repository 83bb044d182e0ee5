//! The lines at the foot of a terminal that show what a slow task is doing.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::{console, masking};
use crate::engine::{Event, Reporter};

/// A quick task draws nothing.
const PATIENCE: Duration = Duration::from_millis(400);
const HOSTS_SHOWN: usize = 6;

#[derive(Default)]
pub(super) struct Progress(RefCell<State>);

#[derive(Default)]
struct State {
    title: String,
    /// Unknown when hosts go at their own pace.
    total: Option<usize>,
    done: usize,
    running: HashMap<String, (Instant, String)>,
}

impl Reporter for Progress {
    fn report(&self, event: &Event) {
        let mut state = self.0.borrow_mut();
        let mut note = |host: &str, text: String| {
            state.running.entry(host.into()).or_insert((Instant::now(), String::new())).1 = text
        };
        match *event {
            Event::TaskStarted { task, hosts } => {
                *state = State { title: task.title.clone(), total: Some(hosts), ..State::default() }
            }
            Event::HostWorking { task, host } => {
                let doing = if state.total.is_some() { String::new() } else { task.title.clone() };
                state.running.entry(host.into()).or_insert((Instant::now(), doing));
            }
            Event::Output { host, line, .. } if !line.trim().is_empty() => note(host, masking::text(line).into()),
            Event::Transferred { host, bytes } => note(host, format!("{:.1} MB transferred", bytes as f64 / 1e6)),
            Event::Retrying { host, retries_left, .. } => note(host, format!("retrying, {retries_left} left")),
            Event::TaskFinished { host, .. } => {
                state.running.remove(host);
                state.done += 1;
                if state.running.is_empty() {
                    console::set_footer(&[]);
                }
            }
            Event::Tick => console::set_footer(&state.lines()),
            _ => {}
        }
    }
}

impl State {
    fn lines(&self) -> Vec<String> {
        let Some(longest) =
            self.running.values().map(|(since, _)| since.elapsed()).max().filter(|time| *time > PATIENCE)
        else {
            return Vec::new();
        };
        let done = self.total.map(|total| format!("{} of {total} done, ", self.done)).unwrap_or_default();
        let mut lines = vec![format!("{}  {done}{} running  {}", clock(longest), self.running.len(), self.title)];
        let hosts = self.running.iter().k_smallest_by_key(HOSTS_SHOWN, |(_, (since, _))| *since);
        let width = hosts.clone().map(|(host, _)| host.chars().count()).max().unwrap_or_default();
        lines.extend(hosts.map(|(host, (since, note))| format!("  {host:width$}  {}  {note}", clock(since.elapsed()))));
        lines.extend(
            self.running
                .len()
                .checked_sub(HOSTS_SHOWN)
                .filter(|more| *more > 0)
                .map(|more| format!("  and {more} more")),
        );
        lines
    }
}

fn clock(time: Duration) -> String {
    format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60)
}
