//! Sending a loop's items in one trip, for the host to run in order.
//!
//! Unlike a guess, such a call is real. So it is sent only when nothing that the earlier items do can alter it: it reads
//! none of their results and no lookup. Commands never are, since after a crash nobody could say which of them ran.

use std::collections::VecDeque;

use super::lookahead::{Nature, WIDEST, is_plain, withhold_results};
use super::looping::Job;
use super::remote::Remote;
use crate::data::{Map, Marks, Result};
use crate::engine::Verdict;
use crate::modules::Effects;
use crate::playbook::{Keyword, is_command};
use crate::transport::{Parcel, Pending, Target};
use crate::wire::Pace;

/// Later items could read the facts that `hostname` returns. Like a command, the others do their work again when they
/// are repeated, as every item whose answer was lost would be.
const ONE_BY_ONE: [&str; 3] = ["hostname", "tempfile", "uri"];

/// What has been settled for the next items, with nothing for one that could not be sent after all.
#[derive(Default)]
pub(crate) struct Series {
    later: VecDeque<Option<Prospect<Pending>>>,
    current: Option<Prospect<Pending>>,
    /// An item could not be settled ahead, so the others are not tried.
    is_hopeless: bool,
}

/// An item's call, first as it is to be sent and then as it was.
enum Prospect<C> {
    Runs(C),
    Skips(Box<Verdict>),
}

impl<C> Prospect<C> {
    fn with_call<D>(self, exchange: impl FnOnce(C) -> Option<D>) -> Option<Prospect<D>> {
        match self {
            Prospect::Runs(call) => exchange(call).map(Prospect::Runs),
            Prospect::Skips(verdict) => Some(Prospect::Skips(verdict)),
        }
    }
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

    /// A condition is judged once. An item that came out otherwise the second time would run out of its order.
    pub fn skip_as_judged(&self) -> Result<Option<Verdict>> {
        match &self.series.borrow().current {
            Some(Prospect::Runs(_)) => Ok(None),
            Some(Prospect::Skips(verdict)) => Ok(Some(Verdict::clone(verdict))),
            None => self.skip_by_condition(),
        }
    }

    pub fn take_sent_ahead(&self) -> Option<Pending> {
        match self.series.borrow_mut().current.take()? {
            Prospect::Runs(pending) => Some(pending),
            Prospect::Skips(_) => None,
        }
    }

    fn can_go_in_series(&self) -> bool {
        let Some(module) = self.task.native_module().map(|module| module.declaration) else { return false };
        // Such a loop goes on over a new connection, with items that the old one might have run.
        let outlives_loss =
            self.task.level.values(Keyword::IgnoreUnreachable).next().is_some_and(|it| it.as_bool() != Some(false));
        module.effects != Effects::None
            && !ONE_BY_ONE.contains(&module.name)
            && !outlives_loss
            && self.task.register.iter().all(|registration| registration.expression.is_none())
            && !is_command(module.name)
            && self.engine.action_of(self.task).is_none_or(|action| action.conduct.calls_once)
            && is_plain(self.task)
            && self.task.level.values(Keyword::Async).next().is_none()
            && self.engine.dry_run.is_none()
            && self.open.borrow().is_none()
    }

    async fn send_series(&self, items: impl Iterator<Item = Map>) {
        let engine = self.engine;
        let (Ok(target), false) = engine.unseen(async { self.own_target() }).await else {
            self.series.borrow_mut().is_hopeless = true;
            return;
        };
        // While nothing changes, guessing serves better: it reaches past the loop, and needs no turn.
        let is_observing = engine.nature(self.task) == Nature::Observing;
        if engine.guess_width(&target).is_none_or(|width| is_observing && width > 0) || !self.take_free_fork() {
            return;
        }
        let (mut prospects, mut parcels) = (Vec::new(), Vec::new());
        for item in items {
            let (Some(prospect), false) = engine.unseen(self.prospect(item, &target)).await else { break };
            prospects.extend(prospect.with_call(|parcel| {
                parcels.push(parcel);
                Some(())
            }));
        }
        if !parcels.is_empty() {
            self.record_sending(true);
        }
        let mut sent = (!parcels.is_empty())
            .then(|| engine.connections.post(&target, parcels, Pace::InOrder))
            .into_iter()
            .flatten();
        let mut series = self.series.borrow_mut();
        series.is_hopeless = prospects.is_empty();
        series.later = prospects.into_iter().map(|prospect| prospect.with_call(|()| sent.next())).collect();
    }

    /// Nothing if it depends on the items before it, or would fail on the controller.
    async fn prospect(&self, mut variables: Map, target: &Target) -> Option<Prospect<Parcel>> {
        withhold_results(self.task, &mut variables);
        let job = self.job_with(self.round, &variables)?;
        let prospect = match job.skip_by_condition().ok()? {
            Some(verdict) => Prospect::Skips(verdict.into()),
            None => {
                job.keywords().bool(Keyword::NoLog).ok()?;
                job.attempts().ok()?;
                job.try_judging().ok()?;
                Prospect::Runs(Remote::rehearse(&job, target).await?)
            }
        };
        if let Some(label) = self.task.looping.as_ref().and_then(|looping| looping.control.get("label")) {
            job.templar().render(label, &job.scope).ok()?;
        }
        (job.check_reads().is_ok() && !job.vars.reads.include(Marks::WITHHELD)).then_some(prospect)
    }

    /// Renders what is rendered after an item has run, since a lookup there must come before the next item.
    fn try_judging(&self) -> Result<()> {
        for keyword in [Keyword::ChangedWhen, Keyword::FailedWhen] {
            self.first_false(self.task.level.entries(keyword))?;
        }
        self.keywords().bool(Keyword::IgnoreErrors)?;
        self.notifications().map(drop)
    }

    fn take_free_fork(&self) -> bool {
        let mut fork = self.fork.borrow_mut();
        *fork = fork.take().or_else(|| self.engine.forks.try_acquire().ok());
        fork.is_some()
    }
}
