//! A call that has been sent, until its outcome arrives.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::outbox::Outbox;
use super::payload::{self, Payload, Upload};
use super::routes::BecomeHelper;
use super::switchboard::{Fate, Switchboard};
use super::{Activity, TransportError, output};
use crate::wire::frame::Route;
use crate::wire::{CallId, Outcome, Progress, Request};

/// Dropping it cancels the call.
pub struct Pending {
    pub(super) id: CallId,
    pub(super) route: Route,
    pub(super) events: mpsc::Receiver<Progress>,
    pub(super) payloads: Arc<[Payload]>,
    pub(super) outbox: Outbox,
    pub(super) switchboard: Arc<Switchboard>,
    /// Keeps a helper that has been retired meanwhile from exiting.
    pub(super) _helper: Option<Arc<BecomeHelper>>,
}

pub(super) enum Ending {
    Done(Outcome),
    /// The helper did not run it.
    Stale,
    /// Its route ended first.
    Unanswered,
}

impl Pending {
    /// Nothing if the call did not run. The calls of a batch are to be awaited in their order.
    pub async fn outcome(mut self, watcher: &dyn Fn(Activity)) -> Result<Option<Outcome>, TransportError> {
        match self.follow(watcher).await? {
            Ending::Done(outcome) => Ok(Some(outcome)),
            Ending::Unanswered if let Some(Fate::Broken(error)) = self.switchboard.fate(self.route) => Err(error),
            Ending::Stale | Ending::Unanswered => Ok(None),
        }
    }

    /// Serves the call's transfers until it ends.
    pub(super) async fn follow(&mut self, watcher: impl Fn(Activity)) -> Result<Ending, TransportError> {
        let (id, route) = (self.id, self.route);
        let mut upload = Upload::default();
        let mut downloaded = 0;
        while let Some(progress) = self.events.recv().await {
            match progress {
                Progress::Done(outcome) => return output::check_outcome(&outcome).map(|()| Ending::Done(*outcome)),
                Progress::Stale => return Ok(Ending::Stale),
                Progress::Want(_) if let [Payload::Stream(bridge)] = &*self.payloads => {
                    let outbox = self.outbox.clone();
                    bridge.clone().start(move |piece| drop(outbox.send(route, &Request::Payload { id, piece })));
                }
                Progress::Download(bytes) if let [Payload::Stream(bridge)] = &*self.payloads => {
                    bridge.deliver(&bytes).await;
                }
                Progress::Want(wanted) => {
                    let outbox = self.outbox.clone();
                    let send = move |piece| drop(outbox.send_bulk(route, &Request::Payload { id, piece }));
                    upload.restart(self.payloads.clone(), wanted, send).await;
                }
                Progress::Consumed(bytes) => {
                    upload.credit(bytes);
                    watcher(Activity::Transferred(bytes));
                }
                Progress::Output { descriptor, bytes } => {
                    watcher(Activity::Output { is_error: descriptor == 2, bytes: &bytes })
                }
                Progress::Download(bytes) => {
                    downloaded += bytes.len() as u64;
                    watcher(Activity::Transferred(bytes.len()));
                    payload::store(&self.payloads, &bytes, downloaded)
                        .map_err(|error| TransportError::Failed(format!("cannot store the download: {error}")))?;
                }
            }
        }
        Ok(Ending::Unanswered)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if self.switchboard.is_running(self.id) {
            let _ = self.outbox.send(self.route, &Request::Cancel { id: self.id });
        }
    }
}
