//! Turns what a call does meanwhile into events.

use std::cell::{Cell, RefCell};

use super::looping::Job;
use crate::engine::Event;
use crate::transport::Activity;

/// Only whole lines go out, so that a secret is never split between two. A longer one than this is left out.
const LONGEST_LINE: usize = 64 << 10;

pub(crate) struct Watcher<'w, 'j> {
    job: &'w Job<'j>,
    /// The unfinished line of stdout, and of stderr.
    partial: RefCell<[Vec<u8>; 2]>,
    transferred: Cell<u64>,
}

impl<'w, 'j> Watcher<'w, 'j> {
    pub fn new(job: &'w Job<'j>) -> Self {
        Watcher { job, partial: RefCell::default(), transferred: Cell::default() }
    }

    pub fn see(&self, activity: Activity) {
        match activity {
            Activity::Transferred(bytes) => {
                self.transferred.update(|total| total.saturating_add(bytes as u64));
                self.job.engine.emit(Event::Transferred { host: &self.job.host_name, bytes: self.transferred.get() });
            }
            Activity::Output { is_error, bytes } => {
                let partial = &mut self.partial.borrow_mut()[usize::from(is_error)];
                for piece in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
                    if partial.len() <= LONGEST_LINE {
                        partial.extend_from_slice(piece);
                    }
                    if piece.ends_with(b"\n") || piece.ends_with(b"\r") {
                        self.end_line(partial);
                    }
                }
            }
        }
    }

    pub fn finish(self) {
        self.partial.borrow_mut().iter_mut().for_each(|partial| self.end_line(partial));
    }

    fn end_line(&self, partial: &mut Vec<u8>) {
        let line = if partial.len() > LONGEST_LINE {
            "(a very long line)".into()
        } else {
            String::from_utf8_lossy(partial.trim_ascii_end())
        };
        if !line.is_empty() {
            self.job.engine.emit(Event::Output { task: &self.job.round.label, host: &self.job.host_name, line: &line });
        }
        partial.clear();
    }
}
