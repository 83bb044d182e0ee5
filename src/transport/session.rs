//! One login helper and the become helpers behind it: many calls at once, over one stream.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::watch;

use super::outbox::Outbox;
use super::payload::{self, Payload};
use super::pending::{Ending, Pending};
use super::process::Process;
use super::routes::{BecomeHelper, Routes};
use super::switchboard::{Fate, Switchboard};
use super::{Activity, Escalation, Parcel, TransportError, pump};
use crate::wire::frame::DIRECT;
use crate::wire::{Call, Outcome, Pace, Posted, Request};

/// The modules that can change or remove an account.
const MAY_CHANGE_ACCOUNTS: [&str; 4] = ["user", "command", "shell", "script"];

/// Dropping it hangs up, once everything queued has been sent.
pub struct Session {
    outbox: Outbox,
    switchboard: Arc<Switchboard>,
    routes: Routes,
    stale: AtomicBool,
    finished: watch::Receiver<()>,
}

/// A call, with all that it takes to send it.
pub struct Order<W> {
    pub call: Call,
    pub payloads: Arc<[Payload]>,
    /// Run it even in a helper that is stale.
    pub insist: bool,
    pub watcher: W,
}

/// Only after `Done` has the call run.
pub enum Answer {
    Done(Outcome),
    /// A helper that starts now may do better.
    TryAgain,
    /// The user of this session can execute nothing.
    Nowhere,
}

impl Session {
    /// Takes a process that is the helper or the script that starts it. Calls can be made at once.
    pub fn start(process: Process) -> Session {
        let (outbox, queue) = Outbox::new();
        let (running, finished) = watch::channel(());
        let switchboard = Arc::<Switchboard>::default();
        let routes = Routes::new(outbox.clone(), switchboard.clone());
        let session = Session { outbox, switchboard: switchboard.clone(), routes, stale: false.into(), finished };
        tokio::spawn(async move {
            switchboard.end(pump::run(process, queue, &switchboard).await);
            drop(running);
        });
        session
    }

    pub fn takes_calls(&self) -> bool {
        self.switchboard.is_open(DIRECT) && !self.stale.load(Ordering::Relaxed)
    }

    pub fn was_lost(&self) -> bool {
        matches!(self.switchboard.fate(DIRECT), Some(Fate::Broken(TransportError::Unreachable(_))))
    }

    pub fn prepare(&self, escalation: &Escalation) {
        self.routes.prepare(escalation);
    }

    pub async fn call(
        &self,
        escalation: Option<&Escalation>,
        order: &Order<impl Fn(Activity)>,
    ) -> Result<Answer, TransportError> {
        self.make_way_for(&order.call, escalation);
        let (helper, early) = escalation.map(|escalation| self.routes.helper(escalation)).transpose()?.unzip();
        let (route, early) = (helper.as_ref().map_or(DIRECT, |helper| helper.route), early == Some(true));
        if let Some((posted, mut pending)) = self.prepare_call(helper, order.call.clone(), order.payloads.clone()) {
            self.send(&Request::Call { posted, insist: order.insist }, std::slice::from_ref(&pending))?;
            match pending.follow(&order.watcher).await? {
                Ending::Done(outcome) => return Ok(Answer::Done(outcome)),
                Ending::Stale => {
                    self.stale.fetch_or(route == DIRECT, Ordering::Relaxed);
                    self.routes.retire(route);
                    return Ok(Answer::TryAgain);
                }
                Ending::Unanswered => {}
            }
        }
        match self.switchboard.fate(route).expect("a call is left unanswered only when its route has ended") {
            // What kept the helper from starting earlier may have been mended since.
            Fate::Refused(refusal) if early && !refusal.password_spent => Ok(Answer::TryAgain),
            Fate::Refused(refusal) => Err(TransportError::Failed(refusal.message)),
            Fate::Nowhere => Ok(Answer::Nowhere),
            Fate::Broken(error) => Err(error),
        }
    }

    /// Hangs up. The future ends when calls that were cancelled have ended on the host.
    pub async fn close(self) {
        let Session { outbox, routes, switchboard, mut finished, .. } = self;
        drop((outbox, routes));
        if switchboard.is_busy() {
            let _ = finished.changed().await;
        }
    }

    /// Only to a helper that runs already. Gives none of the calls or all.
    pub fn post(&self, escalation: Option<&Escalation>, parcels: Vec<Parcel>, pace: Pace) -> Option<Vec<Pending>> {
        let helper = match escalation {
            Some(escalation) => Some(self.routes.running(escalation)?),
            None => None,
        };
        let prepare = |(call, payloads): Parcel| {
            self.make_way_for(&call, escalation);
            self.prepare_call(helper.clone(), call, payloads.into())
        };
        let (calls, pending): (Vec<_>, Vec<_>) = parcels.into_iter().map(prepare).collect::<Option<_>>()?;
        self.send(&Request::Batch(calls, pace), &pending).ok().map(|()| pending)
    }

    fn make_way_for(&self, call: &Call, escalation: Option<&Escalation>) {
        if MAY_CHANGE_ACCOUNTS.contains(&call.module.as_str()) {
            self.routes.retire_unprivileged(escalation);
        }
    }

    /// Gives nothing if the route has ended.
    fn prepare_call(
        &self,
        helper: Option<Arc<BecomeHelper>>,
        call: Call,
        payloads: Arc<[Payload]>,
    ) -> Option<(Posted, Pending)> {
        let route = helper.as_ref().map_or(DIRECT, |helper| helper.route);
        let (id, events) = self.switchboard.add_call(route)?;
        let (outbox, switchboard) = (self.outbox.clone(), self.switchboard.clone());
        let posted = Posted { id, call, inline: payload::inline(&payloads) };
        Some((posted, Pending { id, route, events, payloads, outbox, switchboard, _helper: helper }))
    }

    fn send(&self, request: &Request, calls: &[Pending]) -> Result<(), TransportError> {
        let sent = calls.first().map_or(Ok(()), |first| self.outbox.send(first.route, request));
        sent.inspect_err(|_| calls.iter().for_each(|call| self.switchboard.forget(call.id)))
    }
}
