//! Proving who we are: the order of methods, passwords, and what to say when nothing gets in.

use std::time::Duration;

use russh::client::{AuthResult, KeyboardInteractiveAuthResponse as Challenge, Prompt};
use russh::keys::ssh_key::public::KeyData;
use russh::{MethodKind, MethodSet};

use super::Attempt;
use super::connection::Connection;
use super::error::{ConnectError, FailureKind, Result};
use super::host_key::Trust;

/// As long as sshd waits by default, questions to the user included.
const GRACE: Duration = Duration::from_secs(120);

pub struct Login<'a> {
    pub attempt: &'a Attempt<'a>,
    pub connection: &'a mut Connection,
    /// What the host would accept next, once it has said.
    accepted: Option<MethodSet>,
    password_given: bool,
    /// An answer has been sent since the last success.
    password_spent: bool,
    pub offered_keys: Vec<KeyData>,
    /// What went wrong on the way, for the error.
    pub notes: Vec<String>,
    /// Something that OpenSSH could still try.
    pub needs_system_ssh: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Admitted,
    /// Accepted, and the host wants more.
    Partial,
    Denied,
}

impl Attempt<'_> {
    pub async fn authenticate(&self, connection: &mut Connection, trust: Trust) -> Result<()> {
        let mut login = Login {
            attempt: self,
            connection,
            accepted: None,
            password_given: false,
            password_spent: false,
            offered_keys: Vec::new(),
            notes: Vec::new(),
            needs_system_ssh: None,
        };
        let late = |_| ConnectError::refused(format!("{} did not finish the login in {GRACE:?}", self.profile));
        tokio::time::timeout(GRACE, login.run(trust)).await.map_err(late)??;
        if let (Some(socket), Trust::Full) = (&self.profile.forwarded_agent, trust) {
            connection.forward_agent(socket);
        }
        Ok(())
    }
}

