//! Ansible Vault.

use super::{Diagnostic, Result, Value};

/// The vault passwords of this run.
#[derive(Default)]
pub struct Keyring {}

/// An encrypted string, decrypted when first used.
pub struct Vaulted {
    ciphertext: String,
}

impl Vaulted {
    pub fn ciphertext(&self) -> &str {
        &self.ciphertext
    }

    /// The plain string, marked secret.
    pub fn reveal(&self) -> Result<Value> {
        Err(Diagnostic::new("vault is not supported"))
    }
}
