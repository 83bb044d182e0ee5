//! Decides whether to trust the key that a host has proved, before anything is sent to it.

use russh::Preferred;
use russh::keys::{HashAlg, PublicKey, PublicKeyOrCertificate};

use super::Attempt;
use super::algorithms::same_key_type;
use super::error::{ConnectError, Result};
use super::known_hosts::{self, Place, Records, Verdict};
use super::profile::Strictness;
use crate::data::{Diagnostic, warn};

#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    Full,
    /// The key has changed and checking is off: it gets signatures, but no password and no agent.
    KeysOnly,
}

impl Attempt<'_> {
    /// Asks first for the kinds of key that are on record.
    pub fn preferred_algorithms(&self) -> Preferred {
        let records = self.records(&self.recorded_name());
        let mut preferred = self.profile.algorithms.clone();
        preferred.key.to_mut().sort_by_key(|offered| !records.key_types().any(|known| same_key_type(&known, offered)));
        if records.has_authority() {
            preferred.host_key_certificates = preferred.key.clone();
        }
        preferred
    }

    pub async fn check_host_key(&self, presented: &PublicKeyOrCertificate) -> Result<Trust> {
        let key = presented.public_key();
        let (name, strictness) = (self.recorded_name(), self.profile.host_keys.strictness);
        let fault = match self.verdict(presented) {
            Verdict::Known => return Ok(Trust::Full),
            Verdict::Changed(_) if strictness == Strictness::No => return Ok(Trust::KeysOnly),
            Verdict::Unknown if self.admit(presented).await? => return Ok(Trust::Full),
            Verdict::Unknown => format!(
                "The key of {name} is not known ({}). Compare it with the host's own and add it to known_hosts, run on \
                 a terminal to be asked, or pass -o StrictHostKeyChecking=accept-new in ansible_ssh_common_args",
                describe(&key)
            ),
            Verdict::Changed(Place { file, line }) => format!(
                "The key of {name} has changed: it is now {}, unlike {file}:{line}. Someone may be intercepting the \
                 connection. If the host was rebuilt, run: ssh-keygen -f '{file}' -R '{name}'",
                describe(&key),
                file = file.display()
            ),
            Verdict::Revoked(Place { file, line }) => format!(
                "The key of {name} ({}) is revoked at {}:{line}. Give the host a new key",
                describe(&key),
                file.display()
            ),
        };
        Err(ConnectError::refused(format!("Host key verification failed. {fault}")))
    }

    fn verdict(&self, presented: &PublicKeyOrCertificate) -> Verdict {
        let (name, principal) = (self.recorded_name(), self.principal());
        match self.records(&name).judge(presented, &principal) {
            // OpenSSH also accepts a key that was recorded without the port.
            Verdict::Unknown if name != principal => match self.records(&principal).judge(presented, &principal) {
                Verdict::Changed(_) => Verdict::Unknown,
                verdict => verdict,
            },
            verdict => verdict,
        }
    }

    /// Whether an unknown key is accepted, in which case it is recorded.
    async fn admit(&self, presented: &PublicKeyOrCertificate) -> Result<bool> {
        let key = presented.public_key();
        match self.profile.host_keys.strictness {
            Strictness::No | Strictness::AcceptNew => self.record(&key),
            Strictness::Ask if !self.profile.batch => {
                let turn = self.client.prompter.turn(self.need).await?;
                match self.verdict(presented) {
                    Verdict::Unknown => {}
                    settled_meanwhile => return Ok(settled_meanwhile == Verdict::Known),
                }
                let (name, described) = (self.recorded_name(), describe(&key));
                let question =
                    format!("The host {name} is not known. Its key is {described}.\nTrust it and connect (yes/no)? ");
                let answer = turn.ask(&question, true).await.unwrap_or_default();
                if !answer.trim().eq_ignore_ascii_case("yes") && answer.trim() != fingerprint(&key) {
                    return Ok(false);
                }
                self.record(&key);
            }
            Strictness::Ask | Strictness::Yes => return Ok(false),
        }
        Ok(true)
    }

    fn record(&self, key: &PublicKey) {
        let (name, rules) = (self.recorded_name(), &self.profile.host_keys);
        if let Some(file) = rules.user_files.first()
            && let Err(error) = known_hosts::record(file, &name, key, rules.hash_names)
        {
            warn(Diagnostic::new(format!("Cannot record host keys in {}: {error}", file.display())));
        }
    }

    fn records(&self, name: &str) -> Records {
        let rules = &self.profile.host_keys;
        self.client.known_hosts.look_up(rules.user_files.iter().chain(&rules.global_files), name)
    }

    fn principal(&self) -> String {
        self.profile.host_keys.alias.as_ref().unwrap_or(&self.profile.host).to_ascii_lowercase()
    }

    fn recorded_name(&self) -> String {
        match (&self.profile.host_keys.alias, self.profile.port) {
            (Some(_), _) | (None, 22) => self.principal(),
            (None, port) => format!("[{}]:{port}", self.profile.host),
        }
    }
}

fn fingerprint(key: &PublicKey) -> String {
    key.fingerprint(HashAlg::Sha256).to_string()
}

fn describe(key: &PublicKey) -> String {
    format!("{} {}", key.algorithm(), fingerprint(key))
}
