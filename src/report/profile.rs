//! `--profile`: the slowest tasks.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::console::{self, PLAIN, Stream};
use crate::data::Origin;
use crate::engine::{Event, Reporter};

const TASKS_SHOWN: usize = 20;

pub(super) struct Profile {
    /// Standard error, when a program reads standard output.
    stream: Stream,
    /// The time since the latest result goes to the task that gives the next one.
    latest: RefCell<Instant>,
    times: RefCell<HashMap<(String, Option<Origin>), Duration>>,
}

impl Profile {
    pub fn new(stream: Stream) -> Profile {
        Profile { stream, latest: Instant::now().into(), times: RefCell::default() }
    }
}

impl Reporter for Profile {
    fn report(&self, event: &Event) {
        match event {
            Event::TaskStarted { .. } => drop(self.latest.replace(Instant::now())),
            Event::TaskFinished { task, .. } => {
                *self.times.borrow_mut().entry((task.title.clone(), task.origin)).or_default() +=
                    self.latest.replace(Instant::now()).elapsed();
            }
            Event::PlaybookFinished { .. } => {
                let mut times: Vec<_> = self.times.take().into_iter().collect();
                times.sort_by_key(|(_, time)| std::cmp::Reverse(*time));
                console::print(self.stream, &[(PLAIN, "Slowest tasks:")]);
                for ((title, origin), time) in times.into_iter().take(TASKS_SHOWN) {
                    let place = origin.map(|origin| format!("  {origin}")).unwrap_or_default();
                    console::print(
                        self.stream,
                        &[(PLAIN, &format!("{:8.2}s  {title}", time.as_secs_f64())), (console::FAINT, &place)],
                    );
                }
            }
            _ => {}
        }
    }
}
