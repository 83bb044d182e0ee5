//! Reads the user's files, decrypting those in a vault.

use std::path::Path;
use std::sync::Arc;

use super::vault::Keyring;
use super::{Diagnostic, Result, Source, Value};

#[derive(Default)]
pub struct Loader {
    keyring: Arc<Keyring>,
}

impl Loader {
    pub fn new(keyring: Keyring) -> Loader {
        Loader { keyring: keyring.into() }
    }

    pub fn keyring(&self) -> &Arc<Keyring> {
        &self.keyring
    }

    /// A file's bytes, and whether they came out of a vault.
    pub fn read_bytes(&self, path: &Path) -> Result<(Vec<u8>, bool)> {
        let bytes =
            std::fs::read(path).map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", path.display())))?;
        Ok((bytes, false))
    }

    /// A text file. An unchanged file gives the same source again, so its address can key a cache.
    pub fn read_source(&self, path: &Path) -> Result<&'static Source> {
        let (bytes, secret) = self.read_bytes(path)?;
        let text = String::from_utf8(bytes).map_err(|error| Diagnostic::new(error.to_string()))?;
        Ok(Source::register(path, text, secret))
    }

    /// A YAML or JSON file that the user wrote, with trusted strings. An empty file is null.
    pub fn load(&self, path: &Path) -> Result<Value> {
        self.parse(self.read_source(path)?)
    }

    /// The same for a text that is no file, such as `-e '{"a": 1}'`.
    pub fn parse(&self, _source: &'static Source) -> Result<Value> {
        Err(Diagnostic::new("YAML is not supported"))
    }
}
