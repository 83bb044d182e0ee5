//! One vault password and the cipher: PBKDF2, AES-256 in counter mode, and an HMAC of the ciphertext.

use std::collections::HashMap;
use std::sync::Mutex;

use ctr::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::envelope::{DEFAULT_ID, Envelope};
use crate::wire::lock;

const ROUNDS: u32 = 10_000;
const BLOCK: usize = 16;

pub struct Password {
    id: String,
    secret: Vec<u8>,
    /// By salt. Deriving is slow on purpose, and a file may be decrypted once per host.
    derived: Mutex<HashMap<Vec<u8>, Keys>>,
}

impl Password {
    pub fn new(id: impl Into<String>, secret: impl Into<Vec<u8>>) -> Password {
        Password { id: id.into(), secret: secret.into(), derived: Mutex::default() }
    }

    pub fn secret(&self) -> &[u8] {
        &self.secret
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// The same secret under another id.
    pub fn renamed(&self, id: &str) -> Password {
        Password::new(id, self.secret.clone())
    }

    /// The text of a vault that carries this password's id. The salt is random unless one is given.
    pub fn encrypt(&self, plaintext: &[u8], salt: Option<&[u8]>) -> String {
        let salt = salt.map_or_else(|| rand::random::<[u8; 32]>().into(), Vec::from);
        let keys = self.keys(&salt);
        // Counter mode needs no padding, but the format has it.
        let padding = BLOCK - plaintext.len() % BLOCK;
        let mut ciphertext = [plaintext, &vec![padding as u8; padding]].concat();
        keys.apply(&mut ciphertext);
        let signature = keys.sign(&ciphertext).finalize().into_bytes().to_vec();
        let id = Some(self.id.clone()).filter(|id| !id.is_empty() && id != DEFAULT_ID);
        Envelope { id, salt, signature, ciphertext }.to_text()
    }

    /// None if the password is wrong or the ciphertext was altered.
    pub(super) fn open(&self, envelope: &Envelope) -> Option<Vec<u8>> {
        let keys = self.keys(&envelope.salt);
        keys.sign(&envelope.ciphertext).verify_slice(&envelope.signature).ok()?;
        let mut plaintext = envelope.ciphertext.clone();
        keys.apply(&mut plaintext);
        plaintext.truncate(plaintext.len().checked_sub(usize::from(*plaintext.last()?))?);
        Some(plaintext)
    }

    pub(super) fn has_keys(&self, salt: &[u8]) -> bool {
        lock(&self.derived).contains_key(salt)
    }

    /// Derives the keys for several salts in the time of one. A thread that cannot start is no loss.
    pub(super) fn prepare(&self, salt: &[u8], others: &[Vec<u8>]) {
        std::thread::scope(|scope| {
            for other in others {
                let _ = std::thread::Builder::new().spawn_scoped(scope, || self.keys(other));
            }
            self.keys(salt);
        });
    }

    fn keys(&self, salt: &[u8]) -> Keys {
        if let Some(keys) = lock(&self.derived).get(salt) {
            return *keys;
        }
        let keys = Keys(pbkdf2::pbkdf2_hmac_array::<Sha256, 80>(&self.secret, salt, ROUNDS));
        lock(&self.derived).insert(salt.into(), keys);
        keys
    }
}

/// The cipher's key, the signature's key and the first counter block.
#[derive(Clone, Copy)]
struct Keys([u8; 80]);

impl Keys {
    fn apply(&self, data: &mut [u8]) {
        let cipher = ctr::Ctr128BE::<aes::Aes256>::new_from_slices(&self.0[..32], &self.0[64..]);
        cipher.expect("the lengths fit AES-256").apply_keystream(data);
    }

    fn sign(&self, data: &[u8]) -> Hmac<Sha256> {
        Hmac::new_from_slice(&self.0[32..64]).expect("HMAC takes any key").chain_update(data)
    }
}
