//! Looking ahead: while one call is on its way, the next items and tasks are tried in check mode on the same trip.
//!
//! An answer is used only for a call that turns out exactly as it was guessed, and only if it found nothing to change.
//! Whatever could have had an effect in the meantime, on any host, drops every answer. So a wrong guess costs a little
//! work, and the order of effects is exactly what it would be without looking ahead.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::pin::pin;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures::future::{join_all, poll_fn};

use super::looping::Job;
use super::remote::Remote;
use crate::data::{Map, Marks, Value, without_warnings};
use crate::engine::Engine;
use crate::engine::play::round::Round;
use crate::modules::Effects;
use crate::playbook::{Keyword, Step, Task};
use crate::transport::{Endpoint, Target};
use crate::wire::{Call, Outcome, Pace};

/// The most calls that are guessed for one trip.
pub(super) const WIDEST: usize = 64;
/// Other programs change hosts too, so an answer does not keep.
const FRESH_FOR: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct Lookahead {
    /// Counts everything that may have had an effect.
    disturbances: Cell<u64>,
    /// Only for helpers that have answered before, so that a guess never logs in or becomes anyone.
    targets: RefCell<HashMap<Target, Answers, foldhash::fast::RandomState>>,
}

struct Answers {
    ready: Vec<(Call, Outcome)>,
    asked: (u64, Instant),
    /// How many calls to guess. It closes on a change and opens again while there is none, so that a run which
    /// changes everything wastes next to nothing.
    width: usize,
}

/// Whether a task can be tried ahead of its time.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Nature {
    /// It makes one call, which reads only its host's own state and acts only on a difference.
    Observing,
    /// It stays on the controller, and at most sets variables.
    Inert,
    Disturbing,
}

impl Engine {
    pub(crate) fn nature(&self, task: &Task) -> Nature {
        let Some(module) = task.native_module().map(|module| module.declaration) else { return Nature::Disturbing };
        match (module.effects, self.action_of(task)) {
            _ if task.level.values(Keyword::Async).next().is_some() => Nature::Disturbing,
            (Effects::Converges, action) if action.is_none_or(|action| action.conduct.calls_once) => Nature::Observing,
            (Effects::None, None) => Nature::Observing,
            _ if ["assert", "debug", "fail", "include_vars", "set_fact"].contains(&module.name) => Nature::Inert,
            _ => Nature::Disturbing,
        }
    }

    pub(crate) fn drop_answers(&self) {
        self.lookahead.disturbances.update(|count| count + 1);
    }

    pub(crate) fn epoch(&self) -> u64 {
        self.lookahead.disturbances.get() + self.templar().effects_so_far()
    }

    /// Work that must not show: it warns of nothing, and runs no lookup that has an effect. Also tells whether it
    /// asked for any lookup at all.
    pub(super) async fn unseen<T>(&self, work: impl Future<Output = T>) -> (T, bool) {
        let (templar, mut work, mut looked_up) = (self.templar(), pin!(work), false);
        let result = poll_fn(|context| {
            let before = templar.lookups_so_far();
            let polled = without_warnings(|| templar.without_effects(|| work.as_mut().poll(context)));
            looked_up |= templar.lookups_so_far() != before;
            polled
        });
        (result.await, looked_up)
    }

    /// The answer to a call that was guessed, if it still holds.
    pub(crate) fn take_answer(&self, target: &Target, call: &Call) -> Option<Outcome> {
        let mut targets = self.lookahead.targets.borrow_mut();
        let answers = targets.get_mut(target)?;
        if answers.asked.0 != self.epoch() || answers.asked.1.elapsed() > FRESH_FOR {
            answers.ready.clear();
        }
        let position = answers.ready.iter().position(|(guessed, _)| guessed == call)?;
        answers.ready.drain(..=position).next_back().map(|(_, outcome)| outcome)
    }

    /// Comes after each real call that was answered.
    pub(crate) fn note_answer(&self, target: &Target, has_changed: bool) {
        if target.endpoint == Endpoint::Local {
            return;
        }
        let mut targets = self.lookahead.targets.borrow_mut();
        match targets.get_mut(target) {
            Some(answers) => answers.width = if has_changed { 0 } else { (answers.width * 2 + 1).min(WIDEST) },
            None => {
                let width = if has_changed { 0 } else { WIDEST };
                targets.insert(target.clone(), Answers { ready: Vec::new(), asked: (0, Instant::now()), width });
            }
        }
    }

    /// How many calls are worth guessing. Nothing for a helper that has not answered yet.
    pub(super) fn guess_width(&self, target: &Target) -> Option<usize> {
        self.lookahead.targets.borrow().get(target).map(|answers| answers.width)
    }
}

