//! Calls that arrive together, ahead of their time.

use std::io;
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope};

use super::Server;
use super::call::Caller;
use crate::wire::{Pace, Posted, Progress, lock};

/// Most such calls take less time than starting a thread does, but a few wait for a program.
const WORKERS: usize = 3;

impl Server {
    pub(super) fn start_batch<'s>(
        &'s self,
        calls: Vec<Posted>,
        pace: Pace,
        scope: &'s Scope<'s, '_>,
    ) -> io::Result<()> {
        let callers: Vec<_> = calls.into_iter().map(|posted| self.admit(posted)).collect();
        match pace {
            Pace::InOrder => drop(thread::Builder::new().spawn_scoped(scope, move || self.run_in_order(callers))?),
            Pace::SideBySide if self.startup.have_changed() => callers.iter().for_each(|caller| self.pass_over(caller)),
            Pace::SideBySide => {
                let workers = callers.len().min(WORKERS);
                let waiting = Arc::new(Mutex::new(callers.into_iter()));
                for waiting in std::iter::repeat_n(waiting, workers) {
                    let next = move || lock(&waiting).next();
                    thread::Builder::new().spawn_scoped(scope, move || self.run_together(std::iter::from_fn(next)))?;
                }
            }
        }
        Ok(())
    }

    fn run_together<'c>(&self, callers: impl Iterator<Item = Caller<'c>>) {
        let mut answers = Vec::new();
        for caller in callers {
            self.output.gather(&mut answers, caller.answer(), true);
            self.dismiss(&caller);
        }
        self.output.gather(&mut answers, Vec::new(), false);
    }

    fn run_in_order(&self, callers: Vec<Caller>) {
        let mut goes_on = true;
        for caller in callers {
            goes_on = goes_on && lock(&self.calls).contains_key(&caller.id) && !self.startup.have_changed();
            if goes_on {
                goes_on = self.answer(&caller);
            } else {
                self.pass_over(&caller);
            }
        }
    }

    fn pass_over(&self, caller: &Caller) {
        self.dismiss(caller);
        // This fails only when nobody is left to tell.
        let _ = self.output.report(caller.id, Progress::Stale);
    }
}
