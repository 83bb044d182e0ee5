//! Going down the tree of steps with a set of hosts.

use std::rc::Rc;

use futures::future::LocalBoxFuture;

use super::batch::{Batch, BatchEnd, Standing};
use crate::engine::Abort;
use crate::inventory::HostId;
use crate::playbook::{Block, Role, Step};

/// What a step needs to know of those around it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Frame<'f> {
    /// An enclosing block has a `rescue` that a failure here would reach.
    pub is_rescuable: bool,
    pub in_handler: bool,
    pub rest: Option<&'f Rest<'f>>,
}

/// The steps that follow, at one depth and then at those around it.
pub(crate) struct Rest<'f> {
    steps: &'f [Step],
    outer: Option<&'f Rest<'f>>,
}

impl<'f> Frame<'f> {
    pub fn later_steps(self) -> impl Iterator<Item = &'f [Step]> {
        std::iter::successors(self.rest, |rest| rest.outer).map(|rest| rest.steps)
    }
}

impl Batch<'_> {
    pub fn walk<'a>(
        &'a self,
        steps: &'a [Step],
        hosts: &'a [HostId],
        frame: Frame<'a>,
    ) -> LocalBoxFuture<'a, Result<(), Abort>> {
        Box::pin(async move {
            for (position, step) in steps.iter().enumerate() {
                let running = self.with_standing(hosts, Standing::Running);
                if running.is_empty() {
                    break;
                }
                let rest = Rest { steps: &steps[position + 1..], outer: frame.rest };
                let frame = Frame { rest: Some(&rest), ..frame };
                match step {
                    Step::Task(task) => Box::pin(self.run_task(task, &running, frame)).await?,
                    Step::Block(block) => self.run_block(block, &running, frame).await?,
                    Step::Role(role, steps) => self.run_role(role, steps, running, frame).await?,
                }
            }
            Ok(())
        })
    }

    async fn run_block(&self, block: &Block, hosts: &[HostId], frame: Frame<'_>) -> Result<(), Abort> {
        let can_rescue = !block.rescue.is_empty();
        if !can_rescue && block.always.is_empty() {
            return self.walk(&block.body, hosts, frame).await;
        }
        let starts = self.engine.positions(hosts);
        let always = Rest { steps: &block.always, outer: frame.rest };
        let inside = Frame { is_rescuable: frame.is_rescuable || can_rescue, rest: Some(&always), ..frame };
        self.walk(&block.body, hosts, inside).await?;
        // `rescue` and `always` may undo the block's work, so a host that does not get past them resumes at its start.
        let failed = self.with_standing(hosts, Standing::Failed);
        failed.iter().for_each(|host| self.engine.restart_at(*host, starts.get(host).copied()));
        if can_rescue && self.end.get() != BatchEnd::TooManyFailed {
            failed.iter().for_each(|host| self.add_rest_to_plan(&block.body, *host));
            self.set_standing(&failed, Standing::Running);
            self.walk(&block.rescue, &failed, frame).await?;
        }
        self.even_after_failure(hosts, self.walk(&block.always, hosts, frame)).await?;
        let goes_on = |host: &&HostId| frame.is_rescuable || self.with_standing(&[**host], Standing::Failed).is_empty();
        failed.iter().filter(goes_on).for_each(|host| self.engine.restart_at(*host, None));
        Ok(())
    }

    /// Lets failed hosts take part in `work`, after which they count as failed again.
    pub async fn even_after_failure(
        &self,
        hosts: &[HostId],
        work: impl Future<Output = Result<(), Abort>>,
    ) -> Result<(), Abort> {
        let (failed, pardons) = (self.with_standing(hosts, Standing::Failed), self.pardons.get());
        self.set_standing(&failed, Standing::Running);
        work.await?;
        if self.pardons.get() == pardons {
            let unreachable = self.engine.unreachable.borrow();
            let still_here: Vec<_> = failed.into_iter().filter(|host| !unreachable.contains(host)).collect();
            self.set_standing(&still_here, Standing::Failed);
        }
        Ok(())
    }

    /// A role counts as done on a host once one of its tasks ran there, rather than being skipped.
    async fn run_role(
        &self,
        role: &Rc<Role>,
        steps: &[Step],
        mut hosts: Vec<HostId>,
        frame: Frame<'_>,
    ) -> Result<(), Abort> {
        if let (false, Some(done)) = (role.allows_duplicates, self.roles_done.borrow().get(&role.identity)) {
            hosts.retain(|host| !done.contains(host));
        }
        self.walk(steps, &hosts, frame).await?;
        self.set_standing(&self.with_standing(&hosts, Standing::LeavingRole), Standing::Running);
        if let Some(begun) = self.roles_begun.borrow().get(&role.identity) {
            let finished =
                self.with_standing(&hosts, Standing::Running).into_iter().filter(|host| begun.contains(host));
            self.roles_done.borrow_mut().entry(role.identity.clone()).or_default().extend(finished);
        }
        Ok(())
    }
}