impl Login<'_> {
    async fn run(&mut self, trust: Trust) -> Result<()> {
        let mut methods = self.attempt.profile.credentials.methods.clone();
        if trust == Trust::KeysOnly {
            methods.retain(|&method| method == MethodKind::PublicKey);
            self.notes.push("the host's key has changed, so no password is sent to it; mend known_hosts".into());
        }
        // A host that wants several methods names the next one only after each success.
        for _ in 0..4 {
            match self.try_each(&methods).await? {
                Step::Admitted => return Ok(()),
                Step::Partial => (self.password_spent, self.offered_keys) = (false, Vec::new()),
                Step::Denied => break,
            }
        }
        Err(self.denied())
    }

    async fn try_each(&mut self, methods: &[MethodKind]) -> Result<Step> {
        for &method in methods {
            let mut step = if method == MethodKind::PublicKey { Step::Denied } else { self.ask_for_methods().await? };
            if step == Step::Denied && self.is_offered(method) {
                step = match method {
                    MethodKind::PublicKey => self.with_keys().await?,
                    // A wrong password gets one attempt, not one for each method.
                    _ if self.password_spent => Step::Denied,
                    MethodKind::Password => self.with_password().await?,
                    _ => self.with_challenges().await?,
                };
            }
            if step != Step::Denied {
                return Ok(step);
            }
        }
        self.ask_for_methods().await
    }

    pub fn is_offered(&self, method: MethodKind) -> bool {
        self.accepted.as_ref().is_none_or(|accepted| accepted.contains(&method))
    }

    /// Some hosts let a user in for just asking.
    async fn ask_for_methods(&mut self) -> Result<Step> {
        if self.accepted.is_some() {
            return Ok(Step::Denied);
        }
        let answer = self.connection.handle.authenticate_none(&self.attempt.profile.user).await;
        self.step(answer.map_err(|_| self.closed())?)
    }

    async fn with_password(&mut self) -> Result<Step> {
        let profile = self.attempt.profile;
        let Some(password) = self.secret(&format!("{}@{}'s password: ", profile.user, profile.host), false).await?
        else {
            return Ok(Step::Denied);
        };
        let answer = self.connection.handle.authenticate_password(&profile.user, password).await;
        self.step(answer.map_err(|_| self.closed())?)
    }

    async fn with_challenges(&mut self) -> Result<Step> {
        let user = &self.attempt.profile.user;
        let mut challenge = self.connection.handle.authenticate_keyboard_interactive_start(user, None).await;
        loop {
            let (instructions, prompts) = match challenge.map_err(|_| self.closed())? {
                Challenge::Success => return Ok(Step::Admitted),
                Challenge::Failure { remaining_methods, partial_success } => {
                    return self.step(AuthResult::Failure { remaining_methods, partial_success });
                }
                Challenge::InfoRequest { instructions, prompts, .. } => (instructions, prompts),
            };
            let mut answers = Vec::new();
            for Prompt { prompt, echo } in prompts {
                let question = format!("({user}@{}) {instructions}{prompt}", self.attempt.profile.host);
                let Some(answer) = self.secret(&question, echo).await? else {
                    self.notes.push(format!("the host asks {prompt:?}, and there is no terminal to answer on"));
                    return Err(self.denied());
                };
                answers.push(answer);
            }
            challenge = self.connection.handle.authenticate_keyboard_interactive_respond(answers).await;
        }
    }

    /// The password that was given answers the first hidden question, and the user answers any other.
    async fn secret(&mut self, question: &str, echo: bool) -> Result<Option<String>> {
        let Attempt { client, profile, need } = self.attempt;
        let answer = match &profile.credentials.password {
            Some(password) if !echo && !self.password_given => {
                self.password_given = true;
                Some(password.reveal().into())
            }
            _ if profile.batch => None,
            _ => client.prompter.turn(*need).await?.ask(question, echo).await,
        };
        self.password_spent |= answer.is_some();
        Ok(answer)
    }

    pub fn step(&mut self, answer: AuthResult) -> Result<Step> {
        match answer {
            AuthResult::Success => Ok(Step::Admitted),
            AuthResult::Failure { remaining_methods, .. } if remaining_methods.is_empty() => Err(self.closed()),
            AuthResult::Failure { remaining_methods, partial_success } => {
                self.accepted = Some(remaining_methods);
                Ok(if partial_success { Step::Partial } else { Step::Denied })
            }
        }
    }

    pub fn closed(&self) -> ConnectError {
        let mut message = format!("{} closed the connection during the login", self.attempt.profile);
        if self.offered_keys.len() > 1 {
            message += ", perhaps after too many keys. Name the right one, and pass -o IdentitiesOnly=yes";
        }
        ConnectError::new(if self.password_spent { FailureKind::WrongPassword } else { FailureKind::Network }, message)
    }

    fn denied(&self) -> ConnectError {
        let profile = self.attempt.profile;
        let accepted: Vec<&str> = self.accepted.iter().flat_map(|methods| methods.iter()).map(Into::into).collect();
        let denied = format!("{}@{}: Permission denied ({})", profile.user, profile.host, accepted.join(","));
        if self.password_spent {
            let message = format!("{denied}. Invalid/incorrect password. Check ansible_user and ansible_password");
            return ConnectError::new(FailureKind::WrongPassword, message);
        }
        let gssapi =
            (profile.credentials.gssapi && self.is_offered(MethodKind::GssapiWithMic)).then(|| "GSSAPI".into());
        if let Some(reason) = self.needs_system_ssh.clone().or(gssapi) {
            return ConnectError::needs_system_ssh(reason);
        }
        let notes: String = self.notes.iter().map(|note| format!("; {note}")).collect();
        ConnectError::refused(format!(
            "{denied}{notes}. Check ansible_user, and ansible_ssh_private_key_file or ansible_password"
        ))
    }
}
