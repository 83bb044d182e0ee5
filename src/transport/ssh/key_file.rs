//! Private keys: each is parsed once per run, and unlocked at most once.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use russh::keys::{PrivateKey, PublicKey, decode_secret_key};

use super::Attempt;
use super::account::ACCOUNT;
use super::error::Result;
use super::file_cache::FileCache;
use crate::transport::Password;
use crate::wire::lock;

const PASSPHRASE_TRIES: usize = 3;

#[derive(Default)]
pub struct KeyFiles {
    files: FileCache<KeyFile>,
    given: Mutex<HashMap<Password, Arc<KeyFile>>>,
}

pub struct KeyFile {
    /// For messages.
    pub name: String,
    /// Unknown for an encrypted PEM file with no `.pub` beside it.
    pub public: Option<PublicKey>,
    pub state: KeyState,
    secret: OnceLock<Arc<PrivateKey>>,
    /// The user has had their turn at the passphrase.
    asked: AtomicBool,
    unlocking: tokio::sync::Mutex<()>,
}

pub enum KeyState {
    Plain,
    Encrypted(Password),
    /// A hardware key's handle, which only OpenSSH can use.
    Hardware,
    /// Why it cannot sign, though an agent may hold its key.
    Unusable(String),
}

impl KeyFiles {
    pub fn read(&self, path: &Path) -> io::Result<Arc<KeyFile>> {
        self.files.get(path, |text, metadata| {
            let mut key = KeyFile::parse(path.display().to_string(), text);
            key.public = key.public.or_else(|| PublicKey::read_openssh_file(with_suffix(path, ".pub")).ok());
            if metadata.uid() == ACCOUNT.id && metadata.mode() & 0o077 != 0 && text.contains("PRIVATE KEY") {
                key.state = KeyState::Unusable("others can read it; run chmod 600 on it".into());
            }
            key
        })
    }

    pub fn given(&self, text: &Password) -> Arc<KeyFile> {
        let parse = || Arc::new(KeyFile::parse("ansible_private_key".into(), text.reveal()));
        lock(&self.given).entry(text.clone()).or_insert_with(parse).clone()
    }
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl KeyFile {
    fn parse(name: String, text: &str) -> KeyFile {
        let text = text.trim().replace("\r\n", "\n") + "\n";
        let secret = OnceLock::new();
        let (public, state) = match decode_secret_key(&text, None) {
            Ok(key) => (Some(secret.get_or_init(|| Arc::new(key)).public_key().clone()), KeyState::Plain),
            Err(error) => match (PrivateKey::from_openssh(&text), PublicKey::from_openssh(&text)) {
                (Ok(key), _) => (Some(key.public_key().clone()), KeyState::Encrypted(Password::new(text))),
                (_, Ok(key)) => (Some(key), KeyState::Unusable("it is a public key that no agent holds".into())),
                _ if text.contains("ENCRYPTED") => (None, KeyState::Encrypted(Password::new(text))),
                _ => (None, KeyState::Unusable(format!("it is not a private key ({error})"))),
            },
        };
        let hardware = public.as_ref().is_some_and(|key| key.algorithm().as_str().starts_with("sk-"));
        let state = if hardware { KeyState::Hardware } else { state };
        KeyFile { name, public, state, secret, asked: AtomicBool::new(false), unlocking: tokio::sync::Mutex::default() }
    }

    /// The key, if it is ready to sign.
    pub fn secret(&self) -> Option<Arc<PrivateKey>> {
        self.secret.get().filter(|_| matches!(self.state, KeyState::Plain | KeyState::Encrypted(_))).cloned()
    }

    /// Tries the passphrase that was given, and then the user.
    pub async fn unlock(&self, attempt: &Attempt<'_>) -> Result<Option<Arc<PrivateKey>>> {
        if let Some(passphrase) = &attempt.profile.credentials.passphrase {
            self.decrypt(passphrase.reveal().into()).await;
        }
        if self.secret().is_none() && !attempt.profile.batch {
            let turn = attempt.client.prompter.turn(attempt.need).await?;
            let tries = if self.asked.swap(true, Ordering::Relaxed) { 0 } else { PASSPHRASE_TRIES };
            let question = format!("Enter passphrase for key '{}': ", self.name);
            for _ in (0..tries).take_while(|_| self.secret().is_none()) {
                let Some(passphrase) = turn.ask(&question, false).await.filter(|answer| !answer.is_empty()) else {
                    break;
                };
                self.decrypt(passphrase).await;
            }
        }
        Ok(self.secret())
    }

    /// Slow by design, so one host does it while the others wait.
    async fn decrypt(&self, passphrase: String) {
        let _alone = self.unlocking.lock().await;
        if let (KeyState::Encrypted(text), None) = (&self.state, self.secret.get()) {
            let text = text.clone();
            let decrypted = tokio::task::spawn_blocking(move || decode_secret_key(text.reveal(), Some(&passphrase)));
            if let Ok(Ok(key)) = decrypted.await {
                self.secret.get_or_init(|| Arc::new(key));
            }
        }
    }
}
