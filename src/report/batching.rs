//! Fewer writes to a file or a pipe, when results come by the thousand.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::screen;
use crate::engine::{Event, Reporter, Status};

/// Results that come more slowly than this are written one by one.
const INTERVAL: Duration = Duration::from_millis(20);

/// Only results that changed nothing wait, and only until any other event, a tick included. So a run that is killed
/// has printed every change and every failure.
pub(super) struct Batching {
    reporter: Box<dyn Reporter>,
    flushed: Cell<Instant>,
}

impl Batching {
    pub fn new(reporter: Box<dyn Reporter>) -> Batching {
        Batching { reporter, flushed: Instant::now().into() }
    }
}

impl Reporter for Batching {
    fn report(&self, event: &Event) {
        screen::holding(|| self.reporter.report(event));
        let can_wait = matches!(event, Event::TaskFinished { verdict, .. } | Event::ItemFinished { verdict, .. }
            if matches!(verdict.status(), Status::Ok | Status::Skipped));
        if !can_wait || self.flushed.get().elapsed() > INTERVAL {
            screen::flush();
            self.flushed.set(Instant::now());
        }
    }
}