/// The tasks that may come next, up to one that is sure to disturb or that decides what follows it.
pub(crate) fn upcoming(engine: &Engine, steps: &[Step], tasks: &mut Vec<Rc<Task>>) -> bool {
    steps.iter().all(|step| match step {
        _ if tasks.len() == WIDEST => false,
        Step::Block(block) => upcoming(engine, &block.body, tasks) && upcoming(engine, &block.always, tasks),
        Step::Role(_, own) => upcoming(engine, own, tasks),
        Step::Task(task) => {
            tasks.push(task.clone());
            engine.nature(task) != Nature::Disturbing || task.level.values(Keyword::When).next().is_some()
        }
    })
}

impl Job<'_> {
    /// Runs beside a real call to `target`. Guesses go in check mode, with hashes and no content.
    pub async fn look_ahead(&self, target: &Target) {
        let engine = self.engine;
        let Some(width @ 1..) = engine.guess_width(target) else { return };
        let asked = (engine.epoch(), Instant::now());
        let guessing = async {
            let jobs = self.guess_jobs(width);
            join_all(jobs.iter().map(|job| Remote::rehearse(job, target))).await
        };
        let calls: Vec<Call> = engine.unseen(guessing).await.0.into_iter().flatten().map(|(call, _)| call).collect();
        let probes = calls.iter().map(|call| (Call { live: false, ..call.to_probe() }, Vec::new())).collect();
        let pending = engine.connections.post(target, probes, Pace::SideBySide);
        let outcomes = join_all(pending.into_iter().map(|pending| pending.outcome(&|_| {}))).await;
        let answers = calls.into_iter().zip(outcomes).filter_map(|(call, outcome)| Some((call, outcome.ok()??)));
        // Only what the real call would answer too.
        let ready = answers.filter(|(call, it)| !it.failed && !it.skipped && (call.check || !it.changed)).collect();
        if let Some(answers) = engine.lookahead.targets.borrow_mut().get_mut(target) {
            (answers.ready, answers.asked) = (ready, asked);
        }
    }

    /// One job for each call that is known to come: this task's remaining items, then the next tasks'.
    fn guess_jobs(&self, width: usize) -> Vec<Job<'_>> {
        let mut unknown = Map::new();
        let mut jobs = Vec::new();
        let rounds = std::iter::once(self.round).chain(self.round.upcoming());
        for (distance, round) in rounds.enumerate() {
            if distance == 0 || round.task.looping.is_some() {
                withhold_results(&round.task, &mut unknown);
            }
            let Some(scout) = self.job_with(round, &unknown) else { break };
            match self.engine.nature(&round.task) {
                Nature::Observing if is_plain(&round.task) => {
                    let room = width - jobs.len();
                    let items = if distance == 0 { self.remaining_items(room) } else { scout.first_items(room) };
                    let of_item = |item: Map| self.job_with(round, &unknown).inspect(|job| job.vars.set_locals(&item));
                    jobs.extend(items.into_iter().filter_map(of_item).filter(Job::is_sure_to_run));
                }
                Nature::Disturbing if scout.is_sure_to_run() => break,
                _ => {}
            }
            withhold_results(&round.task, &mut unknown);
            if jobs.len() == width {
                break;
            }
        }
        jobs
    }

    pub(super) fn job_with<'a>(&'a self, round: &'a Round, unknown: &Map) -> Option<Job<'a>> {
        Job::new(self.engine, round, self.host).ok().inspect(|job| job.vars.set_locals(unknown))
    }

    /// A condition that reads what the tasks in between will set, on this host or another, is not known yet.
    fn is_sure_to_run(&self) -> bool {
        let reads = &self.vars.reads;
        matches!(self.skip_by_condition(), Ok(None)) && !reads.include(Marks::WITHHELD) && reads.other_host().is_none()
    }
}

/// Stands in for what a task will set, so that whatever reads it is known to be unknown.
pub(super) fn withhold_results(task: &Task, variables: &mut Map) {
    let names = task.variable_names().chain(["_task".into()]);
    variables.extend(names.map(|name| (name.into(), Value::NULL.marked(Marks::WITHHELD))));
}

/// It runs on its own host, once for each item, whenever its turn comes. Gathering facts is too dear to guess.
pub(super) fn is_plain(task: &Task) -> bool {
    let keywords = [Keyword::DelegateTo, Keyword::RunOnce, Keyword::Until, Keyword::Retries];
    keywords.iter().all(|keyword| task.level.values(*keyword).next().is_none())
        && task
            .looping
            .as_ref()
            .is_none_or(|looping| !["break_when", "pause"].iter().any(|key| looping.control.contains_key(*key)))
        && task.native_module().is_some_and(|module| module.declaration.name != "setup")
}
