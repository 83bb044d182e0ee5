//! One batch of a play's hosts: where each of them stands, and the strategy that moves them.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::Semaphore;

use super::handlers::Handlers;
use super::plan::Strategy;
use super::walk::Frame;
use crate::data::{Origin, Value};
use crate::engine::{Abort, Engine, Event, PlayPlan};
use crate::inventory::HostId;
use crate::playbook::{Play, Step, Task};
use crate::settings::Gathering;
use crate::vars::{GATHERED_BY_PLAY, Place, PlayVars};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum BatchEnd {
    Completed,
    PlayEnded,
    AllFailed,
    TooManyFailed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standing {
    Running,
    /// On its way out through the enclosing blocks, any of which may rescue it.
    Failed,
    /// On its way to the end of its role.
    LeavingRole,
    /// Lost, ended by `meta`, or out since an earlier play.
    Out,
}

pub(crate) struct Batch<'e> {
    pub engine: &'e Engine,
    pub play: &'e Play,
    pub plan: &'e PlayPlan,
    pub hosts: &'e [HostId],
    pub vars: Rc<PlayVars>,
    pub handlers: Handlers,
    standings: RefCell<HashMap<HostId, Standing, foldhash::fast::RandomState>>,
    /// Those that failed in this batch with no rescue ahead.
    pub failures: RefCell<HashSet<HostId>>,
    pub end: Cell<BatchEnd>,
    /// Counts `clear_host_errors`, which also forgives a failure whose `always` is running.
    pub pardons: Cell<u64>,
    /// By a role's identity: the hosts on which one of its tasks ran, and those that have been through it.
    pub roles_begun: RefCell<HashMap<Value, HashSet<HostId>>>,
    pub roles_done: RefCell<HashMap<Value, HashSet<HostId>>>,
    pub throttles: RefCell<HashMap<Option<Origin>, Rc<Semaphore>>>,
}

