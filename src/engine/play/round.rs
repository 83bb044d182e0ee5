//! One task on all the hosts that reach it together.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::Semaphore;

use super::batch::{Batch, Standing};
use super::walk::Frame;
use crate::data::{Diagnostic, Map, Result, Value, secrets, warn};
use crate::engine::resume::journal::TaskKey;
use crate::engine::task::lookahead::{self, Nature};
use crate::engine::task::looping::Job;
use crate::engine::{Abort, Counts, Event, Status, TaskLabel, Verdict};
use crate::inventory::HostId;
use crate::playbook::{Keyword, Keywords, Operation, Task, is_command};
use crate::template::Scope;
use crate::transport::Target;
use crate::vars::{Place, Subject, TaskVars};

/// What is the same for every host. The first host's variables decide it.
pub(crate) struct Round {
    pub task: Rc<Task>,
    pub place: Rc<Place>,
    pub label: TaskLabel,
    /// The task's own, rendered.
    name: Option<Arc<str>>,
    pub runs_once: bool,
    pub is_rescuable: bool,
    /// How the journal knows the task, worked out when first needed.
    pub key: OnceCell<TaskKey>,
    /// The tasks that may follow, and their rounds once a host has looked ahead.
    later: Vec<Rc<Task>>,
    upcoming: OnceCell<Vec<Round>>,
    errors_are_fatal: bool,
    throttle: Option<Rc<Semaphore>>,
    /// What each `delegate_to` that is no host's name turned out to be.
    pub delegates: RefCell<HashMap<String, Subject>>,
    /// Each host's, if it is the same for every item.
    pub targets: RefCell<HashMap<HostId, Target>>,
}

impl Round {
    fn plain(task: &Rc<Task>, place: Rc<Place>) -> Round {
        Round {
            name: None,
            task: task.clone(),
            place,
            label: TaskLabel::default(),
            runs_once: false,
            is_rescuable: false,
            key: OnceCell::new(),
            later: Vec::new(),
            upcoming: OnceCell::new(),
            errors_are_fatal: false,
            throttle: None,
            delegates: RefCell::default(),
            targets: RefCell::default(),
        }
    }

    pub fn upcoming(&self) -> &[Round] {
        self.upcoming.get_or_init(|| {
            self.later.iter().map(|task| Round::plain(task, Rc::new(self.place.of_sibling(task)))).collect()
        })
    }
}

/// A host's result, which takes effect once every host has its own.
pub(crate) struct Finished {
    pub host: HostId,
    pub verdict: Verdict,
    pub registered: Map,
}

