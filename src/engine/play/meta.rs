//! The `meta` task, which acts on the run itself.

use std::collections::HashSet;

use super::batch::{Batch, BatchEnd, Standing};
use super::round::Round;
use super::walk::Frame;
use crate::data::{Diagnostic, Map, Result, without_warnings};
use crate::engine::task::looping::Job;
use crate::engine::{Abort, Event, Verdict};
use crate::inventory::HostId;
use crate::playbook::Meta;

impl Batch<'_> {
    pub async fn run_meta(&self, meta: Meta, round: &Round, hosts: &[HostId], frame: Frame<'_>) -> Result<(), Abort> {
        let is_for_each_host =
            matches!(meta, Meta::EndHost | Meta::EndRole | Meta::FlushHandlers | Meta::Noop | Meta::ResetConnection);
        let mut chosen = Vec::new();
        for host in if is_for_each_host { hosts } else { &hosts[..1] } {
            if self.meta_applies(meta, round, *host)? {
                chosen.push(*host);
            }
        }
        let store = &self.engine.store;
        match meta {
            _ if chosen.is_empty() => {}
            Meta::Noop => {}
            Meta::FlushHandlers if frame.in_handler => {
                return Err(Diagnostic::new("flush_handlers cannot be used as a handler").at(round.task.origin).into());
            }
            Meta::FlushHandlers => self.flush_handlers(&chosen, frame).await?,
            Meta::EndHost => self.dismiss(&chosen),
            Meta::EndRole => self.set_standing(&chosen, Standing::LeavingRole),
            Meta::EndBatch | Meta::EndPlay => {
                self.dismiss(&self.with_standing(self.hosts, Standing::Running));
                if meta == Meta::EndPlay {
                    self.end.set(BatchEnd::PlayEnded);
                }
            }
            Meta::ClearFacts => self.hosts.iter().for_each(|host| store.clear_facts(*host)),
            Meta::ClearHostErrors => self.pardon(),
            Meta::RefreshInventory => self.refresh_inventory()?,
            Meta::ResetConnection => {
                self.engine.drop_answers();
                for host in chosen {
                    let job = Job::new(self.engine, round, host)?;
                    let endpoint = job.target_reader(&job.vars).endpoint()?;
                    self.engine.connections.reset(&endpoint).await;
                }
            }
        }
        Ok(())
    }

    fn meta_applies(&self, meta: Meta, round: &Round, host: HostId) -> Result<bool> {
        self.engine.emit(Event::TaskStarted { task: &round.label, hosts: 1 });
        let job = Job::new(self.engine, round, host)?;
        let (doing, instead) = describe(meta, &job);
        if job.skip_by_condition()?.is_none() {
            self.engine.emit(Event::Detail(&format!("META: {doing}")));
            return Ok(true);
        }
        let reason = format!("{} conditional evaluated to False, {instead}", meta.name());
        self.engine.emit(Event::Detail(&format!("META: {reason}")));
        let verdict = Verdict::skipped(Map::new().with("msg", meta.name()).with("skip_reason", reason));
        self.engine.emit(Event::TaskFinished { task: &round.label, host: &job.host_name, verdict: &verdict });
        Ok(false)
    }

    /// A host that the play's pattern no longer selects leaves the play. A new one is listed, but waits for the next.
    fn refresh_inventory(&self) -> Result<()> {
        let store = &self.engine.store;
        store.change_inventory(|inventory| inventory.refresh(&store.templar))?;
        store.forget_inventory_vars(None);
        let hosts = without_warnings(|| store.inventory().select(&self.plan.patterns).unwrap_or_default());
        self.vars.set_all(hosts.iter().map(|host| store.name(*host)).collect());
        let hosts: HashSet<_> = hosts.into_iter().collect();
        let mut gone = self.with_standing(self.hosts, Standing::Running);
        gone.retain(|host| !hosts.contains(host));
        self.dismiss(&gone);
        Ok(())
    }

    /// Hosts that are out of this play stay out of it, but take part in the next.
    fn pardon(&self) {
        let failures = self.failures.take().into_iter().collect::<Vec<_>>();
        self.set_standing(&self.with_standing(&failures, Standing::Failed), Standing::Out);
        self.pardons.set(self.pardons.get() + 1);
        for host in self.hosts {
            self.engine.failed.borrow_mut().remove(host);
            self.engine.unreachable.borrow_mut().remove(host);
        }
    }
}

/// What happens, and what happens instead when the condition is false.
fn describe(meta: Meta, job: &Job) -> (String, String) {
    let host = &job.host_name;
    let role = || job.task.level.role.as_ref().map(|role| role.full_name()).unwrap_or_default();
    match meta {
        Meta::EndBatch => ("ending batch".into(), "continuing current batch".into()),
        Meta::EndPlay => ("ending play".into(), "continuing play".into()),
        Meta::EndHost => (format!("ending play for {host}"), format!("continuing execution for {host}")),
        Meta::EndRole => {
            (format!("ending role {} for {host}", role()), format!("continuing role {} for {host}", role()))
        }
        Meta::FlushHandlers => {
            (format!("triggered running handlers for {host}"), format!("not running handlers for {host}"))
        }
        other => (other.name().into(), format!("not doing it for {host}")),
    }
}
