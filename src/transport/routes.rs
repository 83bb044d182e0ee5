//! A session's become helpers: one for each way of becoming someone, started when first needed.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::outbox::Outbox;
use super::switchboard::Switchboard;
use super::{Escalation, TransportError, bootstrap};
use crate::wire::escalation::SHORTCUT;
use crate::wire::frame::{DIRECT, Route};
use crate::wire::{Request, lock};

pub struct Routes {
    outbox: Outbox,
    switchboard: Arc<Switchboard>,
    helpers: Mutex<HashMap<Escalation, Arc<BecomeHelper>>>,
}

/// The helper exits when this is dropped, which is after the last call that uses it.
pub struct BecomeHelper {
    pub route: Route,
    /// Started ahead of need, and no task has had it yet.
    early: AtomicBool,
    outbox: Outbox,
}

impl Drop for BecomeHelper {
    fn drop(&mut self) {
        let _ = self.outbox.send(DIRECT, &Request::Retire { route: self.route });
    }
}

impl Routes {
    pub fn new(outbox: Outbox, switchboard: Arc<Switchboard>) -> Routes {
        Routes { outbox, switchboard, helpers: Mutex::default() }
    }

    /// Only for root, as another user's helper may be retired unused. Whatever is wrong is left for a task to report.
    pub fn prepare(&self, escalation: &Escalation) {
        let mut helpers = lock(&self.helpers);
        if escalation.user == "root"
            && !helpers.contains_key(escalation)
            && let Ok(helper) = self.start(escalation, true)
        {
            helpers.insert(escalation.clone(), helper);
        }
    }

    /// Also tells whether the helper was started ahead of need, in which case it may have been refused already.
    pub fn helper(&self, escalation: &Escalation) -> Result<(Arc<BecomeHelper>, bool), TransportError> {
        let mut helpers = lock(&self.helpers);
        if let Some(helper) = helpers.get(escalation) {
            let early = helper.early.swap(false, Ordering::Relaxed);
            if self.switchboard.is_open(helper.route) || early && self.switchboard.was_refused(helper.route) {
                return Ok((helper.clone(), early));
            }
        }
        let helper = self.start(escalation, false)?;
        helpers.insert(escalation.clone(), helper.clone());
        Ok((helper, false))
    }

    pub fn running(&self, escalation: &Escalation) -> Option<Arc<BecomeHelper>> {
        lock(&self.helpers).get(escalation).filter(|helper| self.switchboard.is_open(helper.route)).cloned()
    }

    pub fn retire(&self, route: Route) {
        lock(&self.helpers).retain(|_, helper| helper.route != route);
    }

    /// `usermod` and `userdel` refuse a user who has a process, and under Ansible none is left between tasks.
    pub fn retire_unprivileged(&self, except: Option<&Escalation>) {
        lock(&self.helpers).retain(|escalation, _| escalation.user == "root" || Some(escalation) == except);
    }

    fn start(&self, escalation: &Escalation, early: bool) -> Result<Arc<BecomeHelper>, TransportError> {
        let launch = escalation.launch(&format!("{{ {SHORTCUT} exec /bin/sh; }}"))?;
        let route = self.switchboard.add_route();
        self.outbox.send(DIRECT, &Request::Become { route, launch, script: bootstrap::SCRIPT.clone() })?;
        Ok(Arc::new(BecomeHelper { route, early: early.into(), outbox: self.outbox.clone() }))
    }
}
