//! Hands each of a session's replies to the call that waits for it, and remembers how routes ended.

use std::collections::HashMap;
use std::sync::Mutex;

use tokio::sync::mpsc;

use super::TransportError;
use crate::wire::escalation::Refusal;
use crate::wire::frame::{DIRECT, Route};
use crate::wire::{CallId, Progress, Reply, lock};

#[derive(Default)]
pub struct Switchboard(Mutex<State>);

#[derive(Default)]
struct State {
    last_call: CallId,
    last_route: Route,
    /// Calls that the host has not finished, cancelled ones among them.
    calls: HashMap<CallId, (Route, mpsc::Sender<Progress>)>,
    ended: HashMap<Route, Fate>,
}

/// How a route ended.
#[derive(Clone)]
pub enum Fate {
    /// The become helper never started.
    Refused(Refusal),
    /// The login helper never started, for want of a place to run from.
    Nowhere,
    Broken(TransportError),
}

impl State {
    fn fate(&self, route: Route) -> Option<&Fate> {
        self.ended.get(&route).or(self.ended.get(&DIRECT))
    }

    fn end(&mut self, route: Route, fate: Fate) {
        self.ended.insert(route, fate);
        self.calls.retain(|_, (on, _)| route != DIRECT && *on != route);
    }
}

impl Switchboard {
    pub fn add_route(&self) -> Route {
        let mut state = lock(&self.0);
        state.last_route += 1;
        state.last_route
    }

    /// Gives nothing if the route has ended. The receiver closes early if it ends later.
    pub fn add_call(&self, route: Route) -> Option<(CallId, mpsc::Receiver<Progress>)> {
        let mut state = lock(&self.0);
        if state.fate(route).is_some() {
            return None;
        }
        let (sender, receiver) = mpsc::channel(4);
        state.last_call += 1;
        let id = state.last_call;
        state.calls.insert(id, (route, sender));
        Some((id, receiver))
    }

    pub fn forget(&self, id: CallId) {
        lock(&self.0).calls.remove(&id);
    }

    pub fn is_running(&self, id: CallId) -> bool {
        lock(&self.0).calls.contains_key(&id)
    }

    pub fn is_busy(&self) -> bool {
        !lock(&self.0).calls.is_empty()
    }

    pub fn is_open(&self, route: Route) -> bool {
        lock(&self.0).fate(route).is_none()
    }

    pub fn was_refused(&self, route: Route) -> bool {
        matches!(lock(&self.0).fate(route), Some(Fate::Refused(_)))
    }

    pub fn fate(&self, route: Route) -> Option<Fate> {
        lock(&self.0).fate(route).cloned()
    }

    pub fn end(&self, fate: Fate) {
        lock(&self.0).end(DIRECT, fate);
    }

    /// Waits while the call is behind, which holds the host back. Replies that `from` may not give are dropped.
    pub async fn deliver(&self, from: Route, reply: Reply) {
        let (route, fate) = match reply {
            Reply::Call { id, progress } => {
                if let Some(call) = self.call_for(from, id, &progress) {
                    // A cancelled call no longer listens.
                    let _ = call.send(progress).await;
                }
                return;
            }
            Reply::Refused { route, refusal } => (route, Fate::Refused(refusal)),
            Reply::Ended { route } => (route, Fate::Broken(TransportError::lost("the become user's helper was ended"))),
        };
        let mut state = lock(&self.0);
        if from == DIRECT && (1..=state.last_route).contains(&route) {
            state.end(route, fate);
        }
    }

    fn call_for(&self, from: Route, id: CallId, progress: &Progress) -> Option<mpsc::Sender<Progress>> {
        let mut state = lock(&self.0);
        let sender = state.calls.get(&id).filter(|(route, _)| *route == from)?.1.clone();
        if matches!(progress, Progress::Done(_) | Progress::Stale) {
            state.calls.remove(&id);
        }
        Some(sender)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn one_users_helper_cannot_answer_for_anothers() {
        let switchboard = Switchboard::default();
        let (root, nobody) = (switchboard.add_route(), switchboard.add_route());
        let (id, mut replies) = switchboard.add_call(root).unwrap();
        let done = || Reply::Call { id, progress: Progress::Done(Box::default()) };
        switchboard.deliver(nobody, done()).await;
        switchboard.deliver(nobody, Reply::Ended { route: root }).await;
        assert!(replies.is_empty() && switchboard.is_open(root));
        switchboard.deliver(root, done()).await;
        assert!(matches!(replies.recv().await, Some(Progress::Done(_))) && !switchboard.is_busy());
    }
}
