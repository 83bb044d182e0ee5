//! Public-key authentication: which keys and certificates are offered, in which order, and who signs.

use std::io::ErrorKind;
use std::sync::Arc;

use russh::client::AuthResult;
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::ssh_encoding::Encode;
use russh::keys::ssh_key::private::KeypairData;
use russh::keys::{Certificate, HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKey, signature};
use russh::{MethodKind, Signer};
use tokio::net::UnixStream;

use super::Attempt;
use super::account::expand_tilde;
use super::auth::{Login, Step};
use super::error::{ConnectError, Result};
use super::key_file::{KeyFile, KeyState, with_suffix};

const DEFAULT_IDENTITIES: [&str; 5] = ["id_ed25519", "id_ecdsa", "id_rsa", "id_ed25519_sk", "id_ecdsa_sk"];

type Agent = AgentClient<UnixStream>;

/// The keys that the profile names, or else the default ones.
struct Keyring {
    files: Vec<Arc<KeyFile>>,
    named: bool,
    certificates: Vec<Certificate>,
}

impl Keyring {
    fn holds(&self, key: &PublicKey) -> bool {
        self.files.iter().any(|file| file.public.as_ref().is_some_and(|own| own.key_data() == key.key_data()))
    }
}

impl Login<'_> {
    /// Keys that were named and need no passphrase come first, then the agent's, then the rest.
    pub async fn with_keys(&mut self) -> Result<Step> {
        let keyring = self.keyring();
        let (first, last): (Vec<_>, Vec<_>) =
            keyring.files.iter().partition(|file| keyring.named && file.secret().is_some());
        let mut step = self.with_files(&first, &keyring).await?;
        if self.wants_another_key(step) {
            step = self.with_agent(&keyring).await?;
        }
        if self.wants_another_key(step) {
            step = self.with_files(&last, &keyring).await?;
        }
        Ok(step)
    }

    fn wants_another_key(&self, step: Step) -> bool {
        step == Step::Denied && self.is_offered(MethodKind::PublicKey)
    }

    fn keyring(&mut self) -> Keyring {
        let (keys, credentials) = (&self.attempt.client.keys, &self.attempt.profile.credentials);
        let named = !credentials.identity_files.is_empty() || credentials.key_text.is_some();
        let defaults = DEFAULT_IDENTITIES.iter().filter(|_| !named).map(|name| expand_tilde(&format!("~/.ssh/{name}")));
        let mut files = Vec::from_iter(credentials.key_text.as_ref().map(|text| keys.given(text)));
        let mut certificates = credentials.certificate_files.clone();
        for path in credentials.identity_files.iter().cloned().chain(defaults) {
            match keys.read(&path) {
                Ok(file) if files.iter().any(|known| Arc::ptr_eq(known, &file)) => {}
                Ok(file) => files.push(file),
                Err(error) if !named && error.kind() == ErrorKind::NotFound => {}
                Err(error) => self.notes.push(format!("cannot read the key {}: {error}", path.display())),
            }
            certificates.push(with_suffix(&path, "-cert.pub"));
        }
        let certificates = certificates.iter().filter_map(|path| Certificate::read_file(path).ok()).collect();
        Keyring { files, named, certificates }
    }

    async fn with_files(&mut self, files: &[&Arc<KeyFile>], keyring: &Keyring) -> Result<Step> {
        for &file in files {
            let public = match (&file.state, &file.public) {
                (KeyState::Unusable(why), _) => {
                    self.notes.push(format!("{} was not used: {why}", file.name));
                    continue;
                }
                (KeyState::Hardware, _) => {
                    self.needs_system_ssh = Some(format!("the hardware key {}", file.name));
                    continue;
                }
                (_, Some(public)) => Some(public.clone()),
                (_, None) => file.unlock(self.attempt).await?.map(|key| key.public_key().clone()),
            };
            let step = match public {
                Some(public) => self.with_key(&public, keyring, &mut Source::File(file, self.attempt)).await?,
                None => Step::Denied,
            };
            if !self.wants_another_key(step) {
                return Ok(step);
            }
            self.notes.push(format!("the key {} did not get in", file.name));
        }
        Ok(Step::Denied)
    }

    async fn with_agent(&mut self, keyring: &Keyring) -> Result<Step> {
        let credentials = &self.attempt.profile.credentials;
        let Some(socket) = &credentials.agent else { return Ok(Step::Denied) };
        let listed = async {
            let mut agent = Agent::connect_uds(socket).await?;
            agent.request_identities().await.map(|identities| (agent, identities))
        };
        let (mut agent, mut identities) = match listed.await {
            Ok(listed) => listed,
            Err(error) => {
                self.notes.push(format!("the agent at {} does not answer ({error})", socket.display()));
                return Ok(Step::Denied);
            }
        };
        identities.retain(|identity| !credentials.identities_only || keyring.holds(&identity.public_key()));
        identities.sort_by_key(|identity| !keyring.holds(&identity.public_key()));
        for identity in &identities {
            let source = &mut Source::Agent(&mut agent, identity);
            let step = match identity {
                AgentIdentity::PublicKey { key, .. } => self.with_key(key, keyring, source).await?,
                AgentIdentity::Certificate { certificate, .. } => {
                    self.offer(&identity.public_key(), Some(certificate), source).await?
                }
            };
            if !self.wants_another_key(step) {
                return Ok(step);
            }
        }
        self.notes.push(format!("none of the agent's {} keys got in", identities.len()));
        Ok(Step::Denied)
    }

    /// Offers the key's certificates, and then the key. The host counts each offer, so none is made twice.
    async fn with_key(&mut self, key: &PublicKey, keyring: &Keyring, source: &mut Source<'_>) -> Result<Step> {
        if self.offered_keys.contains(key.key_data()) {
            return Ok(Step::Denied);
        }
        self.offered_keys.push(key.key_data().clone());
        for certificate in keyring.certificates.iter().filter(|certificate| certificate.public_key() == key.key_data())
        {
            let step = self.offer(key, Some(certificate), source).await?;
            if !self.wants_another_key(step) {
                return Ok(step);
            }
        }
        self.offer(key, None, source).await
    }

    async fn offer(
        &mut self,
        key: &PublicKey,
        certificate: Option<&Certificate>,
        source: &mut Source<'_>,
    ) -> Result<Step> {
        let (handle, user) = (&mut self.connection.handle, self.attempt.profile.user.as_str());
        let hash = match key.algorithm().is_rsa() {
            true => handle.best_supported_rsa_hash().await.ok().flatten().flatten(),
            false => None,
        };
        let ready = match source {
            Source::File(file, _) => file.secret(),
            Source::Agent(..) => None,
        };
        let answer: std::result::Result<AuthResult, SignError> = match (certificate, ready) {
            (Some(certificate), _) => {
                handle.authenticate_certificate_with(user, certificate.clone(), hash, source).await
            }
            // Signing at once saves the round trip that asks whether the key would do.
            (None, Some(secret)) => {
                let signed = handle.authenticate_publickey_direct(user, PrivateKeyWithHashAlg::new(secret, hash));
                signed.await.map_err(|_| SignError::Closed)
            }
            (None, None) => handle.authenticate_publickey_with(user, key.clone(), hash, source).await,
        };
        match answer {
            Ok(answer) => self.step(answer),
            Err(SignError::Closed) => Err(self.closed()),
            Err(SignError::Stop(error)) => Err(error),
            Err(SignError::Unsigned(why)) => {
                self.notes.push(why);
                Ok(Step::Denied)
            }
        }
    }
}