impl<'e> Batch<'e> {
    pub fn new(
        engine: &'e Engine,
        play: &'e Play,
        plan: &'e PlayPlan,
        hosts: &'e [HostId],
        all_names: Value,
    ) -> Batch<'e> {
        let vars = PlayVars::new(&plan.name, all_names, hosts.iter().map(|host| engine.store.name(*host)).collect());
        let (failed, unreachable) = (engine.failed.borrow(), engine.unreachable.borrow());
        failed.iter().chain(unreachable.iter()).for_each(|host| vars.remove(engine.store.name(*host)));
        let standing =
            |host| if failed.contains(host) || unreachable.contains(host) { Standing::Out } else { Standing::Running };
        Batch {
            standings: RefCell::new(hosts.iter().map(|host| (*host, standing(host))).collect()),
            vars: Rc::new(vars),
            handlers: Handlers::default(),
            failures: RefCell::default(),
            end: Cell::new(BatchEnd::Completed),
            pardons: Cell::default(),
            roles_begun: RefCell::default(),
            roles_done: RefCell::default(),
            throttles: RefCell::default(),
            engine,
            play,
            plan,
            hosts,
        }
    }

    pub async fn run(&self) -> Result<BatchEnd, Abort> {
        let starters = self.with_standing(self.hosts, Standing::Running);
        let mut sections =
            self.play.sections.iter().map(|steps| self.engine.selected(steps)).collect::<Result<Vec<_>, _>>()?;
        if !self.engine.skip_to_start(&mut sections) {
            return Ok(BatchEnd::Completed);
        }
        let gathering = self.engine.selected(&self.play.gathering)?;
        self.connect_early(&starters, &gathering, &sections);
        match self.plan.strategy {
            Strategy::Linear => self.run_together(&starters, &gathering, &sections).await?,
            strategy => {
                let width = if strategy == Strategy::Free { starters.len() } else { self.engine.settings().forks };
                let walks = starters.chunks(1).map(|host| self.run_together(host, &gathering, &sections));
                stream::iter(walks).buffer_unordered(width.max(1)).try_collect::<()>().await?;
            }
        }
        if self.end.get() == BatchEnd::TooManyFailed {
            self.engine.emit(Event::NoHostsLeft);
        }
        Ok(self.conclude(&starters))
    }

    async fn run_together(&self, hosts: &[HostId], gathering: &[Step], sections: &[Vec<Step>]) -> Result<(), Abort> {
        let in_need: Vec<_> = hosts.iter().copied().filter(|host| self.needs_facts(*host)).collect();
        self.walk(gathering, &in_need, Frame::default()).await?;
        for section in sections {
            let entered = self.with_standing(hosts, Standing::Running);
            self.walk(section, &entered, Frame::default()).await?;
            let flush = self.flush_handlers(&entered, Frame::default());
            if self.plan.force_handlers { self.even_after_failure(&entered, flush).await? } else { flush.await? }
        }
        Ok(())
    }

    pub fn needs_facts(&self, host: HostId) -> bool {
        match self.engine.settings().gathering {
            Gathering::Implicit => self.plan.gather_facts != Some(false),
            Gathering::Explicit => self.plan.gather_facts == Some(true),
            Gathering::Smart => {
                self.plan.gather_facts != Some(false) && !self.engine.store.has_fact(host, GATHERED_BY_PLAY)
            }
        }
    }

    fn conclude(&self, starters: &[HostId]) -> BatchEnd {
        let mut failed = self.engine.failed.borrow_mut();
        failed.extend(self.with_standing(starters, Standing::Failed));
        let unreachable = self.engine.unreachable.borrow();
        // As in Ansible, a batch that holds a host which was out before it began never counts as wholly failed.
        let lost = starters.iter().filter(|host| failed.contains(host) || unreachable.contains(host)).count();
        match self.end.get() {
            BatchEnd::Completed if lost == self.hosts.len() => BatchEnd::AllFailed,
            end => end,
        }
    }

    pub fn is_lockstep(&self) -> bool {
        self.plan.strategy == Strategy::Linear
    }

    pub fn place(&self, task: &Task) -> Rc<Place> {
        Rc::new(Place::new(&task.level, Some(self.vars.clone()), Some(task)))
    }

    pub fn with_standing(&self, hosts: &[HostId], wanted: Standing) -> Vec<HostId> {
        let standings = self.standings.borrow();
        hosts.iter().copied().filter(|host| standings.get(host) == Some(&wanted)).collect()
    }

    pub fn set_standing(&self, hosts: &[HostId], standing: Standing) {
        self.standings.borrow_mut().extend(hosts.iter().map(|host| (*host, standing)));
    }

    /// Takes hosts out of the rest of the play.
    pub fn dismiss(&self, hosts: &[HostId]) {
        self.set_standing(hosts, Standing::Out);
        hosts.iter().for_each(|host| self.vars.remove(self.engine.store.name(*host)));
    }

    pub fn fail(&self, hosts: &[HostId], frame: Frame<'_>) {
        self.set_standing(hosts, Standing::Failed);
        if !frame.is_rescuable {
            self.failures.borrow_mut().extend(hosts);
            hosts.iter().for_each(|host| self.vars.remove(self.engine.store.name(*host)));
        }
    }

    /// Fails every host once more have failed than `max_fail_percentage` allows. No `rescue` undoes that, but
    /// `always` and forced handlers still run.
    pub fn enforce_failure_limit(&self) {
        let Some(limit) = self.plan.max_fail_percentage.filter(|_| self.is_lockstep()) else { return };
        let share = self.failures.borrow().len() as f64 / self.hosts.len() as f64;
        if share > limit / 100.0 && self.end.replace(BatchEnd::TooManyFailed) != BatchEnd::TooManyFailed {
            self.fail(&self.with_standing(self.hosts, Standing::Running), Frame::default());
        }
    }
}

/// However a batch ends, Ctrl-C included, the user is told of the handlers that it leaves undone.
impl Drop for Batch<'_> {
    fn drop(&mut self) {
        for host in self.hosts.iter().filter(|host| !self.engine.is_replaying(**host)) {
            for handler in self.unhandled(*host) {
                self.engine.unhandled.borrow_mut().entry(handler).or_default().push(self.engine.store.name(*host));
            }
        }
    }
}
