//! One endpoint's connection and helper: made when first needed, and made anew when lost.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Mutex;

use super::process::Process;
use super::session::Session;
use super::ssh::{Client, LastFailure, Link, Need, Tty};
use super::{Endpoint, SshLogin, TransportError, bootstrap, local};

/// The lock is held while connecting, so that everyone who needs the host waits for the same attempt.
#[derive(Default)]
pub struct Slot(Mutex<State>);

#[derive(Default)]
struct State {
    link: Option<Link>,
    session: Option<Arc<Session>>,
    failure: LastFailure,
}

impl Slot {
    pub async fn session(
        &self,
        client: &Client,
        endpoint: &Endpoint,
        need: Need,
    ) -> Result<Arc<Session>, TransportError> {
        let asked = Instant::now();
        let mut state = self.0.lock().await;
        if let Some(session) = state.session.as_ref().filter(|session| session.is_open()) {
            return Ok(session.clone());
        }
        if state.session.take().is_some() {
            // Whatever ended the helper may have left the connection half dead.
            state.link = None;
        }
        let process = match endpoint {
            Endpoint::Local => local::start_helper().map_err(|error| {
                TransportError::Failed(format!("cannot start the local helper from memory: {error}"))
            })?,
            Endpoint::Ssh(login) => state.exec(client, login, need, asked, &bootstrap::command(), Tty::No).await?,
        };
        Ok(state.session.insert(Arc::new(Session::start(process))).clone())
    }

    pub async fn exec(&self, client: &Client, login: &SshLogin, command: &str) -> Result<Process, TransportError> {
        let asked = Instant::now();
        self.0.lock().await.exec(client, login, Need::Task, asked, command, Tty::Yes).await
    }

    /// Does not wait for an attempt that is still connecting.
    pub async fn close(&self) {
        let Ok(state) = self.0.try_lock().map(|mut state| std::mem::take(&mut *state)) else { return };
        if let Some(session) = state.session.and_then(Arc::into_inner) {
            session.close().await;
        }
        if let Some(link) = state.link {
            link.close().await;
        }
    }
}

impl State {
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
        let started = async { self.link.insert(client.connect(login, need).await?).exec(command, tty).await }.await;
        if started.is_err() {
            self.link = None;
        }
        Ok(self.failure.record(need, started)?)
    }
}