/// Who signs, once the host has said that a key would do.
enum Source<'a> {
    File(&'a KeyFile, &'a Attempt<'a>),
    Agent(&'a mut Agent, &'a AgentIdentity),
}

enum SignError {
    Closed,
    Unsigned(String),
    Stop(ConnectError),
}

impl From<russh::SendError> for SignError {
    fn from(_: russh::SendError) -> Self {
        SignError::Closed
    }
}

impl Signer for Source<'_> {
    type Error = SignError;

    async fn auth_sign(
        &mut self,
        _: &AgentIdentity,
        hash: Option<HashAlg>,
        data: Vec<u8>,
    ) -> std::result::Result<Vec<u8>, SignError> {
        match self {
            Source::Agent(agent, identity) => (agent.sign_request(identity, hash, data).await)
                .map_err(|error| SignError::Unsigned(format!("the agent would not sign ({error})"))),
            Source::File(file, attempt) => {
                let name = &file.name;
                let key = file.unlock(attempt).await.map_err(SignError::Stop)?.ok_or_else(|| {
                    SignError::Unsigned(format!(
                        "{name} needs its passphrase: add it to ssh-agent, or run on a terminal"
                    ))
                })?;
                append_signature(&key, hash, data).ok_or_else(|| SignError::Unsigned(format!("{name} cannot sign")))
            }
        }
    }
}

/// russh wants the data back with the signature after it, as its agent client returns them.
fn append_signature(key: &PrivateKey, hash: Option<HashAlg>, mut data: Vec<u8>) -> Option<Vec<u8>> {
    let signature = match key.key_data() {
        KeypairData::Rsa(pair) => signature::Signer::try_sign(&(pair, hash), &data),
        _ => signature::Signer::try_sign(key, &data),
    };
    signature.ok()?.encode_prefixed(&mut data).ok()?;
    Some(data)
}
