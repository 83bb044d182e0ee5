//! Ansible Vault: the file format, the passwords of a run, and strings that stay encrypted until used.

mod envelope;
mod keyring;
mod password;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

pub use envelope::{DEFAULT_ID, is_encrypted};
pub use keyring::{Keyring, Opened, PasswordSources, Prompt};
pub use password::Password;

use super::{Diagnostic, Marks, Origin, Result, Value};

/// An encrypted string, decrypted when first used.
pub struct Vaulted {
    ciphertext: String,
    keyring: Arc<Keyring>,
    origin: Option<Origin>,
    plaintext: OnceLock<Result<Value>>,
}

impl Vaulted {
    pub fn new(ciphertext: String, keyring: Arc<Keyring>, origin: Option<Origin>) -> Vaulted {
        keyring.expect(ciphertext.as_bytes());
        Vaulted { ciphertext, keyring, origin, plaintext: OnceLock::new() }
    }

    pub fn ciphertext(&self) -> &str {
        &self.ciphertext
    }

    /// The plain string, marked secret. It is never a template.
    pub fn reveal(&self) -> Result<Value> {
        self.plaintext.get_or_init(|| self.decrypt().map_err(|error| error.at(self.origin))).clone()
    }

    fn decrypt(&self) -> Result<Value> {
        let opened = self.keyring.decrypt(self.ciphertext.as_bytes())?;
        let text = String::from_utf8(opened.plaintext).map_err(|_| {
            Diagnostic::new("the vaulted value is not UTF-8 text").help("encrypt binary data as a file, or as base64")
        })?;
        super::secrets::note(&text);
        Ok(Value::from(text).marked(Marks::SECRET).at(self.origin))
    }
}