impl Batch<'_> {
    pub async fn run_task(&self, task: &Rc<Task>, hosts: &[HostId], frame: Frame<'_>) -> Result<(), Abort> {
        let mut round = self.round(task, hosts[0], frame)?;
        if self.engine.nature(task) == Nature::Observing {
            frame.later_steps().all(|steps| lookahead::upcoming(self.engine, steps, &mut round.later));
        }
        if let Operation::Meta(meta) = task.operation {
            return self.run_meta(meta, &round, hosts, frame).await;
        }
        if !self.engine.confirm_step(&round.label).await? {
            return Ok(());
        }
        // A task that ran once before a resumed run has its record with the host that ran it.
        let has_record = |host: &HostId| self.engine.has_record(*host, &round);
        let first = if round.runs_once { hosts.iter().position(has_record).unwrap_or(0) } else { 0 };
        let actors = if round.runs_once { &hosts[first..=first] } else { hosts };
        self.engine.refuse_changed_past(&round, actors)?;
        if self.is_lockstep() && !actors.iter().all(has_record) {
            self.engine.emit(Event::TaskStarted { task: &round.label, hosts: actors.len() });
        }
        let results = self.run_on_each(&round, actors).await?;
        self.engine.setters.record(task, &self.play.hosts, &results);
        for finished in &results {
            self.apply_effects(&round, finished)?;
            self.count(&round, finished, frame);
            self.add_to_plan(
                &round,
                finished,
                if round.runs_once { hosts } else { std::slice::from_ref(&finished.host) },
            );
        }
        let stops_host = |finished: &Finished| {
            matches!(finished.verdict.status(), Status::Failed | Status::Unreachable) && !finished.verdict.is_ignored
        };
        let mut has_failure = results.iter().any(stops_host);
        let mut included = Vec::new();
        if task.is_include() {
            included = self.load_inclusions(&round, results, frame)?;
            has_failure |= !self.with_standing(actors, Standing::Failed).is_empty();
        }
        if (round.runs_once || round.errors_are_fatal) && has_failure {
            self.fail_the_rest(hosts, frame);
        }
        self.enforce_failure_limit();
        for (steps, hosts) in &included {
            self.connect_early(hosts, &[], std::slice::from_ref(steps));
            self.walk(steps, hosts, frame).await?;
        }
        Ok(())
    }

    pub fn round(&self, task: &Rc<Task>, first: HostId, frame: Frame<'_>) -> Result<Round> {
        let (engine, place) = (self.engine, self.place(task));
        let scope: Scope = TaskVars::new(&engine.store, &place, Subject::Host(first))?;
        let keywords = Keywords { level: &task.level, templar: engine.templar(), scope: &scope };
        // A name that cannot be rendered is no reason to stop a task.
        let name = task
            .name
            .as_ref()
            .map(|name| engine.templar().render_leniently(name, &scope).unwrap_or_else(|_| name.clone()))
            .filter(|name| !name.is_null());
        let printable =
            task.name.as_ref().zip(name.as_ref()).map(|(written, name)| secrets::printable_name(written, name));
        let settings = engine.settings();
        let shows_arguments = settings.display_args_to_stdout
            && keywords.bool(Keyword::NoLog).is_ok_and(|no_log| !no_log.unwrap_or(settings.no_log));
        let label = TaskLabel {
            title: task.title(printable.as_deref()).trim().into(),
            action: task.action.to_text(),
            arguments: shows_arguments.then(|| task.arguments.to_string()),
            origin: task.origin,
            is_handler: task.is_handler,
            is_include: task.is_include(),
            is_command: is_command(&task.action.to_text()),
            check: keywords.bool(Keyword::CheckMode).ok().flatten().unwrap_or(engine.options.check),
        };
        let is_once_by_nature = engine.action_of(task).is_some_and(|action| action.conduct.once_per_batch);
        let runs_once = is_once_by_nature || keywords.bool(Keyword::RunOnce)? == Some(true);
        if runs_once && !self.is_lockstep() {
            warn(
                Diagnostic::new("this task runs on every host, since only the linear strategy can run one once")
                    .at(task.origin),
            );
        }
        let throttle =
            keywords.int(Keyword::Throttle)?.and_then(|width| usize::try_from(width).ok()).filter(|width| *width > 0);
        let shared_throttle = |width: usize| {
            let create = || Rc::new(Semaphore::new(width.min(self.hosts.len())));
            if self.is_lockstep() {
                create()
            } else {
                self.throttles.borrow_mut().entry(task.origin).or_insert_with(create).clone()
            }
        };
        let errors_are_fatal = keywords.bool(Keyword::AnyErrorsFatal)?.unwrap_or(settings.any_errors_fatal);
        Ok(Round {
            runs_once: runs_once && self.is_lockstep(),
            errors_are_fatal: errors_are_fatal && self.is_lockstep(),
            throttle: throttle.map(shared_throttle),
            is_rescuable: frame.is_rescuable,
            label,
            name: name.map(|name| name.to_text()),
            ..Round::plain(task, place)
        })
    }

    /// Results are reported as they come, and returned in the hosts' order.
    async fn run_on_each(&self, round: &Round, hosts: &[HostId]) -> Result<Vec<Finished>> {
        let run = async |(position, host): (usize, &HostId)| {
            let _turn = match &round.throttle {
                Some(throttle) => throttle.acquire().await.ok(),
                None => None,
            };
            // Boxed here, so that only hosts that wait for something hold a whole job's memory.
            (position, Box::pin(async { Job::new(self.engine, round, *host)?.run().await }).await)
        };
        let mut running: FuturesUnordered<_> = hosts.iter().enumerate().map(run).collect();
        let mut results = Vec::with_capacity(hosts.len());
        while let Some((position, finished)) = running.next().await {
            // An error waits for the other hosts, since dropping their tasks would kill their commands.
            let finished: Result<Finished> = finished;
            if let Some(Finished { host, verdict, .. }) =
                finished.as_ref().ok().filter(|finished| !finished.verdict.is_replayed)
            {
                self.engine.emit(Event::TaskFinished {
                    task: &round.label,
                    host: &self.engine.store.name(*host),
                    verdict,
                });
            }
            results.push((position, finished));
        }
        results.sort_by_key(|(position, _)| *position);
        results.into_iter().map(|(_, finished)| finished).collect()
    }

    pub fn count(&self, round: &Round, finished: &Finished, frame: Frame<'_>) {
        let Finished { host, verdict, .. } = finished;
        let status = verdict.status();
        if let (Some(role), false) = (&round.task.level.role, matches!(status, Status::Skipped | Status::Unreachable)) {
            self.roles_begun.borrow_mut().entry(role.identity.clone()).or_default().insert(*host);
        }
        let mut stats = self.engine.stats.borrow_mut();
        let counts = stats.of(self.engine.store.name(*host));
        let counts = if verdict.is_replayed { &mut Counts::default() } else { counts };
        match status {
            Status::Skipped => counts.skipped += 1,
            // An include counts once for each file that it brings in.
            Status::Ok if round.task.is_include() => {}
            Status::Unreachable if !verdict.is_ignored => {
                counts.unreachable += 1;
                self.engine.unreachable.borrow_mut().insert(*host);
                self.dismiss(&[*host]);
            }
            Status::Failed if !verdict.is_ignored => {
                // Ansible counts a file that cannot be included as failed even when it is rescued.
                *(if frame.is_rescuable && verdict.inclusion.is_none() {
                    &mut counts.rescued
                } else {
                    &mut counts.failed
                }) += 1;
                self.fail(&[*host], frame);
                if frame.is_rescuable {
                    let cause = Map::new()
                        .with("ansible_failed_task", describe(round))
                        .with("ansible_failed_result", verdict.registered());
                    self.engine.store.assign(*host, &cause);
                }
            }
            _ => {
                counts.ok += 1;
                counts.changed += u64::from(verdict.result.changed && status != Status::Unreachable);
                counts.ignored += u64::from(matches!(status, Status::Failed | Status::Unreachable));
            }
        }
    }

    /// Hosts that are at this task share its rescue, if it has one. Those elsewhere in the play just stop.
    fn fail_the_rest(&self, here: &[HostId], frame: Frame<'_>) {
        self.fail(&self.with_standing(here, Standing::Running), frame);
        if !frame.is_rescuable {
            self.fail(&self.with_standing(self.hosts, Standing::Running), frame);
        }
    }
}

/// `ansible_failed_task`.
fn describe(round: &Round) -> Value {
    let task = &round.task;
    let mut described = Map::new()
        .with("name", round.name.clone().unwrap_or_default())
        .with("action", task.action.clone())
        .with("args", task.arguments.named.clone())
        .with("vars", task.level.vars.clone().unwrap_or_default());
    for keyword in [Keyword::Tags, Keyword::When] {
        described.set(keyword.name(), task.level.entries(keyword).into_iter().cloned().collect::<Value>());
    }
    for (keyword, value) in &task.level.keywords {
        described.entry(keyword.name().into()).or_insert_with(|| value.clone());
    }
    described.into()
}
