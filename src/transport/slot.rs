//! One endpoint's connection and helper: made when first needed, and made anew when lost.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Mutex;

use super::escalation::login_command;
use super::process::Process;
use super::session::{Answer, Order, Session};
use super::ssh::{Client, LastFailure, Link, Need, Tty};
use super::{
    Activity, Endpoint, Escalation, Parcel, Pending, SshLogin, Target, TransportError, bootstrap, local, prompts,
};
use crate::wire::handshake::{NOWHERE, Signal};
use crate::wire::{Outcome, Pace};

/// The lock is held while connecting, so that everyone who needs the host waits for the same attempt.
#[derive(Default)]
pub struct Slot(Mutex<State>);

#[derive(Default)]
struct State {
    link: Option<Link>,
    session: Option<Arc<Session>>,
    /// Become helpers on channels of their own, where the login user can run no helper.
    unrelayed: HashMap<Escalation, Arc<Session>>,
    failure: LastFailure,
}

impl Slot {
    /// A call is sent a second time only when the host has said that it did not run.
    pub async fn call(
        &self,
        client: &Client,
        target: &Target,
        mut order: Order<impl Fn(Activity)>,
    ) -> Result<Outcome, TransportError> {
        loop {
            match self.send(client, target, &order).await? {
                Answer::Done(outcome) => return Ok(outcome),
                Answer::TryAgain if !order.insist => order.insist = true,
                Answer::TryAgain => return Err(TransportError::Failed("the helper would not run the task".into())),
                Answer::Nowhere => return Err(TransportError::Failed(NOWHERE.into())),
            }
        }
    }

    async fn send(
        &self,
        client: &Client,
        target: &Target,
        order: &Order<impl Fn(Activity)>,
    ) -> Result<Answer, TransportError> {
        let asked = Instant::now();
        let escalation = target.escalation.as_ref();
        let mut state = self.0.lock().await;
        if !escalation.is_some_and(|escalation| state.unrelayed.contains_key(escalation)) {
            let session = state.session(client, &target.endpoint, Need::Task, asked).await?;
            drop(state);
            match session.call(escalation, order).await? {
                Answer::Nowhere => state = self.0.lock().await,
                answer => return Ok(answer),
            }
        }
        let (Endpoint::Ssh(login), Some(escalation)) = (&target.endpoint, escalation) else {
            return Ok(Answer::Nowhere);
        };
        let session = state.unrelayed_session(client, login, escalation, asked).await?;
        drop(state);
        session.call(None, order).await
    }

    pub fn post(&self, escalation: Option<&Escalation>, parcels: Vec<Parcel>, pace: Pace) -> Option<Vec<Pending>> {
        let state = self.0.try_lock().ok()?;
        let (session, escalation) = match escalation.and_then(|escalation| state.unrelayed.get(escalation)) {
            Some(session) => (session, None),
            None => (state.session.as_ref()?, escalation),
        };
        session.takes_calls().then(|| session.post(escalation, parcels, pace))?
    }

    pub async fn prepare(&self, client: &Client, target: &Target) {
        let asked = Instant::now();
        let session = self.0.lock().await.session(client, &target.endpoint, Need::Early, asked).await;
        if let (Ok(session), Some(escalation)) = (session, &target.escalation) {
            session.prepare(escalation);
        }
    }

    pub async fn exec(&self, client: &Client, login: &SshLogin, command: &str) -> Result<Process, TransportError> {
        let asked = Instant::now();
        self.0.lock().await.exec(client, login, Need::Task, asked, command, Tty::Yes).await
    }

    /// Does not wait for an attempt that is still connecting.
    pub async fn close(&self) {
        let Ok(state) = self.0.try_lock().map(|mut state| std::mem::take(&mut *state)) else { return };
        let sessions = state.session.into_iter().chain(state.unrelayed.into_values()).filter_map(Arc::into_inner);
        futures::future::join_all(sessions.map(Session::close)).await;
        if let Some(link) = state.link {
            link.close().await;
        }
    }
}

impl State {
    async fn session(
        &mut self,
        client: &Client,
        endpoint: &Endpoint,
        need: Need,
        asked: Instant,
    ) -> Result<Arc<Session>, TransportError> {
        if let Some(session) = self.session.as_ref().filter(|session| session.takes_calls()) {
            return Ok(session.clone());
        }
        if self.session.take().is_some_and(|session| session.was_lost()) {
            // Whatever ended the helper may have left the connection half dead.
            self.link = None;
        }
        let process = match endpoint {
            Endpoint::Local => local::start_helper().map_err(|error| {
                TransportError::Failed(format!("cannot start the local helper from memory: {error}"))
            })?,
            Endpoint::Ssh(login) => self.exec(client, login, need, asked, &bootstrap::command(), Tty::No).await?,
        };
        Ok(self.session.insert(Arc::new(Session::start(process))).clone())
    }

    async fn unrelayed_session(
        &mut self,
        client: &Client,
        login: &SshLogin,
        escalation: &Escalation,
        asked: Instant,
    ) -> Result<Arc<Session>, TransportError> {
        if let Some(session) = self.unrelayed.get(escalation).filter(|session| session.takes_calls()) {
            return Ok(session.clone());
        }
        let launch = escalation.launch(&bootstrap::SCRIPT)?;
        let mut process = self.exec(client, login, Need::Task, asked, &login_command(&launch), Tty::No).await?;
        prompts::answer_until(Signal::Shell, &launch, &mut process).await?;
        let session = Arc::new(Session::start(process));
        self.unrelayed.insert(escalation.clone(), session.clone());
        Ok(session)
    }

    async fn exec(
        &mut self,
        client: &Client,
        login: &SshLogin,
        need: Need,
        asked: Instant,
        command: &str,
        tty: Tty,
    ) -> Result<Process, TransportError> {
        // A connection that has broken, or that allows no further session, gives way to a new one.
        if let Some(link) = &self.link
            && let Ok(process) = link.exec(command, tty).await
        {
            return Ok(process);
        }
        self.failure.check(need, asked)?;
        let started =
            async { self.link.insert(Box::pin(client.connect(login, need)).await?).exec(command, tty).await }.await;
        if started.is_err() {
            self.link = None;
        }
        Ok(self.failure.record(need, started)?)
    }
}
