//! Sending a loop's items in one trip, for the host to run in order.
//!
//! Unlike a guess, such a call is real. So it is sent only when nothing that the earlier items do can alter it: it reads
//! none of their results and no lookup. Commands never are, since after a crash nobody could say which of them ran.

use std::collections::VecDeque;

use super::lookahead::{Nature, WIDEST, is_plain, withhold_results};
use super::looping::Job;
use super::remote::Remote;
use crate::data::{Map, Marks};
use crate::modules::Effects;
use crate::playbook::{Keyword, is_command};
use crate::transport::{Parcel, Pending, Target};
use crate::wire::Pace;

/// What has been sent for the next items, with nothing for one that its condition skips.
#[derive(Default)]
pub(crate) struct Series {
    later: VecDeque<Option<Pending>>,
    current: Option<Pending>,
    /// An item could not be settled ahead, so the others are not tried.
    is_hopeless: bool,
}

enum Prospect {
    Runs(Box<Parcel>),
    Skips,
}

impl Job<'_> {
    /// Comes before each item, with the variables of the items from that one on.
    pub async fn advance_series(&self, items: impl ExactSizeIterator<Item = Map>) {
        let is_due = { self.series.borrow().later.is_empty() && !self.series.borrow().is_hopeless };
        if is_due && items.len() > 1 && self.can_go_in_series() {
            Box::pin(self.send_series(items.take(WIDEST))).await;
        }
        let mut series = self.series.borrow_mut();
        series.current = series.later.pop_front().flatten();
    }

    pub fn is_sent_ahead(&self) -> bool {
        self.series.borrow().current.is_some()
    }

    pub fn take_sent_ahead(&self) -> Option<Pending> {
        self.series.borrow_mut().current.take()
    }

    fn can_go_in_series(&self) -> bool {
        let Some(module) = self.task.native_module().map(|module| module.declaration) else { return false };
        // Later items could read the facts that `hostname` returns.
        module.effects != Effects::None
            && module.name != "hostname"
            && !is_command(module.name)
            && self.engine.action_of(self.task).is_none_or(|action| action.conduct.calls_once)
            && is_plain(self.task)
            && self.task.level.values(Keyword::Async).next().is_none()
            && self.engine.dry_run.is_none()
            && self.open.borrow().is_none()
    }

    async fn send_series(&self, items: impl Iterator<Item = Map>) {
        let engine = self.engine;
        let Ok(target) = self.own_target() else { return };
        // While nothing changes, guessing serves better: it reaches past the loop, and needs no turn.
        let is_observing = engine.nature(self.task) == Nature::Observing;
        if engine.guess_width(&target).is_none_or(|width| is_observing && width > 0) || !self.take_free_fork() {
            return;
        }
        let (mut runs, mut parcels) = (Vec::new(), Vec::new());
        for item in items {
            let (Some(prospect), false) = engine.unseen(self.prospect(item, &target)).await else { break };
            runs.push(matches!(prospect, Prospect::Runs(_)));
            if let Prospect::Runs(parcel) = prospect {
                parcels.push(*parcel);
            }
        }
        if !parcels.is_empty() {
            self.record_sending(true);
        }
        let mut sent = (!parcels.is_empty())
            .then(|| engine.connections.post(&target, parcels, Pace::InOrder))
            .into_iter()
            .flatten();
        let mut series = self.series.borrow_mut();
        series.is_hopeless = runs.is_empty();
        series.later = runs.into_iter().map(|runs| runs.then(|| sent.next()).flatten()).collect();
    }

    /// Nothing if it depends on the items before it, or would fail on the controller.
    async fn prospect(&self, mut variables: Map, target: &Target) -> Option<Prospect> {
        withhold_results(self.task, &mut variables);
        let job = self.job_with(self.round, &variables)?;
        let prospect = match job.skip_by_condition().ok()? {
            Some(_) => Prospect::Skips,
            None => {
                job.keywords().bool(Keyword::NoLog).ok()?;
                job.attempts().ok()?;
                Prospect::Runs(Remote::rehearse(&job, target).await?.into())
            }
        };
        (job.check_reads().is_ok() && !job.vars.reads.include(Marks::WITHHELD)).then_some(prospect)
    }

    fn take_free_fork(&self) -> bool {
        let mut fork = self.fork.borrow_mut();
        *fork = fork.take().or_else(|| self.engine.forks.try_acquire().ok());
        fork.is_some()
    }
}
