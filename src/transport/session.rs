//! One login helper and the become helpers behind it: many calls at once, over one stream.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::watch;

use super::outbox::Outbox;
use super::payload::{self, Payload, Upload};
use super::process::Process;
use super::routes::Routes;
use super::switchboard::{Fate, Switchboard};
use super::{Activity, Escalation, TransportError, output, pump};
use crate::wire::frame::{DIRECT, Route};
use crate::wire::{Call, CallId, Outcome, Progress, Request};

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
        if MAY_CHANGE_ACCOUNTS.contains(&order.call.module.as_str()) {
            self.routes.retire_unprivileged(escalation);
        }
        let helper = escalation.map(|escalation| self.routes.helper(escalation)).transpose()?;
        let (route, early) = helper.as_ref().map_or((DIRECT, false), |(helper, early)| (helper.route, *early));
        if let Some(answer) = self.exchange(route, order).await? {
            return Ok(answer);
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

    /// Gives nothing when the route ends first.
    async fn exchange(&self, route: Route, order: &Order<impl Fn(Activity)>) -> Result<Option<Answer>, TransportError> {
        let Some((id, mut events)) = self.switchboard.add_call(route) else { return Ok(None) };
        let _cancel = CancelOnDrop { session: self, route, id };
        let inline = payload::inline(&order.payloads);
        let request = Request::Call { id, call: order.call.clone(), inline, insist: order.insist };
        self.outbox.send(route, &request).inspect_err(|_| self.switchboard.forget(id))?;
        let mut upload = Upload::default();
        let mut downloaded = 0;
        while let Some(progress) = events.recv().await {
            match progress {
                Progress::Done(outcome) => {
                    return output::check_outcome(&outcome).map(|()| Some(Answer::Done(*outcome)));
                }
                Progress::Stale => {
                    self.stale.fetch_or(route == DIRECT, Ordering::Relaxed);
                    self.routes.retire(route);
                    return Ok(Some(Answer::TryAgain));
                }
                Progress::Want(_) if let [Payload::Stream(bridge)] = &*order.payloads => {
                    let outbox = self.outbox.clone();
                    bridge.clone().start(move |piece| drop(outbox.send(route, &Request::Payload { id, piece })));
                }
                Progress::Download(bytes) if let [Payload::Stream(bridge)] = &*order.payloads => {
                    bridge.deliver(&bytes).await;
                }
                Progress::Want(wanted) => {
                    let outbox = self.outbox.clone();
                    let send = move |piece| drop(outbox.send_bulk(route, &Request::Payload { id, piece }));
                    upload.restart(order.payloads.clone(), wanted, send).await;
                }
                Progress::Consumed(bytes) => {
                    upload.credit(bytes);
                    (order.watcher)(Activity::Transferred(bytes));
                }
                Progress::Output { descriptor, bytes } => {
                    (order.watcher)(Activity::Output { is_error: descriptor == 2, bytes: &bytes })
                }
                Progress::Download(bytes) => {
                    downloaded += bytes.len() as u64;
                    (order.watcher)(Activity::Transferred(bytes.len()));
                    payload::store(&order.payloads, &bytes, downloaded)
                        .map_err(|error| TransportError::Failed(format!("cannot store the download: {error}")))?;
                }
            }
        }
        Ok(None)
    }
}

struct CancelOnDrop<'a> {
    session: &'a Session,
    route: Route,
    id: CallId,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if self.session.switchboard.is_running(self.id) {
            let _ = self.session.outbox.send(self.route, &Request::Cancel { id: self.id });
        }
    }
}
