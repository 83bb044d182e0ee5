//! Questions to the user, one at a time however many hosts are connecting.

use std::sync::Arc;

use tokio::sync::{Mutex, MutexGuard};

use super::Need;
use super::error::{ConnectError, Result};
use crate::transport::Terminal;

pub struct Prompter(Mutex<Arc<dyn Terminal>>);

/// The sole use of the terminal. What another host's turn has settled need not be asked again.
pub struct Turn<'a>(MutexGuard<'a, Arc<dyn Terminal>>);

impl Prompter {
    pub fn new(terminal: Arc<dyn Terminal>) -> Self {
        Prompter(Mutex::new(terminal))
    }

    pub async fn turn(&self, need: Need) -> Result<Turn<'_>> {
        match need {
            Need::Early => Err(ConnectError::needs_terminal()),
            Need::Task => Ok(Turn(self.0.lock().await)),
        }
    }
}

impl Turn<'_> {
    pub async fn ask(&self, prompt: &str, echo: bool) -> Option<String> {
        // Part of a prompt may come from the host, which must not drive the terminal.
        let prompt = prompt.replace(|c: char| c.is_control() && c != '\n', "");
        let terminal = self.0.clone();
        tokio::task::spawn_blocking(move || terminal.ask(&prompt, echo)).await.ok().flatten()
    }
}
