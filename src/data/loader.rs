//! Reads the user's files, decrypting those in a vault.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::string::FromUtf8Error;
use std::sync::Arc;

use super::vault::{self, Keyring};
use super::yaml::{self, DuplicateKeys};
use super::{Diagnostic, Limits, Result, Source, Value, limits, secrets};

#[derive(Default)]
pub struct Loader {
    keyring: Arc<Keyring>,
    duplicate_keys: DuplicateKeys,
    /// Checked against the file's content at every use, because a run may rewrite a file that it has read.
    sources: RefCell<HashMap<PathBuf, Known>>,
    parsed: RefCell<HashMap<*const Source, Value>>,
}

struct Known {
    source: &'static Source,
    ciphertext: Option<Vec<u8>>,
}

impl Known {
    fn stored(&self) -> &[u8] {
        self.ciphertext.as_deref().unwrap_or(self.source.text().as_bytes())
    }
}

impl Loader {
    pub fn new(keyring: Keyring) -> Loader {
        Loader { keyring: keyring.into(), ..Loader::default() }
    }

    pub fn on_duplicate_keys(self, duplicate_keys: DuplicateKeys) -> Loader {
        Loader { duplicate_keys, ..self }
    }

    pub fn keyring(&self) -> &Arc<Keyring> {
        &self.keyring
    }

    /// A file's bytes, and whether they came out of a vault.
    pub fn read_bytes(&self, path: &Path) -> Result<(Vec<u8>, bool)> {
        let stored = read_at_most(path, Limits::default().value_bytes)?;
        Ok(self.decrypt(path, &stored)?.map_or((stored, false), |plaintext| (plaintext, true)))
    }

    fn decrypt(&self, path: &Path, stored: &[u8]) -> Result<Option<Vec<u8>>> {
        if !vault::is_encrypted(stored) {
            return Ok(None);
        }
        let opened = self.keyring.decrypt(stored).map_err(|error| error.context(path.display()))?;
        str::from_utf8(&opened.plaintext).into_iter().for_each(secrets::note);
        Ok(Some(opened.plaintext))
    }

    /// A text file. An unchanged file gives the same source again, so its address can key a cache.
    pub fn read_source(&self, path: &Path) -> Result<&'static Source> {
        let stored = read_at_most(path, Limits::default().source_bytes)?;
        if let Some(known) = self.sources.borrow().get(path).filter(|known| known.stored() == stored) {
            return Ok(known.source);
        }
        let (bytes, ciphertext) = match self.decrypt(path, &stored)? {
            Some(plaintext) => (plaintext, Some(stored)),
            None => (stored, None),
        };
        let secret = ciphertext.is_some();
        let text = String::from_utf8(bytes).map_err(|error| not_utf8(path, &error, secret))?;
        let source = Source::register(path, text, secret);
        self.sources.borrow_mut().insert(path.into(), Known { source, ciphertext });
        Ok(source)
    }

    /// A YAML or JSON file that the user wrote, with trusted strings. An empty file is null.
    pub fn load(&self, path: &Path) -> Result<Value> {
        self.parse(self.read_source(path)?)
    }

    /// The same for a text that is no file, such as `-e '{"a": 1}'`.
    pub fn parse(&self, source: &'static Source) -> Result<Value> {
        if let Some(value) = self.parsed.borrow().get(&std::ptr::from_ref(source)) {
            return Ok(value.clone());
        }
        let value =
            yaml::parse_file(yaml::File { source, keyring: &self.keyring, duplicate_keys: self.duplicate_keys })?;
        if source.is_secret() {
            secrets::note_all(&value);
        }
        self.parsed.borrow_mut().insert(source, value.clone());
        Ok(value)
    }
}

fn read_at_most(path: &Path, most: usize) -> Result<Vec<u8>> {
    let read = |file: File| limits::read_at_most(&file, file.metadata()?.len(), most);
    File::open(path).and_then(read).map_err(|error| Diagnostic::unreadable(path, &error))
}

fn not_utf8(path: &Path, error: &FromUtf8Error, secret: bool) -> Diagnostic {
    let source = Source::register(path, String::from_utf8_lossy(error.as_bytes()).into(), secret);
    Diagnostic::new(format!("{} is not UTF-8 text", path.display()))
        .at(source.at(error.utf8_error().valid_up_to()))
        .help("save the file with the UTF-8 encoding")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Marks;

    #[test]
    fn a_file_is_read_again_only_when_it_has_changed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let loader = Loader::default();
        std::fs::write(&file, "a: 1").unwrap();
        assert!(std::ptr::eq(loader.read_source(file.path()).unwrap(), loader.read_source(file.path()).unwrap()));
        assert_eq!(loader.load(file.path()).unwrap().repr(), "{'a': 1}");
        std::fs::write(&file, "a: 2").unwrap();
        assert_eq!(loader.load(file.path()).unwrap().repr(), "{'a': 2}");
    }

    #[test]
    fn another_encoding_is_refused_with_its_place() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, b"a: 1\nb: caf\xe9\n").unwrap();
        let error = Loader::default().load(file.path()).unwrap_err();
        assert!(error.message.ends_with("is not UTF-8 text"));
        assert_eq!(error.origin.unwrap().line_and_column(), (2, 7));
    }

    #[test]
    fn the_values_of_a_vaulted_file_are_secret_and_its_keys_are_not() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let password = vault::Password::new("default", "pw");
        std::fs::write(&file, password.encrypt(b"a: '{{ b }}'", None)).unwrap();
        let loaded = Loader::new(Keyring::from(password)).load(file.path()).unwrap();
        let (key, value) = loaded.as_map().unwrap().first().unwrap();
        assert_eq!((key.marks, value.marks), (Marks::TRUSTED, Marks::TRUSTED | Marks::SECRET));
        assert!(Loader::default().load(file.path()).unwrap_err().message.contains("no vault secrets found"));
    }
}
