//! One login helper and the become helpers behind it: many calls at once, over one stream.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{mpsc, watch};

use super::payload::{self, Payload};
use super::process::Process;
use super::switchboard::Switchboard;
use super::{Escalation, TransportError, bootstrap, pump};
use crate::wire::escalation::Refusal;
use crate::wire::frame::{self, DIRECT, Route};
use crate::wire::{Call, CallId, Outcome, Progress, Request, lock};

/// Dropping it hangs up, once everything queued has been sent.
pub struct Session {
    outbox: Outbox,
    switchboard: Arc<Switchboard>,
    routes: Mutex<HashMap<Escalation, BecomeRoute>>,
    finished: watch::Receiver<()>,
}

#[derive(Clone, Copy)]
struct BecomeRoute {
    route: Route,
    /// Started ahead of need, and no task has used it yet.
    early: bool,
}

/// Unbounded, because payloads wait for credit and everything else is in memory anyway.
#[derive(Clone)]
struct Outbox(mpsc::UnboundedSender<Vec<u8>>);

impl Outbox {
    fn send(&self, route: Route, request: &Request) -> Result<(), TransportError> {
        let frame = frame::encode(route, request);
        let frame = frame.map_err(|error| TransportError::Failed(format!("cannot send the task: {error}")))?;
        // A broken stream is reported through the switchboard.
        let _ = self.0.send(frame);
        Ok(())
    }
}

impl Session {
    /// Takes a process that is the helper or the script that starts it. Calls can be made at once.
    pub fn start(process: Process) -> Session {
        let (outbox, frames) = mpsc::unbounded_channel();
        let (running, finished) = watch::channel(());
        let switchboard = Arc::<Switchboard>::default();
        let session =
            Session { outbox: Outbox(outbox), switchboard: switchboard.clone(), routes: Mutex::default(), finished };
        tokio::spawn(async move {
            switchboard.end(pump::run(process, frames, &switchboard).await);
            drop(running);
        });
        session
    }

    pub fn is_open(&self) -> bool {
        self.switchboard.is_open(DIRECT)
    }

    /// Starts a become helper ahead of need. A task reports whatever is wrong.
    pub fn prepare(&self, escalation: &Escalation) {
        let mut routes = lock(&self.routes);
        if !routes.contains_key(escalation)
            && let Ok(route) = self.escalate(escalation)
        {
            routes.insert(escalation.clone(), BecomeRoute { route, early: true });
        }
    }

    pub async fn call(
        &self,
        escalation: Option<&Escalation>,
        call: Call,
        payloads: Vec<Payload>,
    ) -> Result<Outcome, TransportError> {
        let payloads: Arc<[Payload]> = payloads.into();
        let Some(escalation) = escalation else { return self.call_on(DIRECT, call, payloads).await?.map_err(failed) };
        let mut route = self.route(escalation)?;
        if route.early {
            // What kept it from starting earlier may have been mended since.
            match self.call_on(route.route, call.clone(), payloads.clone()).await? {
                Err(refusal) if !refusal.password_spent => route = self.route(escalation)?,
                result => return result.map_err(failed),
            }
        }
        self.call_on(route.route, call, payloads).await?.map_err(failed)
    }

    /// Hangs up. The future ends when calls that were cancelled have ended on the host.
    pub async fn close(self) {
        let Session { outbox, switchboard, mut finished, .. } = self;
        drop(outbox);
        if switchboard.is_busy() {
            let _ = finished.changed().await;
        }
    }

    fn route(&self, escalation: &Escalation) -> Result<BecomeRoute, TransportError> {
        let mut routes = lock(&self.routes);
        if let Some(known) = routes.get_mut(escalation) {
            let early = std::mem::take(&mut known.early);
            if self.switchboard.is_open(known.route) || early && self.switchboard.was_refused(known.route) {
                return Ok(BecomeRoute { route: known.route, early });
            }
        }
        let route = BecomeRoute { route: self.escalate(escalation)?, early: false };
        routes.insert(escalation.clone(), route);
        Ok(route)
    }

    fn escalate(&self, escalation: &Escalation) -> Result<Route, TransportError> {
        let launch = escalation.launch("exec /bin/sh")?;
        let route = self.switchboard.add_route();
        self.outbox.send(DIRECT, &Request::Become { route, launch, script: bootstrap::SCRIPT.clone() })?;
        Ok(route)
    }

    /// After a refusal the call has not run.
    async fn call_on(
        &self,
        route: Route,
        call: Call,
        payloads: Arc<[Payload]>,
    ) -> Result<Result<Outcome, Refusal>, TransportError> {
        let (id, mut events) = self.switchboard.add_call(route);
        let _cancel = CancelOnDrop { session: self, route, id };
        if self.switchboard.is_open(route) {
            let sent = self.outbox.send(route, &Request::Call { id, call, inline: payload::inline(&payloads) });
            sent.inspect_err(|_| self.switchboard.forget(id))?;
        }
        let mut credit = None;
        let mut downloaded = 0;
        while let Some(progress) = events.recv().await {
            match progress {
                Progress::Done(outcome) => return Ok(Ok(*outcome)),
                Progress::Want(wanted) => credit = Some(self.stream(route, id, payloads.clone(), wanted)),
                Progress::Consumed(bytes) => drop(credit.as_ref().map(|credit| credit.send(bytes))),
                Progress::Download(bytes) => {
                    downloaded += bytes.len() as u64;
                    payload::store(&payloads, &bytes, downloaded)
                        .map_err(|error| TransportError::Failed(format!("cannot store the download: {error}")))?;
                }
            }
        }
        self.switchboard.fate(route).map(Err)
    }

    fn stream(
        &self,
        route: Route,
        id: CallId,
        payloads: Arc<[Payload]>,
        wanted: Vec<usize>,
    ) -> std::sync::mpsc::Sender<usize> {
        let (credit, consumed) = std::sync::mpsc::channel();
        let outbox = self.outbox.clone();
        tokio::task::spawn_blocking(move || {
            payload::stream(&payloads, &wanted, &consumed, |piece| {
                drop(outbox.send(route, &Request::Payload { id, piece }))
            });
        });
        credit
    }
}

fn failed(refusal: Refusal) -> TransportError {
    TransportError::Failed(refusal.message)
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
